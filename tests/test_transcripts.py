import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emofuse.errors import AbsentError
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
