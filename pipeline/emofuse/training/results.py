"""What a trained model answered. Reading this needs no torch."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from emofuse.files import write_bytes
from emofuse.networks.blueprint import Blueprint


@dataclass
class Trained:
    """Probabilities on the fold's `dev` and `predict` rows, and (train loss, dev loss, dev accuracy) by epoch."""

    blueprint: Blueprint
    dev: np.ndarray
    predicted: np.ndarray
    curve: list[tuple[float, float, float]]
    attention: dict[str, np.ndarray] = field(default_factory=dict)
    state: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass
class Result:
    """Probabilities are (seeds, clips, classes): every labelled test clip's come from the one fold that tested it.

    `dev` is (seeds, rows, classes) for the clips `dev_rows`, fold after fold. `notes` holds the
    classes, the learning curves and the extractors that each fold used.
    """

    probabilities: np.ndarray
    dev: np.ndarray
    dev_rows: np.ndarray
    notes: dict[str, Any]
    attention: dict[str, np.ndarray] = field(default_factory=dict)

    def arrays(self) -> dict[str, np.ndarray]:
        notes = np.frombuffer(json.dumps(self.notes).encode(), np.uint8)
        named = {f"attention.{pair}": weights for pair, weights in self.attention.items()}
        return {
            "probabilities": self.probabilities,
            "dev": self.dev,
            "dev_rows": self.dev_rows,
            "json": notes,
            **named,
        }

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray]) -> "Result":
        attention = {name.partition(".")[2]: arrays[name] for name in sorted(arrays) if name.startswith("attention.")}
        return cls(
            arrays["probabilities"], arrays["dev"], arrays["dev_rows"], json.loads(arrays["json"].tobytes()), attention
        )

    def write(self, stage: Path, name: str) -> None:
        write_bytes(stage / "results" / f"{name}.safetensors", save(self.arrays()))


def read_all(models: Path) -> dict[str, Result]:
    return {path.stem: Result.of(load(path.read_bytes())) for path in sorted(models.glob("*/results/*.safetensors"))}
