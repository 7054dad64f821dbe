"""Which clips share a batch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from emofuse.corpus.clips import Row
from emofuse.corpus.dialogues import dialogues

LONGEST_DIALOGUE = 128  # turns; longer ones are read in pieces


class Conversations:
    """With dialogue context a dialogue stays whole; without, each clip stands alone."""

    def __init__(self, rows: Sequence[Row], context: str) -> None:
        self.threaded = context != "none"
        whole = dialogues(rows) if self.threaded else []
        self.units = [
            turns[first : first + LONGEST_DIALOGUE]
            for turns in whole
            for first in range(0, len(turns), LONGEST_DIALOGUE)
        ]
        self.speakers = [row.speaker for row in rows] if self.threaded else []

    def batches(
        self, wanted: np.ndarray, size: int, random: np.random.Generator | None = None
    ) -> Iterator[list[list[int]]]:
        """Batches of about `size` clips that cover `wanted`, shuffled if a generator is given."""
        needed = set(wanted.tolist())
        units = (
            [unit for unit in self.units if not needed.isdisjoint(unit)]
            if self.threaded
            else [[p] for p in wanted.tolist()]
        )
        batch: list[list[int]] = []
        clips = 0
        for place in range(len(units)) if random is None else random.permutation(len(units)):
            batch.append(units[place])
            clips += len(units[place])
            if clips >= size:
                yield batch
                batch, clips = [], 0
        if batch:
            yield batch

    def threads(self, units: list[list[int]]) -> list[list[list[int]]]:
        """The places in the batch of each dialogue's turns, and of each speaker's turns within one."""
        if not self.threaded:
            return []
        by_dialogue, by_speaker = defaultdict(list), defaultdict(list)
        for place, (number, position) in enumerate((n, p) for n, unit in enumerate(units) for p in unit):
            by_dialogue[number].append(place)
            by_speaker[number, self.speakers[position] or position].append(place)
        return [list(by_dialogue.values()), list(by_speaker.values())]
