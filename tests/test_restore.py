"""A saved model's extractors give the features that it was trained on, or it is refused."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

import emofuse
import media
from emofuse import hardware
from emofuse.errors import UserError
from emofuse.extractors import int8, proof, records
from emofuse.extractors.audio import whisper_frames
from emofuse.files import file_digest
from emofuse.inference.restore import precomputed_features, restore
from emofuse.prepare import transcripts, waveforms
from projects import ROOT, shell

NAMES = ("dinov2", "whisper", "xlmr")


def restored(shop, *names, changed=False):
    made = {name: shop.features(name).made_by for name in names}
    for record in made.values() if changed else ():
        record["extractor"]["code"] = "older code"
    return restore(made, shop.project.features / "text", shop.folder, False)


@pytest.mark.parametrize("kernels", [True, False])
def test_a_model_trained_in_int8_predicts_in_int8_on_any_cpu(shop, monkeypatch, kernels):
    shop.set({"precision": "int8"}).extract()
    row = media.read_csv(shop.folder / "corpus" / "manifest.csv")[0]
    monkeypatch.setattr(hardware, "detect", lambda wanted: hardware.Runtime("cpu", "bfloat16"))
    if not kernels:
        monkeypatch.setattr(int8, "has_kernels", lambda: False)
    (reading,) = restored(shop, *NAMES).read([emofuse.Utterance(shop.folder / "corpus" / row["video"], row["text"])])
    for name in NAMES:
        stored = shop.features(name)[row["id"]]
        np.testing.assert_allclose(reading.features[name], stored, atol=0 if kernels else 1e-3 * np.abs(stored).max())


def test_changed_code_that_gives_the_same_features_is_accepted_in_silence(trained, capsys):
    assert set(restored(trained, *NAMES, changed=True).extractors) == set(NAMES)
    assert not capsys.readouterr().err


def test_changed_code_that_gives_other_features_is_refused(trained, monkeypatch):
    pool, unpack = whisper_frames.pooled, waveforms.unpack
    for module, name, edited in (
        (whisper_frames, "pooled", lambda frames, *rest: pool(frames**2, *rest)),
        (waveforms, "unpack", lambda prepared: replace(clip := unpack(prepared), samples=np.sign(clip.samples))),
    ):
        with monkeypatch.context() as patch, pytest.raises(UserError, match="whisper no longer gives the features"):
            patch.setattr(module, name, edited)
            restored(trained, "whisper", changed=True)


def test_a_new_stop_word_is_noticed_by_the_word_vectors_that_know_it(shop, monkeypatch):
    shop.set({"video": [], "audio": [], "text": ["word2vec"]}).extract()
    restored(shop, "word2vec", changed=True)
    monkeypatch.setattr(transcripts, "STOP_WORDS", transcripts.STOP_WORDS | {"gloom"})
    with pytest.raises(UserError, match="word2vec no longer gives"):
        restored(shop, "word2vec", changed=True)


def test_the_sample_that_saved_models_rely_on_is_unchanged():
    assert file_digest(proof.MEDIA) == "0efdfb86327434f251a5c0c02cc77048"


def test_a_record_names_no_module_and_a_newer_one_is_refused(trained):
    record = trained.features("dinov2").made_by
    assert record["spec"]["like"] == "dinov2" and "PatchGrid" not in str(record)
    with pytest.raises(UserError, match="newer emofuse"):
        records.migrate(record | {"version": 3})


def test_features_from_a_file_supply_a_modality_and_a_saved_model_takes_them_by_name(shop):
    corpus = shop.folder / "corpus"
    rows = [{"id": f"c{n:02}", "label": "ab"[n % 2], "speaker": n // 6, "text": "today"} for n in range(36)]
    media.write_manifest(corpus, rows)
    table = "".join(f"c{n:02},{1e6 * (n % 2) + n},{n % 5}\n" for n in range(35))
    (corpus / "aus.csv").write_text("id,big,small\n" + table)
    shop.set({"video": ["aus"], "audio": [], "extractors.aus": {"modality": "video", "file": "aus.csv"}})
    assert shop.everything()["video"]["accuracy"] > 0.9
    assert [row["id"] for row in shop.table("problems") if "not in aus.csv" in row["problem"]] == ["c35"]

    model = emofuse.load_model(shop.project.models)
    (corpus / "one.csv").write_text("frame,small,big\n1,1,1000001\n")
    given = [{"aus": [2, 2]}, {"aus": corpus / "one.csv"}, {}]
    a, b, without = model.predict_many([emofuse.Utterance(text="today", features=features) for features in given])
    assert (a.label, b.label) == ("a", "b")
    assert "video" not in without.modalities and "aus: computed elsewhere" in without.problems[0]
    with pytest.raises(UserError, match=r"shape \(steps, 2\)"):
        model.predict_many([emofuse.Utterance(features={"aus": [1, 2, 3]})])
    found = precomputed_features({"aus": shop.features("aus").made_by}, corpus, shop.settings.corpus, ["c01", "c35"])
    assert found["c01"]["aus"].tolist() == [[1000001, 1]] and not found["c35"]

    setup = (shop.project.index / "setup" / "video.json").read_bytes()
    (corpus / "aus.csv").write_text("id,big,small\n" + table + "c35,7,7\n")
    shop.extract()
    assert (shop.project.index / "setup" / "video.json").read_bytes() != setup
    assert shop.features("aus")["c35"].tolist() == [[7, 7]]


def test_the_manuals_own_extractor_is_listed_cached_by_its_source_and_restored(shop):
    shutil.copytree(ROOT / "pipeline", shop.folder / "pipeline", ignore=shutil.ignore_patterns("__pycache__"))
    example = re.search(r"```python\n# (pipeline/\S+)\n(.*?)```", (ROOT / "docs" / "extractors.md").read_text(), re.S)
    (path := shop.folder / example[1]).write_text(example[2])
    shop.set({"video": [], "audio": ["level"], "text": [], "waveforms.gating": 0})
    script = (
        "from pathlib import Path; from projects import *; from emofuse.inference.restore import restore\n"
        "from emofuse.settings import load; import emofuse\n"
        "shop = Workshop(Path.cwd(), load(Path('params.yaml')).model_dump()); shop.extract()\n"
        "reader = restore({'level': shop.features('level').made_by}, Path(), Path(), False)\n"
        "(reading,) = reader.read([emofuse.Utterance('corpus/s0-joy-0.mp4')])\n"
        "assert np.array_equal(reading.features['level'], shop.features('level')['s0-joy-0'])"
    )

    def run():
        return shell(shop.folder, "python", "-c", script, PYTHONPATH=f"pipeline:{ROOT / 'tests'}")

    assert re.search(r"audio +level +2 ", shell(shop.folder, "python", "pipeline", "extractors"))
    assert "level: 24 computed" in run()
    before = shop.features("level")["s0-joy-0"]
    path.write_text(example[2].replace("np.abs(", "2 * np.abs("))
    assert "level: 24 computed" in run()
    np.testing.assert_allclose(shop.features("level")["s0-joy-0"], 2 * before)
    with pytest.raises(UserError, match=r"own extractor, pipeline/emofuse/extractors/audio/level\.py"):
        restored(shop, "level")
