"""A saved model: NAME.json and NAME.safetensors, with all that it takes to prepare a new clip. No pickles.

The keys here are the format, which docs/formats.md describes. They stay when the code's own names change.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from emofuse import tasks
from emofuse.errors import UserError
from emofuse.files import read_json, write_bytes, write_json
from emofuse.models import migration
from emofuse.models.adaptation import SpeakerOffsets
from emofuse.models.blend import LateFusion
from emofuse.models.config import Input, ModelConfig
from emofuse.models.estimator import Estimator
from emofuse.models.network import Network
from emofuse.models.probes import Probe

FORMAT_VERSION = 2
# From each key of the format to the field that holds its value.
NETWORK = {
    "kind": "body",
    "fusion": "fusion",
    "attention": "attention",
    "context": "context",
    "sizes": "sizes",
    "residual": "residual",
    "reads_probes": "probes",
    "widths": "widths",
}
INPUT = {"extractor": "extractor", "modality": "modality", "encoder": "encoder", "width": "width"}
PROBE = {
    name: name for name in ("mean", "scale", "step_scale", "axes", "weights", "max_steps", "usual", "speaker_shares")
}
OFFSETS = {
    name: name
    for name in (
        "centre",
        "effects",
        "within",
        "between",
        "mix_means",
        "mix_covariances",
        "mix_priors",
        "label_correlation",
        "strength",
    )
}


def _written(value: object, keys: dict[str, str], prefix: str = "") -> dict[str, Any]:
    return {prefix + key: getattr(value, field) for key, field in keys.items()}


def _fields(record: dict[str, Any], keys: dict[str, str], prefix: str = "") -> dict[str, Any]:
    return {field: record[prefix + key] for key, field in keys.items()}


def write(path: Path, estimator: Estimator, about: dict[str, Any]) -> None:
    """`about` has `synthetic`, `adapt`, and under `extractors` what made each one's features."""
    tensors = {"late.weights": estimator.late.weights, "late.biases": estimator.late.biases, "mix": estimator.mix}
    tensors |= {f"rule.{row}": rule for row, rule in estimator.rules.items()}
    for name, probe in estimator.probes.items():
        tensors |= _written(probe, PROBE, f"probe.{name}.")
    tensors |= _written(estimator.offsets, OFFSETS, "speaker.") if estimator.offsets else {}
    for seed, network in enumerate(estimator.networks):
        tensors |= {f"seed.{seed}.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}
    write_bytes(
        path.with_suffix(".safetensors"), save({name: np.array(value, order="C") for name, value in tensors.items()})
    )
    description = {
        "format_version": FORMAT_VERSION,
        "task": estimator.task.record(),
        "inputs": [_written(given, INPUT) for given in estimator.config.inputs],
        "network": _written(estimator.config, NETWORK),
    }
    write_json(path, description | about)


def read(path: Path) -> tuple[Estimator, dict[str, Any]]:
    """The estimator, and its whole description."""
    try:
        description = read_json(path)
        if description["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer emofuse. Upgrade to use it.")
        tensors = load_file(path.with_suffix(".safetensors"))
        if description["format_version"] == 1:
            description, tensors = migration.from_version_1(description, tensors)
        task = tasks.from_record(description["task"])
        inputs = tuple(Input(**_fields(given, INPUT)) for given in description["inputs"])
        shape = _fields(description["network"], NETWORK)
        shape["one_class"] = isinstance(task, tasks.Classification)
        config = ModelConfig(inputs=inputs, outputs=len(task.outputs), **shape)
        probes = {given.extractor: Probe(**_fields(tensors, PROBE, f"probe.{given.extractor}.")) for given in inputs}
        late, mix = LateFusion(tensors["late.weights"], tensors["late.biases"]), tensors["mix"]
        rules = {row: tensors[f"rule.{row}"] for row in ("fusion", "network", "late")}
        offsets = SpeakerOffsets(**_fields(tensors, OFFSETS, "speaker.")) if "speaker.centre" in tensors else None
    except OSError, ValueError, KeyError, SafetensorError:
        raise UserError(f"{path} or its weights are missing or damaged. Copy the whole models folder again.") from None
    networks = [Network(config).eval() for _ in mix]
    for seed, network in enumerate(networks):
        prefix = f"seed.{seed}."
        state = {
            name.removeprefix(prefix): torch.from_numpy(v) for name, v in tensors.items() if name.startswith(prefix)
        }
        try:
            network.load_state_dict(state)
        except RuntimeError:
            raise UserError(
                f"{path}'s weights don't fit today's {config.fusion} fusion. Put its file back, or train again."
            ) from None
    return Estimator(config, task, probes, late, networks, mix, rules, offsets), description
