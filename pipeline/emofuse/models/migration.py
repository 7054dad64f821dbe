"""Saved models of earlier format versions, as today's."""

from typing import Any

import numpy as np

from emofuse.models.config import TIME_WAVES

Tensors = dict[str, np.ndarray]


def from_version_1(old: dict[str, Any], tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    """Each seed added its network's logits to the probes' and divided by a temperature. No network knew of order."""
    network, seeds, classes = old["blueprint"], range(old["seeds"]), old["classes"]
    kept = {key: network[key] for key in ("fusion", "attention", "context", "sizes", "residual", "widths")}
    inputs = [
        dict(zip(("extractor", "modality", "encoder", "width"), given, strict=True)) for given in network["streams"]
    ]
    description = {
        "task": {"name": "classification", "outputs": classes},
        "inputs": inputs,
        "network": kept | {"kind": network["body"], "reads_probes": network["probes"]},
        "format_version": 1,
        "adapt": "none",
        "synthetic": old["synthetic"],
        "extractors": old["extractors"],
    }
    new = {
        name: value
        for name, value in tensors.items()
        if name.startswith("seed.") and name.split(".")[2] not in ("trust", "prior", "temperature")
    }
    new["late.weights"], new["late.biases"] = tensors["seed.0.trust"], tensors["seed.0.prior"]  # alike in every seed
    new["mix"] = np.array([[1 / tensors[f"seed.{seed}.temperature"].item()] * 2 for seed in seeds], np.float32)
    new |= {f"rule.{row}": np.ones(len(classes)) for row in ("fusion", "network", "late")}
    for place, given in enumerate(inputs):
        before, after = f"front.{given['extractor']}.", f"probe.{given['extractor']}."
        new |= {after + part: tensors[before + part] for part in ("mean", "scale", "axes")}
        weights = tensors[before + "probe"]
        new[after + "weights"] = weights if network["probes"] else np.zeros((len(weights), len(classes)), np.float32)
        new[after + "step_scale"], new[after + "max_steps"] = tensors[before + "row_scale"], np.array(0)
        new[after + "speaker_shares"] = np.zeros(len(weights), np.float32)
        new[after + "usual"] = np.array([np.inf, 1])  # unknown, so no clip is unfamiliar
        for seed in seeds:
            shape = (TIME_WAVES, 2 * network["widths"][given["modality"]])
            new[f"seed.{seed}.timing.{place}.weight"] = np.zeros(shape, np.float32)
    return description, new
