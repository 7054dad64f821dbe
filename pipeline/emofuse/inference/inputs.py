"""What `predict` is given: media files, folders and manifests."""

from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from emofuse.corpus.clips import Clip, Row
from emofuse.corpus.dialogues import dialogues
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import manifest
from emofuse.corpus.tables import read_text
from emofuse.errors import UserError
from emofuse.extractors.records import Record
from emofuse.inference.restore import precomputed_features
from emofuse.inference.utterances import Utterance
from emofuse.settings.corpus import CorpusSettings

TABLES = (".csv", ".tsv", ".xlsx", ".jsonl")


@dataclass
class Batch:
    """`turns` has the positions of each dialogue's utterances. Without it, each stands alone."""

    names: list[str]
    utterances: list[Utterance]
    turns: list[list[int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.turns = self.turns or [[position] for position in range(len(self.names))]


def read(paths: list[str], texts: list[str], settings: CorpusSettings, made: dict[str, Record]) -> list[Batch]:
    """`texts` stand alone, or are the transcripts of `paths`. `made` has the model's extractors."""
    if not paths:
        return [Batch(texts, [Utterance(text=text) for text in texts])]
    if texts and (len(paths) != len(texts) or any(map(_is_collection, paths))):
        raise UserError(
            f"There are {len(paths)} inputs and {len(texts)} texts. Give --text once for each media file, in order."
        )
    if texts:
        return [Batch(paths, [Utterance(Path(path), text) for path, text in zip(paths, texts, strict=True)])]
    batches = []
    for collections, group in groupby(paths, _is_collection):
        own = list(group)
        batches += [_collection(Path(path), settings, made) for path in own] if collections else [_files(own, settings)]
    return batches


def _is_collection(path: str) -> bool:
    return Path(path).is_dir() or path.lower().endswith(TABLES)


def _files(paths: list[str], settings: CorpusSettings) -> Batch:
    beside = (Path(path).with_suffix(".txt") for path in paths)
    texts = (read_text(file, settings.encoding) if file.is_file() else "" for file in beside)
    return Batch(paths, [Utterance(Path(path), text) for path, text in zip(paths, texts, strict=True)])


def _collection(path: Path, settings: CorpusSettings, made: dict[str, Record]) -> Batch:
    """A folder means its manifest if it has one, and otherwise all its media files or, failing those, its texts."""
    if path.is_file():
        return _manifest(path, settings, made)
    if not path.is_dir():
        raise UserError(f"There is no file {path}.")
    folder = Folder(path, settings)
    if table := manifest.find(folder):
        return _manifest(table, settings, made)
    if media := sorted(str(path / file) for file, _ in folder.media()):
        return _files(media, settings)
    if texts := [path / file for file in folder.files if file.lower().endswith(".txt")]:
        return Batch(list(map(str, texts)), [Utterance(text=read_text(file, settings.encoding)) for file in texts])
    raise UserError(f"{path} holds no manifest, media or .txt files.")


def _manifest(path: Path, settings: CorpusSettings, made: dict[str, Record]) -> Batch:
    """Its folder may hold files of features, under the names that the training corpus's had."""
    files = [record["spec"]["file"] for record in made.values() if "file" in record["spec"]]
    clips, root = manifest.read_unlabelled(path, settings, files), path.parent
    if not clips:
        raise UserError(f"{path} lists no clips.")
    ids = [clip.id for clip in clips]
    features = precomputed_features(made, root, settings, ids)

    def utterance(clip: Clip) -> Utterance:
        video, audio = (root / file if file else None for file in (clip.video, clip.audio))
        return Utterance(video, clip.text, clip.start, clip.end, clip.speaker, features[clip.id], audio)

    turns = dialogues([Row.of(clip, "", "", "") for clip in clips])
    return Batch(ids, list(map(utterance, clips)), turns)
