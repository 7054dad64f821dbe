"""Taking out what a whole corpus has in common, such as its room, microphones and language. No label is read."""

from collections.abc import Iterable, Iterator

import numpy as np

from emofuse.models.data import FeatureSource
from emofuse.models.probes import mean_steps


class Centred:
    """A `FeatureSource` in which the mean of each part's clips is moved onto one centre."""

    half = False

    def __init__(self, source: FeatureSource, parts: np.ndarray, centre: np.ndarray | None = None) -> None:
        """`parts` numbers each clip's corpus. The default centre is the mean of the first."""
        self.source, self.parts, self.lengths, self.width = source, parts, source.lengths, source.width
        means = mean_steps(source)
        members = [np.flatnonzero((parts == part) & (self.lengths > 0)) for part in range(parts.max() + 1)]
        centres = np.array([means[clips].sum(0, float) / max(len(clips), 1) for clips in members])
        self.shifts = ((centres[0] if centre is None else centre) - centres).astype(np.float32)

    def read(self, positions: Iterable[int]) -> list[np.ndarray]:
        wanted = list(positions)
        return [steps + self.shifts[self.parts[n]] for n, steps in zip(wanted, self.source.read(wanted), strict=True)]

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        for clips, steps in self.source.blocks():
            yield clips, steps + self.shifts[np.repeat(self.parts[clips], self.lengths[clips])]
