"""The part of `prepare` that finds re-encoded copies. Its keys are its own, so a change here decodes nothing again."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from emofuse.cache.inputs import Inputs
from emofuse.cache.store import Arrays
from emofuse.corpus.clips import Source
from emofuse.corpus.copies import neighbours
from emofuse.corpus.groups import Groups
from emofuse.corpus.related import Sets, sharing
from emofuse.files import fingerprint
from emofuse.parallel import in_threads
from emofuse.provenance import code_version, library_versions

ALSO_USES = ("corpus.copies",)
GROUP = "fingerprints"
METHODS = {"video": "corpus.copies.picture", "audio": "corpus.copies.sound"}


class Decoded(NamedTuple):
    source: Source
    content: str  # the digest of the prepared clip
    seconds: float


Pair = tuple[Decoded, Decoded]


def find(inputs: Inputs, clips: list[Decoded]) -> Sets:
    """The sets of ids whose sound, or picture, is one recording."""
    code = (
        code_version(METHODS[inputs.preparation.modality], "corpus.copies.neighbours"),
        code_version("stages.copies", imports=False),
    )
    version = fingerprint(code, library_versions("numpy"))
    key = fingerprint(version, [(clip.source.id, clip.source.digest, clip.content, clip.seconds) for clip in clips])
    if entry := inputs.store.get(GROUP, key):
        return list(entry[1])
    with threadpool_limits(1):  # clips are compared side by side
        groups = Groups(clip.source.id for clip in clips).joined(_matches(inputs, clips, version) if clips else [])
    sets = sharing((clip.source.id, groups[clip.source.id]) for clip in clips)
    inputs.store.put(GROUP, key, {}, sets)
    return sets


def _matches(inputs: Inputs, clips: list[Decoded], version: str) -> Sets:
    method, is_sound = _method(inputs), inputs.preparation.modality == "audio"
    distinct = list({clip.content: clip for clip in clips}.values())
    printed = partial(_fingerprint, inputs, version)
    vectors, seconds = zip(*((p["vector"], p["seconds"]) for p in in_threads(printed, distinct)), strict=True)
    nominated = [
        (distinct[i], distinct[j]) for i, j in neighbours.pairs(np.stack(vectors), np.array(seconds), method.NEAR)
    ]

    def match(pair: Pair) -> bool:
        return method.match(
            *(inputs.load(clip.source).samples if is_sound else printed(clip)["greys"] for clip in pair)
        )

    # The spans of one file are compared by their times.
    pairs = [(one, other) for one, other in nominated if one.source.digest != other.source.digest]
    matched = _enough_matches(pairs, match)
    # A clip that does not even match itself is a still picture.
    identical = [alike for alike in sharing((c, c.content) for c in clips) if is_sound or match((alike[0], alike[0]))]
    return [[clip.source.id for clip in alike] for alike in (*identical, *matched)]


def _enough_matches(pairs: list[Pair], match: Callable[[Pair], bool]) -> list[list[Decoded]]:
    """Compare only pairs that the other matches don't already join, so ten copies cost nine comparisons."""
    matched: list[list[Decoded]] = []
    known = Groups(clip.content for pair in pairs for clip in pair)
    while pairs := [(one, other) for one, other in pairs if known[one.content] != known[other.content]]:
        hoped, now, later = known.joined([]), list[Pair](), list[Pair]()
        for pair in pairs:
            (now if hoped.join([clip.content for clip in pair]) else later).append(pair)
        for pair, same in zip(now, in_threads(match, now), strict=True):
            if same:
                matched.append(list(pair))
                known.join([clip.content for clip in pair])
        pairs = later
    return matched


def _method(inputs: Inputs) -> ModuleType:
    return import_module(f"emofuse.{METHODS[inputs.preparation.modality]}")


def _fingerprint(inputs: Inputs, version: str, clip: Decoded) -> Arrays:
    key = fingerprint(version, clip.content)
    if entry := inputs.store.get(GROUP, key):
        arrays = entry[0]
    else:
        value = inputs.load(clip.source)
        arrays = _method(inputs).fingerprint(value.samples if inputs.preparation.modality == "audio" else value)
        inputs.store.put(GROUP, key, arrays)
    return {"seconds": np.array(clip.seconds)} | arrays
