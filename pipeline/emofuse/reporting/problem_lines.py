"""Problems in brief: one line for each kind."""

import re
from collections import defaultdict
from collections.abc import Iterable

from emofuse.corpus.clips import Problem
from emofuse.tabular import printable

LEADING_PATH = re.compile(r"^.*?\.\w+: |^.*?: (?=\D)")
FILE_NAME = re.compile(r"\S+\.(3gp|[A-Za-z]\w{1,3})\b")
PARTICULARS = re.compile(rf"{LEADING_PATH.pattern}|(?<!\w)'.*?'(?!\w)|\d[\d.,]*")  # also quoted names and numbers
EXAMPLES = 3  # in a line


def kinds(problems: Iterable[Problem]) -> list[list[Problem]]:
    """Problems that differ only in their particulars. The commonest kinds come first."""
    alike: dict[tuple[str, str], list[Problem]] = defaultdict(list)
    for problem in sorted(problems):
        alike[problem.modality, PARTICULARS.sub("", problem.problem)].append(problem)
    return sorted(alike.values(), key=len, reverse=True)


def by_kind(problems: Iterable[Problem]) -> list[str]:
    """The rarest kinds come last, where a reader looks."""
    return [printable(_line(alike)) for alike in kinds(problems)]


def without_files(message: str) -> str:
    return FILE_NAME.sub("(a file)", LEADING_PATH.sub("", message, count=1))


def _line(alike: list[Problem]) -> str:
    ids = defaultdict(list)
    for problem in alike:
        ids[problem.problem].append(problem.id)
    examples = [message + _some(ids[message]) for message in list(ids)[:EXAMPLES]]
    more = f" | and {len(ids) - EXAMPLES:,} more" if len(ids) > EXAMPLES else ""
    return f"{alike[0].modality} ({len(alike):,}): {' | '.join(examples)}{more}"


def _some(ids: list[str]) -> str:
    return f" [{', '.join(ids[:EXAMPLES])}{', ...' if len(ids) > EXAMPLES else ''}]" if any(ids) else ""
