import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emofuse
import media
from emofuse import weights
from emofuse.errors import AbsentError
from emofuse.files import read_json
from emofuse.prepare import transcripts
from emofuse.settings.preparation import TranscriptSettings


def prepare(text):
    return transcripts.unpack(transcripts.prepare(text, TranscriptSettings()))


def test_english_has_both_forms():
    both = prepare("  I do NOT like the 3 dogs…  #sad!\n")
    assert both.text == "I do NOT like the 3 dogs... #sad!"
    assert both.tokens == ("not", "like", "dogs", "sad")


def test_bangla_words_keep_their_vowel_signs():
    assert prepare("আমি এবং তুমি ১২টা খুব ভালোবাসি, কষ্ট না।").tokens == ("খুব", "ভালোবাসি", "কষ্ট", "না")


def test_mangled_and_decomposed_text_reads_like_clean_text():
    assert prepare("don\x92t go") == prepare("don’t go") == prepare("don't go")
    assert prepare(unicodedata.normalize("NFD", "ভালো বোকা")) == prepare("ভালো বোকা")


def test_empty_is_masked_emoji_are_kept_and_long_text_is_cut():
    with pytest.raises(AbsentError):
        prepare(" \u200b\n")
    assert prepare("😡😡").tokens == ("😡", "😡")
    long = transcripts.prepare("word " * 10_000, TranscriptSettings())
    assert len(transcripts.unpack(long).text) == 10_000
    assert "cut" in long.notes["problems"][0]


@given(st.text())
def test_cleaning_is_stable_and_leaves_no_digits_or_spaces(text):
    light = transcripts.normalise(text)
    assert transcripts.normalise(light) == light
    assert not any(character in "0123456789 \n,." for token in transcripts.tokenise(light) for character in token)


@pytest.mark.slow
def test_whisper_transcribes_speech_once_and_invents_nothing(shop):
    corpus = shop.folder / "corpus"
    media.run("espeak-ng", "-s", 130, "-w", corpus / "speech.wav", "I am very happy today")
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


@pytest.mark.slow
def test_transcription_hears_past_whispers_thirty_seconds(tmp_path):
    from emofuse.prepare import speech

    first, last = (media.speech(tmp_path, words) for words in ("I am very happy today", "Thank you very much"))
    path = media.wav(tmp_path / "a.wav", np.concatenate([first, np.zeros(33 * 16000), last]))
    model = weights.model("openai/whisper-tiny", tmp_path, str)
    text = transcripts.unpack(speech.prepare(path, TranscriptSettings(language="en"), None, None, model)).text.lower()
    assert "happy" in text and "much" in text
