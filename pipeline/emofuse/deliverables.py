"""Writing a command's results among the user's own files."""

from itertools import chain, count
from pathlib import Path

from emofuse.files import write_bytes
from emofuse.progress import warn


def deliver(prefix: str, contents: dict[str, bytes], force: bool) -> list[Path]:
    """Write PREFIX.SUFFIX for each suffix. If that would replace a file that differs, all get a numbered name."""

    def paths(stem: str) -> dict[Path, bytes]:
        return {Path(f"{stem}.{suffix}"): content for suffix, content in contents.items()}

    def taken(stem: str) -> list[Path]:
        files = paths(stem).items()
        return [path for path, new in files if path.exists() and not (path.is_file() and path.read_bytes() == new)]

    stems = chain([prefix], (f"{prefix}-{number}" for number in count(2)))
    stem = next(stem for stem in stems if force or not taken(stem))
    if stem != prefix:
        warn(f"{taken(prefix)[0]} differs and is kept, so these results are in {stem}.*. --force replaces it.")
    for path, content in paths(stem).items():
        write_bytes(path, content)
    return list(paths(stem))
