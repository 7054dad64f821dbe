"""Groups of related clips: the units that folds keep whole and that intervals resample."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from emofuse.corpus.clips import Clip, Row
from emofuse.corpus.related import Sets, Ties, sharing

Clips = Sequence[Clip | Row]
LEAST_OUTSIDE = 0.1  # the share of clips that must lie outside the largest group, for a fold to train on


class Groups:
    """Disjoint sets of ids, each named after its least id."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._parent = {id: id for id in ids}
        self.sizes = dict.fromkeys(self._parent, 1)

    def __getitem__(self, id: str) -> str:
        while (parent := self._parent[id]) != id:
            self._parent[id] = self._parent[parent]
            id = parent
        return id

    def joined(self, sets: Sets, largest: float = math.inf) -> Self:
        """A copy in which each set's groups are one, except where that one would have more than `largest` clips."""
        new = type(self)(())
        new._parent, new.sizes = dict(self._parent), dict(self.sizes)
        for ids in sets:
            new.join(ids, largest)
        return new

    def join(self, ids: Iterable[str], largest: float = math.inf) -> bool:
        """Make these ids' groups one, in place. Returns whether that changed anything."""
        names = sorted({self[id] for id in ids if id in self._parent})
        if len(names) < 2 or sum(self.sizes[name] for name in names) > largest:
            return False
        for name in names[1:]:
            self._parent[name] = names[0]
            self.sizes[names[0]] += self.sizes.pop(name)
        return True

    def can_be_split(self) -> bool:
        clips = len(self._parent)
        return clips - max(self.sizes.values(), default=0) >= max(LEAST_OUTSIDE * clips, 2)


def same(clips: Clips, field: str) -> Sets:
    return sharing((clip.id, getattr(clip, field)) for clip in clips)


def by_fields(clips: Clips, *fields: str) -> Groups:
    return Groups(clip.id for clip in clips).joined([ids for field in fields for ids in same(clips, field)])


def with_ties(groups: Groups, clips: Clips, ties: Ties, folds: int) -> Groups:
    """Apply each kind of tie in full where folds can still be made, and otherwise up to the size of a fold.

    Sliding windows over one recording thus become a few long blocks, and only the clips at their borders cross.
    """
    for sets in filter(None, ties.values()):
        tied = groups.joined(sets)
        if len(tied.sizes) == len(groups.sizes) or (tied.can_be_split() and not _strands_classes(tied, clips)):
            groups = tied
        else:
            groups = groups.joined(sets, largest=len(clips) / folds)
    return groups


def _strands_classes(groups: Groups, clips: Clips) -> bool:
    """Whether most clips are of a class that lies in a single group, which no fold could both learn and test."""
    groups_of_class = Counter(label for label, _ in {(clip.label, groups[clip.id]) for clip in clips})
    in_one_group = Counter(clip.label for clip in clips if groups_of_class[clip.label] == 1)
    return sum(count for count in in_one_group.values() if count > 1) > len(clips) / 2


def widest(clips: Clips, ties: Ties, folds: int) -> Groups:
    """Where the corpus gives the folds: the widest groups that can still be left out. In MELD they are dialogues."""
    choices = (by_fields(clips, *fields) for fields in (("speaker", "dialogue"), ("dialogue",), ("speaker",)))
    wide = next((groups for groups in choices if groups.can_be_split() and len(groups.sizes) < len(clips)), None)
    return with_ties(wide or by_fields(clips), clips, ties, folds)
