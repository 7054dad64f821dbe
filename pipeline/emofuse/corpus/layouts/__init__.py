"""One module per layout, found by its file's name.

Each has `read(folder)`, which returns the clips. It may have `recognises(folder)`, which is cheap and sure, with
`EXPECTS`, which says what it looks for; and `accepts(folder)`, if it also reads corpora of which it can't be sure.
"""

import os
import re
from collections import Counter
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from types import ModuleType

from emofuse.corpus import labels
from emofuse.corpus.clips import SPLITS, UNKNOWN, Clip, canonical
from emofuse.corpus.folder import Folder, some
from emofuse.errors import UserError, suggest

ALSO_USES = ("corpus.layouts",)
GROUPINGS = ("speaker", "dialogue", "split", "fold")


def names() -> list[str]:
    return sorted(path.stem for path in Path(__file__).parent.glob("[!_.]*.py"))


def _module(name: str) -> ModuleType:
    if name not in names():
        raise UserError(f"params.yaml: layout can't be '{name}'. {suggest(name, names())}")
    return import_module(f"{__name__}.{name}")


def read_clips(folder: Folder, layout: str) -> list[Clip]:
    """A corpus's clips in order of id, with labels merged or dropped as `corpus.labels` says."""
    module = _module(layout)
    if not hasattr(module, "read"):
        raise UserError(f"{module.__file__} needs a function read(folder) that returns a list of Clip.")
    if (accepts := getattr(module, "accepts", getattr(module, "recognises", None))) and not accepts(folder):
        raise _wrong_layout(folder, layout)
    clips: list[Clip] = list(module.read(folder))
    ignored = [column for column, title in folder.settings.columns.items() if title is None and column in GROUPINGS]
    for clip in clips:
        _tidy(clip, ignored)
    _merge_speakers(clips, folder)
    clips = labels.relabel(clips, folder, folder.settings.labels)
    labels.refuse_unknown(folder.settings.labels, folder.labels_found, "corpus.labels")
    _check(clips, folder, layout)
    if any(clip.split for clip in clips) and any(clip.fold for clip in clips):
        folder.unread.append("the folds, since a split is given too (set corpus.columns.split to null to use them)")
    return sorted(clips, key=lambda clip: clip.id)


def _wrong_layout(folder: Folder, layout: str) -> UserError:
    others = {name: module for name in names() if hasattr(module := _module(name), "recognises")}
    # CREMA-D's or RAVDESS's files may have been sorted into folders, and their names say more than the folders do.
    in_order = sorted(others, key=lambda name: name in ("class_folders", "mmsa"))
    likely = next((name for name in in_order if others[name].recognises(folder)), None)
    if likely:
        advice = f"It looks like '{likely}': set `layout: {likely}`."
    else:
        one_per_folder = {os.path.dirname(path): path for path in reversed(folder.files)}
        advice = (
            f"It holds {some(sorted(one_per_folder.values()), 4) or 'no files'}. The layouts are: {', '.join(names())}."
        )
    expects = f", which has {_module(layout).EXPECTS}" if hasattr(_module(layout), "EXPECTS") else ""
    return UserError(f"{folder.root} is not in the '{layout}' layout{expects}. {advice}")


def _tidy(clip: Clip, ignored: Collection[str]) -> None:
    """A layout may give numbers and paths where a clip has strings."""
    clip.id, clip.video, clip.audio = str(clip.id), os.fspath(clip.video), os.fspath(clip.audio)
    for field in ("label", *GROUPINGS):
        setattr(clip, field, "" if field in ignored else canonical(str(getattr(clip, field))))
    clip.extra = {name: str(value) for name, value in clip.extra.items()}
    clip.split = SPLITS.get(clip.split, clip.split)


def _merge_speakers(clips: list[Clip], folder: Folder) -> None:
    """`01`, `1` and `1.0` are one person, as are `ann_lee` and `Ann Lee`: spreadsheets and typists change names so."""
    counts = Counter(clip.speaker for clip in clips)
    commonest: dict[str, str] = {}
    spelling = {}
    for name, _ in counts.most_common():
        key = re.sub(r"(?<![\d.])0+(?=\d)|(?<=\d)\.0$", "", re.sub(r"(?<=\w)[ _-]+(?=\w)", " ", name))
        spelling[name] = "" if counts.keys() <= {"", *UNKNOWN} else commonest.setdefault(key, name)
    if merged := [f"'{name}' as '{chosen}'" for name, chosen in spelling.items() if chosen not in (name, "")]:
        folder.read.append(f"speakers {some(merged)}")
    for clip in clips:
        clip.speaker = spelling[clip.speaker]


def _check(clips: list[Clip], folder: Folder, layout: str) -> None:
    if not clips:
        raise UserError(f"{folder.root} holds no clips.")
    id, count = Counter(clip.id for clip in clips).most_common(1)[0]
    if count > 1:
        raise UserError(f"The '{layout}' layout gives the id '{id}' to {count} clips. Each needs its own.")
    labelled = [clip for clip in clips if clip.label]
    if any(clip.split for clip in labelled):
        if odd := next((clip for clip in labelled if clip.split not in SPLITS), None):
            raise UserError(
                f"The '{layout}' layout puts '{odd.id}' in the split '{odd.split}', not train, dev or test."
            )
    elif any(clip.fold for clip in labelled) and (odd := next((clip for clip in labelled if not clip.fold), None)):
        raise UserError(f"The '{layout}' layout gives '{odd.id}' no fold, though other clips have one.")
