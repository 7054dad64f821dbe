"""Which clips share a batch, and their padded tensors."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch

from emofuse.models.blend import LateFusion
from emofuse.models.config import ModelConfig
from emofuse.models.context import Threads
from emofuse.models.data import Dialogues
from emofuse.models.network import Batch
from emofuse.models.probes import FoldFeatures
from emofuse.models.sequences import Sequence

LONGEST_DIALOGUE = 128  # turns; longer ones are read in pieces
Units = list[list[int]]  # clips that stay together, each list in order of turn


class Clips:
    """A corpus, or the inputs of a prediction, as one model reads them."""

    def __init__(self, config: ModelConfig, features: dict[str, FoldFeatures], dialogues: Dialogues) -> None:
        self.config, self.features = config, [features[given.extractor] for given in config.inputs]
        self.scores = np.stack([extracted.scores for extracted in self.features], 1)
        self.present = np.stack([extracted.lengths > 0 for extracted in self.features], 1)
        self.subsets = np.bitwise_or.reduce(self.present * config.bits, 1)  # the modalities that each clip has, as bits
        self.speakers, self.dialogues = dialogues.speakers, None
        if config.context != "none":
            self.dialogues = [
                turns[first : first + LONGEST_DIALOGUE]
                for turns in dialogues.turns
                for first in range(0, len(turns), LONGEST_DIALOGUE)
            ]

    def batches(self, wanted: np.ndarray, size: int, random: np.random.Generator | None = None) -> Iterator[Units]:
        """Batches of about `size` clips that cover `wanted`, shuffled if a generator is given."""
        if self.dialogues is None:
            units = wanted[:, None].tolist()
        else:
            needed = set(wanted.tolist())
            units = [turns for turns in self.dialogues if not needed.isdisjoint(turns)]
        batch, clips = [], 0
        for place in range(len(units)) if random is None else random.permutation(len(units)):
            batch.append(units[place])
            clips += len(units[place])
            if clips >= size:
                yield batch
                batch, clips = [], 0
        if batch:
            yield batch

    def tensors(self, units: Units, subsets: np.ndarray, late: LateFusion, device: str) -> Batch:
        """`subsets` has the modalities to show of each clip. The rest are masked."""
        positions = np.concatenate(units)
        shown = (subsets[:, None] & self.config.bits) > 0
        sequences = [
            _pad(*extracted.read(positions), extracted.lengths[positions] * shown[:, place], device)
            for place, extracted in enumerate(self.features)
        ]
        scores = torch.from_numpy(late.weigh(self.scores[positions], subsets)).to(device)
        return Batch(sequences, scores, self._threads(units, device))

    def _threads(self, units: Units, device: str) -> Threads | None:
        if self.dialogues is None:
            return None
        by_dialogue, by_speaker = defaultdict(list), defaultdict(list)
        for place, (number, position) in enumerate((n, p) for n, unit in enumerate(units) for p in unit):
            by_dialogue[number].append(place)
            by_speaker[number, self.speakers[position] or position].append(place)
        return Threads(*(_pad_places(list(threads.values()), device) for threads in (by_dialogue, by_speaker)))


def _pad_places(threads: list[list[int]], device: str) -> torch.Tensor:
    longest = max(map(len, threads))
    return torch.tensor([places + [-1] * (longest - len(places)) for places in threads], device=device)


def _pad(steps: np.ndarray, starts: np.ndarray, lengths: np.ndarray, device: str) -> Sequence:
    """Gather each clip's stretch of `steps`. A batch with no steps at all still gets one, masked."""
    numbers = np.arange(max(lengths.max(), 1))
    mask = numbers < lengths[:, None]
    padded = np.zeros((*mask.shape, steps.shape[1]), np.float16)
    padded[mask] = steps[(starts[:, None] + numbers)[mask]]
    weights = mask / np.maximum(lengths, 1).astype(np.float32)[:, None]
    return Sequence(torch.from_numpy(padded).to(device).float(), torch.from_numpy(weights).to(device))
