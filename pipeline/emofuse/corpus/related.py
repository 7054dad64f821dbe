"""Which clips are related by their content: copies, spans that overlap, and spans of one recording."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from emofuse.corpus.clips import Content, Row, canonical

STOCK_WORDS = 7  # in a dialogue, a line this short is a stock phrase: "Hi!" alone would chain half of MELD
ROUNDING = 0.05  # seconds by which neighbouring spans may overlap
QUOTES = str.maketrans("\u2018\u2019\x92\u201c\u201d", "'''\"\"")
Sets = list[list[str]]  # the ids in each inner list are all related to one another
Ties = Mapping[str, Sets]  # by kind, strongest first


def sharing[Id](values: Iterable[tuple[Id, Hashable]]) -> list[list[Id]]:
    """The sets of two or more ids that share a value. Empty values are not shared."""
    ids = defaultdict(list)
    for id, value in values:
        if value:
            ids[value].append(id)
    return [members for members in ids.values() if len(members) > 1]


def wording(text: str) -> str:
    """The same for two texts that differ only in case, spacing or the style of their quotes."""
    return canonical(text if text.isascii() else text.translate(QUOTES))


def is_copyable_text(row: Row, content: Content) -> bool:
    """Whether another clip with this text is a copy. With media, it would be another take of the sentence."""
    return not content.digests and (not row.dialogue or len(content.text.split()) > STOCK_WORDS)


def find(rows: Sequence[Row], contents: Mapping[str, Content], copies: Sets) -> Ties:
    """`copies` are the clips that decode to the same sound or picture."""
    texts = ((row.id, wording(contents[row.id].text)) for row in rows if is_copyable_text(row, contents[row.id]))
    recordings = sharing((row.id, digest) for row in rows for digest in contents[row.id].digests)
    unnamed = {row.id for row in rows if not row.named_speaker and not row.dialogue}
    return {
        "media": [*(spans for ids in recordings for spans in _overlapping(ids, contents)), *copies],
        "text": sharing(texts),
        "recording": [ids for ids in recordings if not unnamed.isdisjoint(ids)],
    }


def _overlapping(ids: list[str], contents: Mapping[str, Content]) -> Sets:
    """The largest sets of one recording's spans that share a moment, in order of time."""
    events = []
    for id in ids:
        start, end = contents[id].start or 0, contents[id].end or math.inf
        events += [(start, True, id), (max(end - ROUNDING, (start + end) / 2), False, id)]
    found, playing, grew = [], set(), False
    for _, starts, id in sorted(events):
        if starts:
            playing.add(id)
        else:
            if grew and len(playing) > 1:
                found.append(sorted(playing))
            playing.discard(id)
        grew = starts
    return found
