"""Links from the page's tables and charts to the clips that they count. templates/address.js reads them."""

from typing import NamedTuple
from urllib.parse import urlencode


class Link(NamedTuple):
    text: str
    href: str


def to_clips(**filters: str) -> str:
    return f"#clips?{urlencode(filters)}"


def link(text: str, **filters: str) -> Link:
    return Link(text, to_clips(**filters))


def count(clips: int, **filters: str) -> Link | str:
    """A number that leads to the clips that it counts, if there are any."""
    return link(f"{clips:,}", **filters) if clips else "0"
