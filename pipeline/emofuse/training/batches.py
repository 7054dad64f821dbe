"""From clips' positions to padded tensors."""

import numpy as np
import torch

from emofuse.networks.classifier import Batch
from emofuse.networks.context import Threads
from emofuse.networks.sequences import Sequence
from emofuse.training.fronts import View


def thread_tensors(threads: list[list[list[int]]], device: str) -> Threads | None:
    return Threads(*(_padded(orders, device) for orders in threads)) if threads else None


def _padded(orders: list[list[int]], device: str) -> torch.Tensor:
    longest = max(map(len, orders))
    return torch.tensor([order + [-1] * (longest - len(order)) for order in orders], device=device)


def pad(rows: np.ndarray, starts: np.ndarray, lengths: np.ndarray, device: str) -> Sequence:
    """Gather each clip's stretch of `rows`. A batch with no rows at all still gets one step, masked."""
    steps = np.arange(max(lengths.max(), 1))
    mask = steps < lengths[:, None]
    padded = np.zeros((*mask.shape, rows.shape[1]), np.float16)
    padded[mask] = rows[(starts[:, None] + steps)[mask]]
    return Sequence.of(torch.from_numpy(padded).to(device).float(), torch.from_numpy(mask).to(device))


def gather(views: dict[str, View], positions: np.ndarray, hidden: dict[str, np.ndarray], device: str) -> Batch:
    """`hidden` marks, by extractor, the clips whose input is to be masked as if it were absent."""
    batch = Batch({}, {})
    for name, view in views.items():
        lengths = view.features.lengths[positions]
        if view.reduced is not None:
            rows, starts = view.reduced, view.features.offsets[positions]
        else:
            read = np.concatenate(view.features.read(positions)).reshape(-1, len(view.front.mean))
            rows, starts = view.front.rows(read), np.cumsum(lengths) - lengths
        batch.sequences[name] = pad(rows, starts, np.where(hidden.get(name, False), 0, lengths), device)
        batch.scores[name] = torch.from_numpy(view.scores[positions]).to(device)
    return batch
