"""Loading what `training.saving` wrote, and running it on features."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file

from emofuse.errors import UserError
from emofuse.files import read_json
from emofuse.networks.blueprint import Blueprint, Stream
from emofuse.networks.classifier import Batch, Classifier
from emofuse.training.batches import pad, thread_tensors
from emofuse.training.conversations import Conversations
from emofuse.training.fronts import Front
from emofuse.training.loop import SCORING_BATCH
from emofuse.training.saving import FORMAT_VERSION


class SavedNetwork:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        try:
            self.description: dict[str, Any] = read_json(path)
            if self.description["format_version"] > FORMAT_VERSION:
                raise UserError(f"{path} was written by a newer emofuse. Upgrade to use it.")
            tensors = load_file(path.with_suffix(".safetensors"))
        except (OSError, ValueError, KeyError, SafetensorError):
            raise UserError(
                f"{path} or its weights are missing or damaged. Copy the whole models folder again."
            ) from None

        def under(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): values for name, values in tensors.items() if name.startswith(prefix)}

        plan = self.description["blueprint"]
        self.plan = Blueprint(**plan | {"streams": tuple(Stream(*stream) for stream in plan["streams"])})
        self.fronts = {stream.name: Front(**under(f"front.{stream.name}.")) for stream in self.plan.streams}
        self.members = [Classifier(self.plan).eval() for _ in range(self.description["seeds"])]
        for seed, member in enumerate(self.members):
            member.load_state_dict({name: torch.from_numpy(values) for name, values in under(f"seed.{seed}.").items()})

    def reads(self, features: dict[str, np.ndarray]) -> bool:
        return any(len(features.get(name, ())) for name in self.fronts)

    @torch.inference_mode()
    def probabilities(self, clips: list[dict[str, np.ndarray]], talk: Conversations) -> np.ndarray:
        """The mean over seeds, from each clip's features by extractor."""
        result = np.zeros((len(clips), self.plan.classes))
        for units in talk.batches(np.arange(len(clips)), SCORING_BATCH):
            positions = np.concatenate(units)
            batch = Batch({}, {}, thread_tensors(talk.threads(units), "cpu"))
            for name, front in self.fronts.items():
                nothing = np.zeros((0, len(front.mean)), np.float16)
                rows = [clips[position].get(name, nothing) for position in positions]
                lengths = np.array([len(clip) for clip in rows])
                # Rounded as training rounds them, to the features' own precision.
                means = [
                    clip.astype(np.float32).mean(0).astype(clip.dtype) if len(clip) else front.mean for clip in rows
                ]
                batch.sequences[name] = pad(
                    front.rows(np.concatenate(rows)), np.cumsum(lengths) - lengths, lengths, "cpu"
                )
                batch.scores[name] = torch.from_numpy(front.scores(np.stack(means)))
            result[positions] = torch.stack([member(batch)[0].softmax(1) for member in self.members]).mean(0).numpy()
        return result
