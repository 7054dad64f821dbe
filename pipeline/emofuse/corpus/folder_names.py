"""What the folders of a `class_folders` corpus stand for: classes, speakers, splits or kinds of file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from emofuse.corpus.clips import SPLITS, canonical

EMOTION = re.compile(
    r"ang(er|ry)?|hap(py|piness)?|joy(ful)?|sad(ness)?|fear(ful)?|fea|afraid|disgust(ed)?|dis|surprised?|sur|neutral|neu"
    r"|calm|contempt|bored(om)?|excite(d|ment)|exc|frustrat(ed|ion)|fru|anxi(ous|ety)|love|amused|sleepy|positive|negative"
)
DEGREE = re.compile(r"very|slight(ly)?|low|high|mid|medium|strong(ly)?|weak(ly)?|mild(ly)?|hot|cold|not?|non|fake|real")
KIND_OF_FILE = re.compile(
    r"(audio|video|text|clip|wav|transcript(ion)?)s?([\W_].*|wav|mp3|flash|data|files)?|mp[34]|flac|txt|.*_splits.*",
    re.IGNORECASE,
)
SPLIT_FILLER = re.compile(r"data(set)?|set|split|files?|samples?|clips?|audios?|videos?|wavs?|dir|folder")
TITLED_SPEAKER = re.compile(r"(speaker|spk|actor|participant)[\d _-].*", re.IGNORECASE)
NUMBERED_SPEAKER = re.compile(r"(subject|subj|person|user|session|ses|id|[spfm])[ _-]?\d+[fm]?|\d{3,}", re.IGNORECASE)
INITIALS = re.compile(r"[A-Z]{2,3}")
NOT_A_SPEAKER = re.compile(r"(fe)?males?|(wo)?m[ae]n|speech|song")
Names = Collection[str]


class Meaning(NamedTuple):
    place: str  # the folder, less any level that only sorts files by kind
    label: str
    speaker: str
    split: str
    ignored: list[str]


def interpret(paths: list[str], confirmed: set[str]) -> dict[str, Meaning]:
    """The meaning of each folder that holds a class's files. There is none if no level of folders is the classes.

    `confirmed` are names that the user has called labels.
    """
    stems = defaultdict(set)
    for path in paths:
        stems[posixpath.dirname(path)].add(posixpath.splitext(posixpath.basename(path))[0])
    rest = {place: [name for name in place.split("/") if not _split(name) and not _is_kind(name)] for place in stems}
    rest = {place: names for place, names in rest.items() if names}
    depths = range(max(map(len, rest.values()), default=0))
    levels = [{names[depth] for names in rest.values() if depth < len(names)} for depth in depths]
    varied = [depth for depth in depths if len(levels[depth]) > 1]
    named = [depth for depth in varied if confirmed & set(map(canonical, levels[depth]))]
    emotions = [depth for depth in varied if any(map(has_emotion, levels[depth]))]
    others = [depth for depth in varied if not _are_speakers(levels[depth])]
    if not named and not emotions and (not others or _files_name_the_classes(list(stems.values()))):
        return {}
    level = (named or emotions or others)[0]
    parts = {name: ("", name) for name in levels[level]} | ({} if named else _affixes_and_labels(levels[level]))
    speaker_level = next(
        (
            depth
            for depth in varied
            if depth != level
            and not _most(NOT_A_SPEAKER.fullmatch, list(map(canonical, levels[depth])))
            and (depth < level or _are_speakers(levels[depth]))
        ),
        None,
    )
    meanings = {}
    for place, names in rest.items():
        if level < len(names):
            affix, label = parts[names[level]]
            speaker = "" if _split(affix) or NOT_A_SPEAKER.fullmatch(canonical(affix)) else affix
            meanings[place] = Meaning(
                "/".join(name for name in place.split("/") if _split(name) or not _is_kind(name)),
                label,
                names[speaker_level] if speaker_level is not None and speaker_level < len(names) else speaker,
                next(filter(None, map(_split, [*place.split("/"), affix])), ""),
                [name for depth, name in enumerate(names) if depth not in (level, speaker_level)],
            )
    return meanings


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", canonical(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _most(test: Callable[[str], object], names: Names) -> bool:
    return sum(bool(test(name)) for name in names) > len(names) / 2


def _split(name: str) -> str:
    """`train`, `train_data` and `TestSet` are splits."""
    words = [word for word in _words(name) if not SPLIT_FILLER.fullmatch(word)]
    return SPLITS.get(words[0], "") if len(words) == 1 else ""


def has_emotion(name: str) -> bool:
    return any(map(EMOTION.fullmatch, _words(name)))


def _is_kind(name: str) -> bool:
    return bool(KIND_OF_FILE.fullmatch(name)) and not has_emotion(name)


def _are_speakers(names: Names) -> bool:
    return (
        any(map(TITLED_SPEAKER.fullmatch, names))
        or _most(NUMBERED_SPEAKER.fullmatch, names)
        or all(map(INITIALS.fullmatch, names))
    )


def _files_name_the_classes(folders: list[set[str]]) -> bool:
    """Each folder's files name several emotions, or all folders share several codes, as in a01, h01 and sa01."""
    emotions = [{word for stem in stems for word in _words(stem) if EMOTION.fullmatch(word)} for stems in folders]
    codes = [{code[1] for stem in stems if (code := re.fullmatch(r"([a-z]{1,2})\d+", stem))} for stems in folders]
    return all(len(found) > 1 for found in emotions) or len(set.intersection(*codes)) > 2


def _affixes_and_labels(names: Names) -> dict[str, tuple[str, str]]:
    """Part names such as `OAF_angry` or `angry_train`, if every name has a speaker or a split at the same end."""
    for pattern in (r"(?P<speaker>[^ _-]+(_\d+)?)[ _-](?P<label>.+)", r"(?P<label>.+)[ _-](?P<speaker>[^ _-]+)"):
        parts = {name: (match["speaker"], match["label"]) for name in names if (match := re.fullmatch(pattern, name))}
        speakers, labels = ({canonical(pair[side]) for pair in parts.values()} for side in (0, 1))
        if (
            len(parts) == len(names) > len(labels) > 1
            and not any(has_emotion(speaker) or DEGREE.fullmatch(speaker) for speaker in speakers)
            and any(map(has_emotion, labels))
        ):
            return parts
    return {}
