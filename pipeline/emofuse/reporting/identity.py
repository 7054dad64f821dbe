"""reports/test_set.json: digests of what was scored, by which `diff` tells whether two runs can be compared."""

from pathlib import Path

from emofuse.corpus import index
from emofuse.corpus.clips import Row
from emofuse.corpus.splits import TEST
from emofuse.files import fingerprint
from emofuse.settings import MODALITIES

DIGITS = 12


def digests(rows: list[Row], index_folder: Path) -> dict[str, str]:
    """A modality that is not in use has none. Paths are no part of any, so a corpus may move."""
    labelled = [row for row in rows if row.label]
    ids = {row.id for row in labelled}
    parts: dict[str, object] = {
        "clips": [row.id for row in labelled],
        "labels": [row.label for row in labelled],
        "folds": [row.roles.find(TEST) for row in labelled],
    }
    for modality in MODALITIES:
        sources = [source for source in index.read_sources(index_folder, modality) if source.id in ids]
        if sources:
            parts[modality] = [(source.text, source.digest, source.start or 0, source.end) for source in sources]
    return {name: fingerprint(part)[:DIGITS] for name, part in parts.items()}


def differences(before: dict[str, str], after: dict[str, str]) -> list[str]:
    changed = [name for name in before if name in after and before[name] != after[name]]
    return ["clips"] if "clips" in changed else [f"{name} inputs" if name in MODALITIES else name for name in changed]
