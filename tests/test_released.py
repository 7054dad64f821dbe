"""What users stored with a release opens, and answers as it did then. released/make.py says how the files were made."""

import json
from pathlib import Path

import pytest

import emofuse
from emofuse.settings import load

RELEASED = Path(__file__).parent / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["answers"])
def test_a_released_model_answers_the_same(name):
    utterances = [
        emofuse.Utterance(**given | ({"file": RELEASED / given["file"]} if "file" in given else {}))
        for given in EXPECTED["utterances"]
    ]
    predictions = emofuse.load_model(RELEASED / name).predict_many(utterances, dialogue=True)
    for prediction, expected in zip(predictions, EXPECTED["answers"][name], strict=True):
        assert prediction.probabilities == pytest.approx(expected["probabilities"], abs=2e-3)
        assert prediction.modalities == expected["modalities"]


def test_a_released_feature_file_opens_whole():
    features = emofuse.read_features(RELEASED / "whisper.h5")
    assert {id: features[id].sum() for id in features.ids} == pytest.approx(EXPECTED["feature_sums"], abs=1e-3)


def test_the_released_params_keep_their_values():
    settings = load(RELEASED / "params.yaml")
    assert (settings.waveforms.seconds, settings.frames.detector, settings.fusion) == (5, "haar", "concat")
