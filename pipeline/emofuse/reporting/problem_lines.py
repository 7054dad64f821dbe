"""Problems in brief: one line for each kind."""

import re
from collections import defaultdict
from collections.abc import Iterable

from emofuse.corpus.clips import Problem
from emofuse.tabular import printable

PARTICULARS = re.compile(r"^.*?: (?=\D)|(?<!\w)'.*?'(?!\w)|\d[\d.,]*")  # a leading path, quoted names and numbers
EXAMPLES = 3  # in a line


def by_kind(problems: Iterable[Problem]) -> list[str]:
    """The rarest kinds come last, where a reader looks."""
    kinds: dict[tuple[str, str], list[Problem]] = defaultdict(list)
    for problem in sorted(problems):
        kinds[problem.modality, PARTICULARS.sub("", problem.problem)].append(problem)
    return [printable(_line(alike)) for alike in sorted(kinds.values(), key=len, reverse=True)]


def _line(alike: list[Problem]) -> str:
    ids = defaultdict(list)
    for problem in alike:
        ids[problem.problem].append(problem.id)
    examples = [message + _some(ids[message]) for message in list(ids)[:EXAMPLES]]
    more = f" | and {len(ids) - EXAMPLES:,} more" if len(ids) > EXAMPLES else ""
    return f"{alike[0].modality} ({len(alike):,}): {' | '.join(examples)}{more}"


def _some(ids: list[str]) -> str:
    return f" [{', '.join(ids[:EXAMPLES])}{', ...' if len(ids) > EXAMPLES else ''}]" if any(ids) else ""
