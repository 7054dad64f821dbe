"""The unit of extraction, which is the same in a local thread and on a Dask worker."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from emofuse.cache.inputs import Inputs
from emofuse.corpus.clips import Source
from emofuse.errors import UserError
from emofuse.extractors.base import Parts, build
from emofuse.provenance import code_version

_lock = threading.Lock()


class Item(NamedTuple):
    """A clip to extract. `given` is its input, where that is more than its own prepared source."""

    key: str
    length: int
    source: Source
    given: Any = None


class Done(NamedTuple):
    rows: int
    problem: str | None


_build = lru_cache(1)(build)


@dataclass(frozen=True)
class Job:
    parts: Parts
    inputs: Inputs
    code: str

    def compute(self, items: list[Item]) -> dict[str, tuple[np.ndarray, Done]]:
        """Extract clips, storing each as soon as it is ready. The model is loaded once per process."""
        spec = self.parts.spec
        if code_version(spec.module) != self.code:
            raise UserError(
                "A worker runs other emofuse code than this project. Start it "
                "with the project's pipeline/ on PYTHONPATH."
            )
        with _lock:
            extractor = _build(self.parts)
        clips = [item.given or self.inputs.load(item.source) for item in items]
        results = {}
        for position, features in extractor.run(clips):
            if not np.isfinite(features).all():
                raise UserError(
                    f"{spec.name} gave values that are not finite for clip "
                    f"'{items[position].source.id}'. Try `precision: float32`."
                )
            done = Done(
                len(features), extractor.problem(clips[position]) if len(features) else "nothing in it can be read"
            )
            self.inputs.store.put(spec.name, items[position].key, {"features": features}, done)
            results[items[position].key] = features, done
        return results

    def __call__(self, items: list[Item]) -> dict[str, Done]:
        return {key: done for key, (_, done) in self.compute(items).items()}
