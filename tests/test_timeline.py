import re
import shutil

import numpy as np
import pytest

import emofuse
import media
from emofuse.files import read_json
from emofuse.inference import segments
from projects import command

SUBTITLES = (
    "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\nANN: <i>furious</i>\r\nrage\r\n\r\n"
    "2\r\n00:00:03,000 --> 00:00:04,500\r\nsad tears & gloom\r\n"
)


@pytest.mark.parametrize("subtitles", [True])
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
