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
from emofuse.inference import segments
from emofuse.training.results import read_all
from projects import ROOT, command

SUBTITLES = (
    "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\nANN: <i>furious</i>\r\nrage\r\n\r\n"
    "2\r\n00:00:03,000 --> 00:00:04,500\r\nsad tears & gloom\r\n"
)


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
    assert list(prediction.probabilities.values()) == pytest.approx(
        results[network].probabilities[:, -1].mean(0), abs=1e-4
    )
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


@pytest.mark.parametrize("subtitles", [False, True])
def test_a_recording_becomes_a_timeline(trained, tmp_path, monkeypatch, subtitles):
    pause = np.zeros(16000)
    media.wav(tmp_path / "talk.wav", np.concatenate([pause, media.voice(1, 125), pause, media.voice(1.5, 425), pause]))
    (tmp_path / "talk.srt").write_text(SUBTITLES, "utf-8", newline="")
    options = ["--subtitles", "talk.srt"] * subtitles
    assert command(monkeypatch, tmp_path, "timeline", "talk.wav", "--model", trained.project.models, *options) is None
    rows = media.read_csv(tmp_path / "talk.emotions.csv")
    assert [float(row[edge]) for row in rows for edge in ("start", "end")] == pytest.approx([1, 2, 3, 4.5], abs=0.15)
    assert (tmp_path / "talk.emotions.png").read_bytes().startswith(b"\x89PNG")
    if subtitles:
        assert [(r["speaker"], r["text"], r["label"]) for r in rows] == [
            ("Ann", "furious rage", "anger"),
            ("", "sad tears & gloom", "sadness"),
        ]
        assert re.search(
            r"00:00:03.000 --> 00:00:04.500\n\[sadness \d+%\] sad tears &amp; gloom",
            (tmp_path / "talk.emotions.vtt").read_text(),
        )


def test_a_webvtt_voice_tag_names_the_speaker(tmp_path):
    (tmp_path / "a.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.500\n<v মিনা>Look: a &lt;b&gt;</v>\n", "utf-8")
    (turn,) = segments.from_subtitles(tmp_path / "a.mp4", tmp_path / "a.vtt", "utf-8")
    assert (turn.speaker, turn.text, turn.start, turn.end) == ("মিনা", "Look: a <b>", 1, 2.5)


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
    assert names["means"].shape == (24, 128)


@pytest.mark.slow
def test_whisper_transcribes_speech_once_and_invents_nothing(shop, capsys):
    import subprocess

    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng to make speech")
    corpus = shop.folder / "corpus"
    subprocess.run(["espeak-ng", "-s", "130", "-w", corpus / "speech.wav", "I am very happy today"], check=True)
    media.wav(corpus / "silence.wav", np.zeros(32000))
    media.wav(corpus / "noise.wav", np.random.default_rng(0).normal(0, 0.05, 48000))
    extra = [
        {"id": name, "audio": f"{name}.wav", "label": "joy", "speaker": "s0"} for name in ("speech", "silence", "noise")
    ]
    media.write_manifest(corpus, media.read_csv(corpus / "manifest.csv") + extra)
    shop.set({"transcripts": {"transcribe": True, "model": "openai/whisper-tiny", "language": "en"}}).everything()
    ((id, facts),) = read_json(shop.project.features / "prepared" / "transcripts" / "facts.json")
    assert id == "speech" and "happy" in facts["machine_text"].lower()
    assert any(row["id"] == "speech" and "machine-made" in row["problem"] for row in shop.table("problems"))
    assert emofuse.load_model(shop.project.models).predict(corpus / "speech.wav").machine_transcript
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("emofuse.prepare.speech.transcribe", None)
        shop.extract()
