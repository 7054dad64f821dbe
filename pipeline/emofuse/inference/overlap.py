"""Whether another corpus holds clips that a saved model was trained on."""

from pathlib import Path

from emofuse.corpus import crossings, index, related
from emofuse.corpus.clips import Content, Row
from emofuse.corpus.splits import DEV, HELD, TEST, TRAIN
from emofuse.prepare.preparation import KINDS


def with_training(training: Path, tested: Path) -> list[str] | None:
    """Caveats, from the `features` folders of the two corpora. None if the training corpus's is not at hand.

    Clips count as the same by their files, by what they decode to, or by their text.
    """
    if not (training / "folds" / "labels.json").is_file() or not (training / "index" / "contents.json").is_file():
        return None
    rows: list[Row] = []
    contents: dict[str, Content] = {}
    decoded: list[tuple[str, str]] = []
    for folder, wanted, role in ((training, (TRAIN, DEV, HELD), TRAIN), (tested, (TEST,), TEST)):
        own = [row for row in index.read_rows(folder / "folds") if row.roles[-1] in wanted]
        # Two corpora may give the same ids and speakers' numbers to different clips and people.
        rows += [row._replace(id=role + row.id, roles=role) for row in own]
        contents |= {role + id: content for id, content in index.read_contents(folder / "index").items()}
        for modality in ("video", "audio"):
            clips = index.read(folder / "prepared" / KINDS[modality] / "clips.json")
            decoded += [(role + id, key) for id, key, _ in clips]
    ids = {row.id for row in rows}
    if not ids <= contents.keys():  # a run is under way there
        return None
    ties = related.find(rows, contents, related.sharing(pair for pair in decoded if pair[0] in ids))
    found = crossings.find(rows, ties, {id: contents[id].text for id in ids})
    return crossings.caveats([], {kind: found[kind] for kind in (*crossings.REPEATS, "recording") if kind in found})
