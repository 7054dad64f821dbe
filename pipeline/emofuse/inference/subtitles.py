"""Reading SRT, WebVTT and ASS subtitles as turns, with each spoken line once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pysubs2
import webvtt

from emofuse.errors import UserError
from emofuse.progress import warn

VOICE = re.compile(r"(?=<v[.\s])")  # where WebVTT's speaker changes
NAMED = re.compile(r"(?:-|>>)?\s*([A-Z][A-Z .'-]+):\s+")  # a name in capitals
BORROWED_TAG = re.compile(r"&lt;(/?(?:v|c|s|span)(?:[ .][^&]*)?)&gt;")
OVERRIDE = re.compile(r"\{\\[^}]*\}")  # ASS's styling, which SRT players also obey
SRT_START = re.compile(r"^(?:\d+\s*\n)?[ \t]*(?=\d+:\d+:\d+[,.]\d+\s*-->)", re.MULTILINE)
SHORT_EVENT = re.compile(r"^Dialogue:(?:[^,\n]*,){0,8}[^,\n]*$", re.MULTILINE)  # a whole one has ten fields
TOUCHING = 0.05  # seconds; a cue that starts so soon after another ends may carry on its lines


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    lines: tuple[str, ...]
    speaker: str = ""

    @property
    def text(self) -> str:
        return " ".join(self.lines)


def read(path: Path, encoding: str) -> list[Cue]:
    try:
        content = path.read_text(encoding).replace("\xa0", " ").lstrip("\ufeff \n")
    except UnicodeError, LookupError:
        raise UserError(f"{path} is not {encoding.upper()} text. Save it as UTF-8, or give --encoding.") from None
    if content.startswith("WEBVTT"):
        cues = _captions(path, content, "vtt")
    elif "[Script Info]" not in content and (first := SRT_START.search(content)):
        cues = _captions(path, "1\n" + content[first.end() :], "srt")  # the parser insists on a number first
    else:
        cues = _events(path, content)
    tidy = (replace(cue, lines=_tidy(cue.lines)) for cue in cues if cue.end > cue.start)
    spoken = [_name_speaker(cue) for cue in _without_repeats(sorted(tidy, key=lambda cue: cue.start))]
    if not spoken:
        raise UserError(f"{path} holds no cues.")
    return spoken


def _captions(path: Path, content: str, format: str) -> Iterator[Cue]:
    try:
        captions = webvtt.from_string(content, format=format)
    except webvtt.WebVTTError as error:
        raise UserError(f"{path} is damaged: {error}.") from None
    for issue in captions.parse_issues:
        if any("-->" in line for line in issue.lines):  # a cue, whose words would be lost
            raise UserError(f"{path}: the cue '{' '.join(issue.lines)[:80]}' has times that can't be read.")
        warn(f"{path}: '{' '.join(issue.lines)[:80]}' is in no cue, and is left out.")
    for caption in captions.captions:
        start, end = caption.start_in_milliseconds / 1000, caption.end_in_milliseconds / 1000
        marked = caption.raw_text.replace("< ", "&lt; ")  # no tag opens with a space
        if format == "srt":  # converters leave WebVTT's tags and HTML's entities in, which the parser has escaped
            marked = BORROWED_TAG.sub(r"<\1>", marked).replace("&amp;", "&")
        for part in VOICE.split(marked):
            voice = webvtt.Caption(text=part)
            yield Cue(start, end, tuple(OVERRIDE.sub("", voice.text).splitlines()), voice.voice or "")


def _events(path: Path, content: str) -> Iterator[Cue]:
    if short := SHORT_EVENT.search(content):  # pysubs2 would fill the missing fields in
        raise UserError(f"{path} is damaged or cut off at '{short[0][:80]}'.")
    try:
        events = pysubs2.SSAFile.from_string(content)
    except pysubs2.FormatAutodetectionError:
        raise UserError(f"{path} is not SRT, WebVTT or ASS subtitles.") from None
    except (pysubs2.Pysubs2Error, ValueError, TypeError, IndexError) as error:  # a field that is cut off or mistyped
        raise UserError(f"{path} is damaged or cut off: {error}.") from None
    for event in events:
        if event.is_text:
            yield Cue(event.start / 1000, event.end / 1000, tuple(event.plaintext.splitlines()), event.name)


def _tidy(lines: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(" ".join(line.split()) for line in lines if line.strip())


def _without_repeats(cues: list[Cue]) -> list[Cue]:
    """Rolling captions show a line again above the next one, and ASS draws a line once for each layer."""
    kept: list[Cue] = []
    shown = Cue(0, 0, ())
    for cue in (cue for cue in cues if cue.lines):
        repeated = _repeated_lines(shown, cue)
        if repeated < len(cue.lines):
            kept.append(replace(cue, lines=cue.lines[repeated:]))
        shown = cue
    return kept


def _repeated_lines(before: Cue, cue: Cue) -> int:
    """How many of a cue's first lines are the last lines of the cue before."""
    if cue.start > before.end + TOUCHING or cue.speaker != before.speaker:
        return 0
    if cue.lines == before.lines and cue.start >= before.end and cue.end - cue.start > TOUCHING:
        return 0  # it is said again
    return max(count for count in range(len(cue.lines) + 1) if not count or before.lines[-count:] == cue.lines[:count])


def _name_speaker(cue: Cue) -> Cue:
    named = None if cue.speaker else NAMED.match(cue.text)
    return replace(cue, lines=(cue.text[named.end() :],), speaker=named[1].title()) if named else cue
