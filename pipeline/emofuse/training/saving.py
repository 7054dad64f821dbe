"""A saved model: NAME.safetensors and NAME.json, with all that it takes to prepare a new clip. No pickles."""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from emofuse.files import write_bytes, write_json
from emofuse.training.runner import Outcome

FORMAT_VERSION = 1


def save_model(folder: Path, name: str, outcome: Outcome, synthetic: bool) -> None:
    tensors: dict[str, np.ndarray] = {}
    for extractor, view in outcome.views.items():
        tensors |= {
            f"front.{extractor}.{part}": np.ascontiguousarray(values) for part, values in vars(view.front).items()
        }
        fitted = view.features.path.with_suffix(".fitted")
        if fitted.is_dir():
            shutil.copytree(fitted, folder / fitted.name, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for seed, member in enumerate(outcome.members):
        tensors |= {f"seed.{seed}.{part}": values for part, values in member.state.items()}
    write_bytes(folder / f"{name}.safetensors", save(tensors))
    description = {
        "format_version": FORMAT_VERSION,
        "synthetic": synthetic,
        "classes": outcome.result.notes["classes"],
        "seeds": len(outcome.members),
        "blueprint": asdict(outcome.members[0].blueprint),
        "extractors": {extractor: view.features.made_by for extractor, view in outcome.views.items()},
    }
    write_json(folder / f"{name}.json", description)
