"""A transcript in two forms: lightly normalised for transformers, and AVaTER's cleaned tokens for word vectors."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import regex

from emofuse import limits
from emofuse.errors import AbsentError
from emofuse.prepare import stop_words
from emofuse.prepare.prepared import Prepared
from emofuse.settings.preparation import TranscriptSettings

# Windows punctuation that was decoded as Latin-1, such as U+0092 for an apostrophe.
WINDOWS = {code: bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}
QUOTES = str.maketrans("\u2018\u2019\u02bc\u201c\u201d", "'''\"\"")
INVISIBLE = regex.compile(r"[\u200b\u2060\ufeff\u00ad\u200e\u200f\p{Cs}]|[^\P{Cc}\s]")
# \p{M} keeps Bangla's vowel signs, which `re`'s \w drops. Joiners may stand inside a word or an emoji.
TOKEN = regex.compile(r"\p{L}(?:[\p{L}\p{M}\u200c\u200d]|'(?=\p{L}))*|(?=\p{Extended_Pictographic})(?![©®™])\X")
STOP_WORDS = frozenset(unicodedata.normalize("NFC", stop_words.ENGLISH + stop_words.BANGLA).split())


@dataclass(frozen=True)
class Transcript:
    text: str
    tokens: tuple[str, ...]


def normalise(text: str) -> str:
    visible = INVISIBLE.sub("", text.translate(WINDOWS))
    return " ".join(unicodedata.normalize("NFKC", visible).translate(QUOTES).split())


def tokenise(text: str, remove_stop_words: bool = True) -> list[str]:
    """Lower-case words and emoji of a normalised text, without punctuation, symbols or numbers."""
    return [token for token in TOKEN.findall(text.lower()) if not (remove_stop_words and token in STOP_WORDS)]


def prepare(text: str, settings: TranscriptSettings) -> Prepared:
    light = normalise(text)
    if not light:
        raise AbsentError("empty after cleaning")
    problems = (
        [f"cut to its first {limits.TEXT_CHARACTERS:,} characters"] if len(light) > limits.TEXT_CHARACTERS else []
    )
    light = light[: limits.TEXT_CHARACTERS]
    both = f"{light}\n{' '.join(tokenise(light, settings.remove_stop_words))}"
    return Prepared({"utf8": np.frombuffer(both.encode(), np.uint8)}, {"length": len(light), "problems": problems})


def unpack(prepared: Prepared) -> Transcript:
    text, tokens = prepared.arrays["utf8"].tobytes().decode().split("\n")
    return Transcript(text, tuple(tokens.split()))
