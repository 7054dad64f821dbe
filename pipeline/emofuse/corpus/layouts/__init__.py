"""One module per layout. Each has `recognises(folder)`, which is cheap and sure, and `read(folder)`."""

from importlib import import_module
from typing import get_args

from emofuse.corpus.clips import Clip, canonical
from emofuse.corpus.folder import Folder
from emofuse.errors import UserError, suggest
from emofuse.settings.corpus import Layout


def read_clips(folder: Folder, layout: Layout) -> list[Clip]:
    """A corpus's clips in order of id, with labels merged or dropped as `corpus.labels` says."""
    modules = {name: import_module(f"{__name__}.{name}") for name in get_args(Layout)}
    if not modules[layout].recognises(folder):
        likely = next((name for name, module in modules.items() if module.recognises(folder)), None)
        advice = f"It looks like '{likely}': set `layout: {likely}`." if likely else "See docs/data.md."
        raise UserError(f"{folder.root} is not in the '{layout}' layout, which has {modules[layout].EXPECTS}. {advice}")
    clips: list[Clip] = modules[layout].read(folder)
    for clip in clips:
        clip.label, clip.speaker, clip.dialogue = (
            canonical(clip.label),
            canonical(clip.speaker),
            canonical(clip.dialogue),
        )
    clips = _relabel(clips, folder.settings.labels)
    if not clips:
        raise UserError(f"{folder.root} holds no clips.")
    return sorted(clips, key=lambda clip: clip.id)


def _relabel(clips: list[Clip], labels: dict[str, str | None]) -> list[Clip]:
    mapping = {canonical(old): None if new is None else canonical(new) for old, new in labels.items()}
    present = {clip.label for clip in clips} - {""}
    for old in sorted(mapping.keys() - present):
        raise UserError(f"params.yaml: corpus.labels names '{old}', which no clip has. {suggest(old, sorted(present))}")
    kept = []
    for clip in clips:
        if (label := mapping.get(clip.label, clip.label)) is not None:
            clip.label = label
            kept.append(clip)
    return kept
