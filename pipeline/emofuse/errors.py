"""The faults that a user can cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class UserError(Exception):
    """Stops the run. The message names the cause and the remedy, and is shown without a traceback."""


class ParamsError(UserError):
    """params.yaml holds a name or a value that can't be used."""


class UnusableError(Exception):
    """One modality of one clip can't be used. The clip is kept and that modality is masked."""


class AbsentError(UnusableError):
    """The file is sound, but holds nothing for this modality: no track, silence, or no face."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """Finish a message about a misspelt name."""
    names = list(valid)
    nearest = get_close_matches(name.lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def require(module: str, extra: str, user: str) -> None:
    """Stop, without importing anything, unless an optional dependency is installed."""
    if find_spec(module) is None:
        raise UserError(
            f"{user} needs the '{extra}' extra. In a checkout, run `make setup EXTRAS={extra}`; "
            f"otherwise install emofuse again with [{extra}] after its wheel or URL's name."
        )
