"""The `ingest` stage: from a corpus to the clip index. An unchanged corpus costs one `stat` a file."""

import posixpath
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from emofuse.cache.store import Store
from emofuse.corpus import corpora, index
from emofuse.corpus.digests import SETTLED_NS, signatures
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import read_clips
from emofuse.errors import UserError
from emofuse.extractors import registry
from emofuse.files import file_digest, fingerprint, write_bytes
from emofuse.parallel import in_threads
from emofuse.progress import bar, say
from emofuse.project import Project
from emofuse.provenance import code_version
from emofuse.settings import MODALITIES, Settings
from emofuse.stages import retries, setup

GROUP = "index"
FILES = ("video", "audio", "text", "labels", "contents", "columns", "problems", "corpus")
# Where the corpus's folder holds the project, these are no part of the corpus.
PROJECT_FILES = ("features", "models", "reports", "pipeline", "dvc_plots", "dvc.lock", "dvc.yaml", "params.yaml")


def is_demo(project: Project, settings: Settings) -> bool:
    """A folder of the user's own that is named `demo` wins over the synthetic corpus."""
    own = project.resolve("demo")
    return (
        settings.data == "demo"
        and not settings.corpora
        and not (any(own.glob("[Mm]anifest.*")) or (settings.layout != "manifest" and own.is_dir()))
    )


def corpus_folder(project: Project, settings: Settings) -> Path:
    """What the paths in the index are relative to: the project itself, where it has several corpora."""
    if settings.corpora:
        return project.root
    if not is_demo(project, settings):
        return project.resolve(settings.data)
    store = Store(project.store)
    folder = store.folder("demo", code_version("corpus.demo"))
    if not store.sealed(folder):
        from emofuse.corpus import demo

        demo.generate(folder)
        store.seal(folder)
    return folder


def corpus_folders(project: Project, settings: Settings) -> dict[str, Path]:
    return {name: corpus_folder(project, alone) for name, alone in settings.each_corpus().items()}


def write_index(
    project: Project, settings: Settings, before_hashing: Callable[[list[str]], None], test_only: bool = False
) -> Any:
    """Write the index and return its summary. `before_hashing` is told the modalities, and may stop the run.

    `test_only` is for scoring a saved model: a corpus then needs no training clips, and gives only its test split.
    """
    root = corpus_folder(project, settings)
    code = (
        code_version("corpus.index", "corpus.layouts", "corpus.corpora"),
        code_version("stages.ingest", imports=False),
    )
    used = settings.model_dump(include={"layout", "corpus", "corpora", "splits", "task"})
    chosen = index.decoded_modalities(settings), index.supplied_files(settings)
    key = fingerprint(
        list(map(str, corpus_folders(project, settings).values())),
        used,
        chosen,
        settings.transcripts.transcribe,
        test_only,
        code,
    )
    if not _restore(Store(project.store), key, root, project.index):
        _build(project, settings, key, before_hashing, test_only)
    return index.read(project.index / "corpus.json")


def run(project: Project, settings: Settings) -> None:
    registry.all_chosen(settings)
    corpus = write_index(project, settings, lambda modalities: setup.write(project, settings, modalities, False))
    setup.write(project, settings, corpus["modalities"], corpus["synthetic"])
    retries.write(project, settings, corpus_folder(project, settings))
    say(f"{corpus['clips']:,} clips{' (synthetic demo data)' if corpus['synthetic'] else ''}")
    for modality in MODALITIES:
        if settings.names(modality) and modality not in corpus["modalities"]:
            say(f"The corpus has no {modality}, so that modality is skipped.")


def _restore(store: Store, key: str, root: Path, folder: Path) -> bool:
    if not (entry := store.get(GROUP, key)):
        return False
    arrays, _ = entry
    watched = arrays["watched"].tobytes().decode(errors="surrogateescape").split("\0")
    if not np.array_equal(signatures(root, watched), arrays["signatures"]):
        return False
    for name in FILES:
        write_bytes(folder / f"{name}.json", arrays[name].tobytes())
    return True


def _read(project: Project, name: str, settings: Settings) -> corpora.Part:
    supplied = [file for files in index.supplied_files(settings).values() for file in files]
    own = [project.store, *(project.root / file for file in PROJECT_FILES)]
    try:
        folder = Folder(corpus_folder(project, settings), settings.corpus, supplied, own, settings.task)
        return corpora.Part(folder, read_clips(folder, settings.layout))
    except UserError as error:
        if name:
            raise UserError(f"{error}\nThat is the corpus '{name}', whose settings are under corpora.{name}.") from None
        raise


def _place(project: Project, settings: Settings) -> str:
    """As the user gave it, so that the index of several corpora holds no more of this machine's paths than that."""
    return (
        corpus_folder(project, settings) if is_demo(project, settings) else Path(settings.data).expanduser()
    ).as_posix()


def _build(
    project: Project, settings: Settings, key: str, before_hashing: Callable[[list[str]], None], test_only: bool
) -> None:
    store, started, each = Store(project.store), time.time_ns(), settings.each_corpus()
    parts = {name: _read(project, name, alone) for name, alone in each.items()}
    if test_only:
        parts = {name: part._replace(clips=part.folder.keep_split(part.clips, "test")) for name, part in parts.items()}
    account = corpora.join(parts, settings, test_only) if settings.corpora else corpora.Account([], [])
    clips, supplied = [clip for part in parts.values() for clip in part.clips], index.supplied_files(settings)
    sounds = any(clip.audio or clip.video for clip in clips)
    has = {"video": any(clip.video for clip in clips), "audio": sounds, "text": any(clip.text for clip in clips)}
    before_hashing([modality for modality in MODALITIES if has[modality] or supplied[modality]])
    surveys = {
        name: index.survey(folder, own, partial(digest_files, store, folder.root), name and _place(project, each[name]))
        for name, (folder, own) in parts.items()
    }
    synthetic = any(is_demo(project, alone) for alone in each.values())
    index.write(project.index, surveys, settings, {"synthetic": synthetic, **account._asdict()}, test_only)

    watched = sorted(posixpath.join(found.place, path) for found in surveys.values() for path in found.folder.watched)
    stats = np.array(signatures(corpus_folder(project, settings), watched))
    if stats[:, 0].max() < started - SETTLED_NS and not any(found.unreadable for found in surveys.values()):
        contents = {name: (project.index / f"{name}.json").read_bytes() for name in FILES}
        contents["watched"] = "\0".join(watched).encode(errors="surrogateescape")
        store.put(
            GROUP, key, {name: np.frombuffer(data, np.uint8) for name, data in contents.items()} | {"signatures": stats}
        )


def digest_files(store: Store, root: Path, paths: list[str]) -> dict[str, str]:
    """Hash the files that are new or changed. Those that can't be read are left out."""
    key, settled = fingerprint("digests", str(root)), time.time_ns() - SETTLED_NS
    known = entry[1] if (entry := store.get(GROUP, key)) else {}
    stats = {path: list(signature) for path, signature in zip(paths, signatures(root, paths), strict=True)}
    digests = {path: known[path][0] for path in paths if path in known and known[path][1] == stats[path]}
    changed = [path for path in paths if path not in digests]

    def digest(path: str) -> str | None:
        try:
            return file_digest(root / path)
        except OSError:
            return None

    if changed:
        with bar(len(changed), "hashing", "file") as progress:
            for path, value in zip(changed, in_threads(digest, changed), strict=True):
                digests |= {path: value} if value else {}
                progress.update()
        store.put(
            GROUP, key, {}, {path: [value, stats[path]] for path, value in digests.items() if stats[path][0] < settled}
        )
    return digests
