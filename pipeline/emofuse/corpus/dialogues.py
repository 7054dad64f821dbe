"""The order of turns."""

from collections.abc import Sequence

from emofuse.corpus.clips import Row


def dialogues(rows: Sequence[Row]) -> list[list[int]]:
    """The positions of each dialogue's turns, by number. No dialogue crosses a split; a clip with none stands alone."""
    found: dict[object, list[int]] = {}
    for position, row in enumerate(rows):
        found.setdefault((row.split, row.dialogue) if row.dialogue else position, []).append(position)
    return [sorted(turns, key=lambda position: rows[position].turn) for turns in found.values()]
