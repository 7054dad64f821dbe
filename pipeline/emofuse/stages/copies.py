"""The part of `prepare` that finds re-encoded copies. Its keys are its own, so a change here decodes nothing again."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import chain, compress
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
from emofuse.parallel import in_processes, in_threads, media_processes
from emofuse.provenance import code_version, library_versions

ALSO_USES = ("corpus.copies",)
GROUP = "fingerprints"
METHODS = {"video": "corpus.copies.picture", "audio": "corpus.copies.sound"}
CHUNK = 16  # pairs a task
PAIRS_A_PROCESS = 200  # to repay its start-up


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

    # A verdict is known by the two contents, so new clips cost only their own comparisons.
    key = fingerprint(version, "verdicts", str(inputs.corpus))
    earlier: dict[str, bool] = entry[1] if (entry := inputs.store.get(GROUP, key)) else {}
    verdicts: dict[str, bool] = {}

    def match(pairs: list[Pair]) -> list[bool]:
        named = {one.content + other.content: (one, other) for one, other in pairs}
        new = {name: pair for name, pair in named.items() if name not in earlier}
        earlier.update(zip(new, _compare_all(inputs, version, list(new.values())), strict=True))
        verdicts.update({name: earlier[name] for name in named})
        return [verdicts[one.content + other.content] for one, other in pairs]

    # The spans of one file are compared by their times.
    pairs = [(one, other) for one, other in nominated if one.source.digest != other.source.digest]
    matched = _enough_matches(pairs, match)
    identical = sharing((clip, clip.content) for clip in clips)
    if not is_sound:  # a clip that does not even match itself is a still picture
        identical = list(compress(identical, match([(alike[0], alike[0]) for alike in identical])))
    inputs.store.put(GROUP, key, {}, verdicts)
    return [[clip.source.id for clip in alike] for alike in (*identical, *matched)]


def _enough_matches(pairs: list[Pair], match: Callable[[list[Pair]], list[bool]]) -> list[list[Decoded]]:
    """Compare only pairs that the other matches don't already join, so ten copies cost nine comparisons."""
    matched: list[list[Decoded]] = []
    known = Groups(clip.content for pair in pairs for clip in pair)
    while pairs := [(one, other) for one, other in pairs if known[one.content] != known[other.content]]:
        hoped, now, later = known.joined([]), list[Pair](), list[Pair]()
        for pair in pairs:
            (now if hoped.join([clip.content for clip in pair]) else later).append(pair)
        for pair in compress(now, match(now)):
            matched.append(list(pair))
            known.join([clip.content for clip in pair])
        pairs = later
    return matched


def _compare_all(inputs: Inputs, version: str, pairs: list[Pair]) -> list[bool]:
    """Comparing holds the GIL for much of the time, so many pairs are worth processes."""
    work, chunks = partial(_compare, inputs, version), [pairs[n : n + CHUNK] for n in range(0, len(pairs), CHUNK)]
    processes = media_processes(len(pairs) // PAIRS_A_PROCESS)
    return list(chain(*(in_processes(work, chunks, processes) if processes > 1 else in_threads(work, chunks))))


def _compare(inputs: Inputs, version: str, pairs: list[Pair]) -> list[bool]:
    def compared(clip: Decoded) -> np.ndarray:
        is_sound = inputs.preparation.modality == "audio"
        return inputs.load(clip.source).samples if is_sound else _fingerprint(inputs, version, clip)["greys"]

    return [bool(_method(inputs).match(*map(compared, pair))) for pair in pairs]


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
