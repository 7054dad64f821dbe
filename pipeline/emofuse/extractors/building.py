"""The one way from a spec to a working extractor, for the stage, for prediction and for the API."""

from collections.abc import Callable
from pathlib import Path

from emofuse.extractors.base import Extractor, Parts, construct
from emofuse.extractors.locate import locate
from emofuse.extractors.registry import BUILT_IN
from emofuse.extractors.spec import Spec
from emofuse.hardware import Runtime, one_thread, runtime_for
from emofuse.progress import starting_up
from emofuse.weights import Digest

# Weights that the tests hold to their stock models so that no run has to.
TESTED_REVISIONS = {
    "dinov2": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "whisper": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "whisper_large": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    "xlmr": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
}


def gather(
    spec: Spec, root: Path, digest: Digest, hardware: Callable[[], Runtime], revision: str | None = None
) -> Parts:
    """Find an extractor's weights, and the precision that it will run in. No model is loaded."""
    weights = locate(spec, root, digest, revision)
    return Parts(spec, runtime_for(spec.precisions, hardware), weights.path, revision=weights.revision)


def build(parts: Parts, verify: bool = True) -> Extractor:
    """Pass `verify=False` where the same model and code have been held to the stock model before."""
    spec = parts.spec
    tested = spec == BUILT_IN.get(spec.name) and parts.revision == TESTED_REVISIONS.get(spec.name)
    with starting_up():
        if not verify or tested or "transformers" not in spec.libraries:
            return construct(parts)
        from emofuse.extractors.verification import verified

        with one_thread():
            return verified(parts)
