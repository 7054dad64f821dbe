"""What a model answered in all folds. Reading this needs no torch."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from emofuse.files import write_bytes

FIELDS = ("values", "rules", "dev", "dev_clips", "dev_folds")


@dataclass
class Predictions:
    """`values` is (seeds, clips, outputs): every labelled test clip's come from the one fold that tested it.

    `rules` has that fold's rule for each clip. `dev` has the decisions on `dev_clips` in `dev_folds`.
    `notes` holds the task and, for each fold, the
    extractors that it used and, where a network has a part, its learning curve and its share of the answer.
    """

    values: np.ndarray
    rules: np.ndarray
    dev: np.ndarray
    dev_clips: np.ndarray
    dev_folds: np.ndarray
    notes: dict[str, Any]
    attention: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def untrained(cls, values: np.ndarray, rules: np.ndarray) -> Predictions:
        """Predictions that come with no dev clips and no notes."""
        return cls(
            values, np.broadcast_to(rules, values.shape[1:]), values[0, :0], np.zeros(0, int), np.zeros(0, int), {}
        )

    def arrays(self) -> dict[str, np.ndarray]:
        named = {name: getattr(self, name) for name in FIELDS}
        named |= {f"attention.{pair}": weights for pair, weights in self.attention.items()}
        return named | {"json": np.frombuffer(json.dumps(self.notes).encode(), np.uint8)}

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray]) -> Predictions:
        attention = {name.partition(".")[2]: arrays[name] for name in sorted(arrays) if name.startswith("attention.")}
        fields = {name: arrays[name] for name in FIELDS}
        return cls(**fields, notes=json.loads(arrays["json"].tobytes()), attention=attention)

    def write(self, stage: Path, name: str) -> None:
        write_bytes(stage / "results" / f"{name}.safetensors", save(self.arrays()))


def read_all(models: Path) -> dict[str, Predictions]:
    paths = sorted(models.glob("*/results/*.safetensors"))
    return {path.stem: Predictions.of(load(path.read_bytes())) for path in paths}
