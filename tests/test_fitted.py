"""Extractors that learn from the corpus."""

from collections import Counter

import numpy as np
import pytest
import transformers
from safetensors.numpy import load_file
from sklearn.feature_extraction.text import TfidfVectorizer

import emofuse
import media
from emofuse.cache import fitting
from emofuse.extractors.text import frozen_states, tuner, tuning
from emofuse.extractors.text.passages import PASSAGE_BYTES, turns

FITTED = ["word2vec", "fasttext", "ngrams", "xlmr_tuned"]


def dialogue_turns(train, dev):
    labels = list(media.WORDS)
    return [
        {
            "id": f"{n:02}",
            "text": f"{media.WORDS[labels[n % 3]]} {'very ' * (n % 4)}",
            "label": labels[n % 3],
            "speaker": f"s{n % 2}",
            "dialogue": n // 4,
            "turn": n % 4,
            "split": "train" if n < train else "dev" if n < train + dev else "test",
        }
        for n in range(train + dev + 8)
    ]


@pytest.fixture
def rows():
    return dialogue_turns(train=24, dev=8)


@pytest.fixture
def texts(shop, rows):
    media.write_manifest(shop.folder / "corpus", rows)
    return shop.set(
        {"text": ["xlmr_tuned"], "tuning": {"epochs": 2, "batch": 8, "learning_rate": 0.002, "frozen_layers": 1}}
    )


def fitted_files(shop):
    return {str(path): path.read_bytes() for path in shop.project.features.glob("text/*.fitted/*")}


def test_changing_test_rows_changes_no_fitted_extractor(texts, rows, tmp_path, monkeypatch):
    texts.set({"text": FITTED, "tuning.context": "both"}).extract()
    before = fitted_files(texts)
    for row in rows[32:]:
        row |= {"text": "zebra zebra zebra zebra zebra", "label": "joy"}
    media.write_manifest(texts.folder / "corpus", rows)
    monkeypatch.setenv("EMOFUSE_STORE", str(tmp_path / "empty store"))
    texts.extract()
    assert fitted_files(texts) == before
    assert len(texts.features("word2vec")["39"]) == 0

    rows[0]["text"] = "gloom gloom today today today today"
    media.write_manifest(texts.folder / "corpus", rows)
    texts.extract()
    assert {path.split("/")[-2] for path, content in fitted_files(texts).items() if content != before[path]} == {
        f"{n}.fitted" for n in FITTED
    }


def test_ngrams_of_either_width_keep_the_dot_products_of_scikit_learns_tf_idf(texts, rows):
    reference = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    exact = reference.fit(row["text"] for row in rows[:24]).transform(row["text"] for row in rows).toarray()
    for like, width in (("ngrams", 4096), ("ngrams_large", 16384)):
        texts.set({"text": ["mine"], "extractors": {"mine": {"like": like}}}).extract()
        hashed = texts.features("mine").means()
        assert hashed.shape[1] == width
        np.testing.assert_allclose(hashed @ hashed.T, exact @ exact.T, atol=0.05)


def test_each_fold_has_its_own_fit_and_is_fitted_once(texts, rows, monkeypatch):
    media.write_manifest(
        texts.folder / "corpus",
        [row | {"split": "", "speaker": "", "text": f"{row['text']} {row['id']}"} for row in rows],
    )
    texts.everything()
    seen = [texts.features(name).made_by["fitted"] for name in ("xlmr_tuned.fold0", "xlmr_tuned.fold1", "xlmr_tuned")]
    assert len({fit["rows"] for fit in seen}) == 3
    assert seen[0]["train_clips"] + seen[1]["train_clips"] < 40
    monkeypatch.setattr(tuning, "Tuner", None)
    texts.extract()


def test_tuning_learns_and_resumes_exactly(texts, tmp_path, monkeypatch, capsys):
    texts.set({"tuning.epochs": 15}).extract()
    assert "dev weighted F1 1.000" in capsys.readouterr().out
    whole, step = fitted_files(texts), tuner.Tuner.step
    assert not any(
        "layer.0." in name for name in load_file(texts.project.features / "text/xlmr_tuned.fitted/encoder.safetensors")
    )
    monkeypatch.setenv("EMOFUSE_STORE", str(tmp_path / "empty store"))
    monkeypatch.setattr(tuner, "CHECKPOINT_SECONDS", 0)

    def interrupted(self, batch, number, steps):
        if number == 35:
            raise KeyboardInterrupt
        step(self, batch, number, steps)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tuner.Tuner, "step", interrupted)
        texts.extract()
    texts.extract()
    assert "resuming after step 35" in capsys.readouterr().out
    assert fitted_files(texts) == whole


@pytest.mark.parametrize(
    ("context", "reached"), [("none", ["34"]), ("past", ["34", "35"]), ("both", ["32", "33", "34", "35"])]
)
def test_a_tuned_encoder_reads_only_the_turns_that_it_may(texts, rows, context, reached):
    def features():
        media.write_manifest(texts.folder / "corpus", rows)
        texts.set({"tuning.context": context, "precision": "float32"}).extract()
        return {row["id"]: texts.features("xlmr_tuned")[row["id"]] for row in rows}

    before = features()
    rows[34]["text"] = rows[34]["text"].replace("happy glad joy", "rage rage tears")
    assert [id for id, after in features().items() if not np.array_equal(after, before[id])] == reached


def test_the_stage_runs_the_frozen_layers_once_for_each_passage(texts, rows, monkeypatch):
    media.write_manifest(texts.folder / "corpus", [row | {"text": f"{row['text']} {row['id']}"} for row in rows])
    forward, passes = transformers.BertModel.forward, Counter()

    def counted(model, input_ids=None, **inputs):
        passes.update({tuple(ids) for ids in input_ids.tolist() if len(ids) > 16})
        return forward(model, input_ids, **inputs)

    frozen_states.latest.clear()
    monkeypatch.setattr(fitting, "build", lambda parts: None)  # it would run a sample several times
    monkeypatch.setattr(transformers.BertModel, "forward", counted)
    texts.set({"tuning.context": "both", "precision": "float32"}).extract()  # int8 would too, to measure its layers
    assert len(passes) >= 10 and set(passes.values()) == {1}


def test_a_saved_model_carries_its_fitted_extractors_and_reads_a_dialogue_as_training_did(texts, rows):
    texts.set({"text": FITTED, "tuning.context": "past", "context": "both"}).everything()
    model = emofuse.load_model(texts.project.models)
    predictions = model.predict_many(
        [emofuse.Utterance(text=row["text"], speaker=row["speaker"]) for row in rows[32:36]], dialogue=True
    )
    for prediction, row in zip(predictions, texts.table("predictions")[:4], strict=True):
        assert prediction.probabilities == pytest.approx({c: float(row[f"p({c})"]) for c in model.classes}, abs=1e-3)


def test_a_long_dialogue_is_cut_without_losing_a_turn():
    lines = [("ann", f"{n} " + "x" * 300) for n in range(11)]
    found = turns(lines, "both")
    assert [turn.passage[turn.position] for turn in found] == [f"Ann: {text}" for _, text in lines]
    assert all(len("".join(turn.passage)) <= PASSAGE_BYTES for turn in found)
