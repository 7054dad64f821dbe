import csv
import io
import json
import re
import shutil

import numpy as np
import pytest

import emofuse
import media
from emofuse.files import read_json
from emofuse.training.predictions import read_all
from projects import ROOT, command
from studies import feature_project


@pytest.mark.parametrize("network", ["fusion", "mnn"])
def test_predict_equals_the_same_model_on_cached_features(shop, network):
    rows = media.read_csv(shop.folder / "corpus" / "manifest.csv")
    # The pipeline answers for an unlabelled copy of a training clip with the model that it saves.
    media.write_manifest(shop.folder / "corpus", [*rows, rows[5] | {"id": "zz", "label": ""}])
    shop.everything()
    copy = shutil.copytree(shop.project.models, shop.folder / "elsewhere" / "models")
    results = read_all(shop.project.models)
    shop.set({"frames.count": 2, "waveforms.gating": 1})
    shutil.rmtree(shop.project.store)
    prediction = emofuse.load_model(copy / network).predict(shop.folder / "corpus" / rows[5]["video"], rows[5]["text"])
    assert list(prediction.probabilities.values()) == pytest.approx(results[network].values[:, -1].mean(0), abs=1e-4)
    assert prediction.modalities == {m: shop.table("unlabelled")[0][m] for m in ("video", "audio", "text")}


def test_json_keeps_input_order_with_any_modality_absent(trained, small_corpus, tmp_path, monkeypatch, capsys):
    media.wav(tmp_path / "voice.wav", media.voice(0.7, 425))
    (tmp_path / "voice.txt").write_text("sad tears gloom")
    (tmp_path / "broken.mp4").write_text("no video")
    files = [small_corpus / "s1-anger-0.mp4", "broken.mp4", "voice.wav"]
    assert "1 of 3 inputs" in command(
        monkeypatch, tmp_path, "predict", *files, "--json", "--model", trained.project.models
    )
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["label"], list(line["modalities"])) for line in lines] == [
        ("anger", ["video", "audio"]),
        (None, []),
        ("sadness", ["audio", "text"]),
    ]
    assert sum(lines[0]["probabilities"].values()) == pytest.approx(1, abs=1e-4)


def test_text_alone_as_csv(trained, monkeypatch, capsys):
    assert (
        command(
            monkeypatch, trained.folder, "predict", "--text", "happy glad joy", "--text", "=sad tears gloom", "--csv"
        )
        is None
    )
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert (rows[0]["label"], rows[0]["video"], rows[1]["input"]) == ("joy", "", "'=sad tears gloom")


def test_models_hold_no_pickles_and_a_newer_format_is_refused(trained, tmp_path):
    copy = shutil.copytree(trained.project.models, tmp_path / "models")
    assert {path.suffix for path in copy.rglob("*.*")} == {".json", ".safetensors"}
    (copy / "fusion" / "fusion.json").write_text(
        json.dumps(read_json(copy / "fusion" / "fusion.json") | {"format_version": 99})
    )
    with pytest.raises(emofuse.UserError, match="newer emofuse"):
        emofuse.load_model(copy)


def test_the_python_pages_examples_run(trained, small_corpus, tmp_path, monkeypatch):
    shutil.copy(small_corpus / "s0-joy-0.mp4", tmp_path / "clip.mp4")
    for name in ("models", "features", "params.yaml"):
        (tmp_path / name).symlink_to(trained.folder / name)
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert names["prediction"].label == "joy"
    np.testing.assert_array_equal(names["frames"], trained.features("dinov2")["s0-joy-0"])
    assert names["means"].shape == (24, 160)


def test_a_folder_or_a_manifest_gives_what_its_files_give(trained, small_corpus, tmp_path, monkeypatch, capsys):
    def predict(*words):
        assert command(monkeypatch, tmp_path, "predict", *words, "--json", "--model", trained.project.models) is None
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    (tmp_path / "new" / "more").mkdir(parents=True)
    shutil.copy(small_corpus / "s0-joy-0.mp4", tmp_path / "new" / "a.mp4")
    media.wav(tmp_path / "new" / "more" / "b.wav", media.voice(0.7, 425))
    (tmp_path / "new" / "more" / "b.txt").write_text("sad tears gloom")
    (tmp_path / "new" / "._a.mp4").write_text("litter")
    found = predict("new")
    assert found == predict("new/a.mp4", "new/more/b.wav") and not {"values", "intervals"} & found[0].keys()

    (tmp_path / "new" / "list.csv").write_text(
        "id,video,audio,Line\nz,,more/b.wav,sad tears gloom\ny,a.mp4,more/b.wav,\n"
    )
    alone, dubbed = predict("new/list.csv", "-S", "corpus.columns.text=Line")
    assert (alone["input"], alone["probabilities"]) == ("z", found[1]["probabilities"])
    assert dubbed["modalities"] == {"video": "joy", "audio": "sadness"}


@pytest.mark.parametrize("task", ["regression", "multilabel"])
def test_every_form_of_predict_gives_the_pipelines_answers(task, tmp_path_factory, monkeypatch, capsys):
    shop = feature_project(tmp_path_factory, task)

    def predict(*words):
        capsys.readouterr()
        assert command(monkeypatch, shop.folder, "predict", "corpus", *words) is None
        return capsys.readouterr().out.splitlines()

    expected, row = shop.table("predictions")[-1], list(csv.DictReader(predict("--csv")))[-1]
    numbers = [column for column in expected if "(" in column]
    assert len(numbers) == (6 if task == "regression" else 2)
    assert [float(row[c]) for c in numbers] == pytest.approx([float(expected[c]) for c in numbers], abs=1e-4)
    line, printed = json.loads(predict("--json")[-1]), predict()[-1]
    if task == "regression":
        low, high = (float(expected[f"{end}(arousal)"]) for end in ("low", "high"))
        assert line["intervals"]["arousal"] == pytest.approx([low, high], abs=1e-4) and "probabilities" not in line
        assert f"{low:.2f} to {high:.2f}" in printed and "%" not in printed
    else:
        assert line["label"] == expected["fusion"] == printed.split()[1] == "anger;joy"
