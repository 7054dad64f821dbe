"""The unit of extraction, which is the same in a local thread and on a Dask worker."""

import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from emofuse import weights
from emofuse.cache.inputs import Inputs
from emofuse.corpus.clips import Source
from emofuse.errors import UserError
from emofuse.extractors import proof
from emofuse.extractors.base import Extractor, Parts
from emofuse.extractors.building import build
from emofuse.provenance import code_version
from emofuse.settings.section import Context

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


_built: dict[Parts, Extractor] = {}  # at most one, to bound memory


@dataclass(frozen=True)
class Job:
    parts: Parts
    inputs: Inputs
    code: str

    def sketch(self, context: Context) -> dict[str, Any]:
        """Hold the extractor to its stock model, and return what a saved model will keep of the fixed sample."""
        sketch = proof.sketch(self._extractor(verify=True), self.inputs.preparation, context)
        self._check_weights()
        return sketch

    def compute(self, items: list[Item]) -> dict[str, tuple[np.ndarray, Done]]:
        """Extract clips and store them."""
        spec, extractor = self.parts.spec, self._extractor(verify=False)
        clips = [item.given or self.inputs.load(item.source) for item in items]
        extracted = list(extractor.run(clips))
        self._check_weights()
        results = {}
        for position, features in extracted:
            if features.ndim != 2:
                raise UserError(f"{spec.name} gave the shape {features.shape} for a clip. It must give (rows, width).")
            if not np.isfinite(features).all():
                raise UserError(
                    f"{spec.name} gave values that are not finite for clip '{items[position].source.id}'."
                    + (" Try `precision: float32`." if spec.precisions else "")
                )
            done = Done(
                len(features), extractor.problem(clips[position]) if len(features) else "nothing in it can be read"
            )
            self.inputs.store.put(spec.name, items[position].key, {"features": features}, done)
            results[items[position].key] = features, done
        return results

    def __call__(self, items: list[Item]) -> dict[str, Done]:
        return {key: done for key, (_, done) in self.compute(items).items()}

    def _extractor(self, verify: bool) -> Extractor:
        """A process loads a model once. `Parts` holds the weights' revision, so a replaced model is loaded anew."""
        if code_version(*self.parts.spec.modules) != self.code:
            raise UserError(
                "A worker runs other emofuse code than this project. Start it "
                "with the project's pipeline/ on PYTHONPATH."
            )
        with _lock:
            if self.parts not in _built:
                _built.clear()
                _built[self.parts] = build(self.parts, verify)
            return _built[self.parts]

    def _check_weights(self) -> None:
        """Nothing is stored from weights that changed after their key was made. A hub's are named by revision."""
        path, revision = self.parts.weights, self.parts.revision
        if revision not in ("", path.name) and weights.local(path, self.inputs.store.digest).revision != revision:
            _built.clear()
            raise UserError(f"{path} changed during the run. Run `dvc repro` again.")
