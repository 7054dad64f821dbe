"""Choosing fonts for a plot. Matplotlib's own has no letters for Bangla, Hindi, Chinese and many other scripts."""

from contextlib import suppress
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

DEFAULT = "DejaVu Sans"


def covering(text: str) -> tuple[list[str], set[str]]:
    """Font families that together draw `text`, and the characters that no installed font has."""
    families, missing = [DEFAULT], _lacking(FT2Font(font_manager.findfont(DEFAULT)), set(text))
    for path in sorted(font_manager.findSystemFonts() if missing else [], key=_plain_first):
        with suppress(RuntimeError, OSError):  # a broken or bitmap font
            font = FT2Font(path)
            if (rest := _lacking(font, missing)) != missing:
                font_manager.fontManager.addfont(path)  # matplotlib's list may be older than the font
                families.append(font.family_name)
                missing = rest
        if not missing:
            break
    return families, missing


def _lacking(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if not font.get_char_index(ord(character))}


def _plain_first(path: str) -> tuple[bool, bool, str]:
    name = Path(path).name
    return "Sans" not in name, "Regular" not in name, path
