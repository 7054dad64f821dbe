"""The clip index: what `ingest` learns of a corpus, and how later stages read it.

Sources, labels and settings are in separate files, so that a change reruns only the stages that it touches.
"""

import posixpath
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emofuse.corpus import audit, splits
from emofuse.corpus.clips import Clip, Content, Problem, Row, Source, canonical
from emofuse.corpus.digests import is_file, signatures
from emofuse.corpus.folder import Folder, some
from emofuse.errors import UserError
from emofuse.files import read_json, write_json, write_rows
from emofuse.settings import MODALITIES, Modality, Settings
from emofuse.settings.extraction import feature_files

URL = re.compile(r"[a-z][a-z0-9+.-]+:/", re.IGNORECASE)
UNFOUND = ("missing or unreadable", "a URL; download it and give its path")
Digester = Callable[[list[str]], dict[str, str]]


@dataclass
class Survey:
    """A corpus's clips, with the sources that could be found for each modality."""

    folder: Folder
    clips: list[Clip]
    sources: dict[str, list[Source]]
    problems: list[Problem]
    missing: dict[str, list[Problem]]
    unreadable: bool  # a file is there but could not be read, which may pass without its changing
    place: str  # the folder as seen from the project, if it is one of several corpora

    def contents(self) -> list[Content]:
        files = [{source.id: self.placed(source) for source in self.sources[m]} for m in ("video", "audio")]
        return [
            Content(clip.text, video.digest, audio.digest, clip.start, clip.end, clip.seconds, video.path, audio.path)
            for clip in self.clips
            for video, audio in [(own.get(clip.id, Source(clip.id)) for own in files)]
        ]

    def placed(self, source: Source) -> Source:
        """With its path from `ingest.corpus_folder`."""
        return source._replace(path=posixpath.join(self.place, source.path)) if self.place and source.path else source


def survey(folder: Folder, clips: list[Clip], digester: Digester, place: str) -> Survey:
    found = _locate(folder, sorted({path for clip in clips for path in (clip.video, clip.audio) if path}))
    digests = digester(sorted(set(found.values())))
    sources: dict[str, list[Source]] = {modality: [] for modality in MODALITIES}
    missing: dict[str, list[Problem]] = {modality: [] for modality in MODALITIES}
    empty: dict[str, list[Problem]] = {modality: [] for modality in MODALITIES}
    for clip in clips:
        for modality, path in (("video", clip.video), ("audio", clip.audio or clip.video)):
            if digest := digests.get(found.get(path, "")):
                sources[modality].append(Source(clip.id, "", found[path], digest, clip.start, clip.end))
            elif path:
                cause = UNFOUND[bool(URL.match(path))]
                missing[modality].append(Problem(clip.id, modality, f"{path}: {cause}"))
            else:
                empty[modality].append(Problem(clip.id, modality, "no file is given"))
        if clip.text:
            sources["text"].append(Source(clip.id, clip.text))
        else:
            empty["text"].append(Problem(clip.id, "text", "no transcript is given"))
    folder.account_for_files(found.values())
    problems = list(folder.problems)
    problems += [problem for modality in MODALITIES if sources[modality] for problem in empty[modality]]
    return Survey(folder, clips, sources, problems, missing, len(digests) < len(set(found.values())), place)


def _locate(folder: Folder, paths: list[str]) -> dict[str, str]:
    """Map each path to the file that it means. macOS and Linux compose a name's accents and vowel signs differently."""
    found = {}
    for path in paths:
        forms = (
            [path] if path.isascii() else [path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)]
        )
        for form in [] if URL.match(path) else forms:
            folder.watched.add(form)
            if is_file(signatures(folder.root, [form])[0]):
                found[path] = form
                break
    return found


def check_failures(failed: list[Problem], total: int, settings: Settings) -> None:
    if len(failed) > settings.corpus.max_failed * total:
        first = failed[0]
        raise UserError(
            f"{len(failed):,} of {total:,} {first.modality} files failed, above corpus.max_failed "
            f"({settings.corpus.max_failed:.0%}). The first, clip '{first.id}': {first.problem}.\n"
            f"Fix the files (`emofuse check` lists them) or set `{first.modality}: "
            "[]`. `dvc checkout` restores earlier results."
        )


def _check_paths(found: Survey, modality: Modality, settings: Settings, other_input: bool) -> None:
    missing, folder = found.missing[modality], found.folder
    if missing and not found.sources[modality] and (settings.corpus.max_failed < 1 or not other_input):
        clip = next(clip for clip in found.clips if clip.id == missing[0].id)
        path = clip.video if modality == "video" else clip.audio or clip.video
        if not URL.match(path):
            name = canonical(Path(path).name)
            near = [file for file in folder.files if name in (canonical(Path(file).name), canonical(Path(file).stem))]
            raise UserError(
                f"None of the {len(missing):,} {modality} files can be read. The first, '{path}', was looked for at "
                f"{folder.root / path}.{f' There is a file {some(near, 1)}.' if near else ''}\n"
                f"Fix the paths, or set `{modality}: []`. `dvc checkout` restores earlier results."
            )
    check_failures(missing, len(missing) + len(found.sources[modality]), settings)


def supplied_files(settings: Settings) -> dict[Modality, list[str]]:
    """Each modality's files of features that were computed elsewhere."""
    return {m: list(feature_files(settings.names(m), settings.extractors).values()) for m in MODALITIES}


def decoded_modalities(settings: Settings) -> list[Modality]:
    """Those that have an extractor which reads the clips themselves."""
    return [
        modality for modality, files in supplied_files(settings).items() if len(settings.names(modality)) > len(files)
    ]


def _sources(found: Survey, settings: Settings) -> dict[Modality, list[Source]]:
    """Those of the modalities that are decoded, with paths from `ingest.corpus_folder`."""
    decoded = decoded_modalities(settings)
    sources = {modality: found.sources[modality] if modality in decoded else [] for modality in MODALITIES}
    if settings.transcripts.transcribe and "text" in decoded:
        typed = {source.id for source in sources["text"]}
        sources["text"] = sorted([*sources["text"], *(s for s in found.sources["audio"] if s.id not in typed)])
    has_input = any([*sources.values(), *supplied_files(settings).values()])
    for modality in decoded:
        _check_paths(found, modality, settings, other_input=has_input)
    if not has_input:
        has = " and ".join(modality for modality in MODALITIES if found.sources[modality]) or "no input at all"
        first = next((f" The first file: {p.problem}." for m in decoded for p in found.missing[m]), "")
        raise UserError(
            f"Nothing to learn from: {found.clips[0].corpus or 'the corpus'} has {has}, and params.yaml names no "
            f"extractor for that.{first}"
        )
    return {modality: list(map(found.placed, own)) for modality, own in sources.items()}


def write(
    index: Path, surveys: dict[str, Survey], settings: Settings, summary: dict[str, Any], test_only: bool
) -> None:
    """`surveys` are by the corpus's name, and `summary` is the start of corpus.json."""
    supplied, decoded = supplied_files(settings), decoded_modalities(settings)
    sources = {name: _sources(found, settings) for name, found in surveys.items()}
    modalities = [m for m in MODALITIES if supplied[m] or any(own[m] for own in sources.values())]
    clips = [clip for found in surveys.values() for clip in found.clips]
    if not test_only:
        splits.check(clips, settings.splits, settings.task)

    for modality in MODALITIES:
        listed = {source.id: source for own in sources.values() for source in own[modality]}
        every = [listed.get(clip.id, Source(clip.id)) for clip in clips if modality in modalities]
        write_rows(index / f"{modality}.json", every)
    write_rows(index / "labels.json", (Row.of(clip, "", "", clip.fold) for clip in clips))
    write_rows(index / "contents.json", (content for found in surveys.values() for content in found.contents()))
    titles = dict.fromkeys(title for clip in clips for title in clip.extra)
    write_json(index / "columns.json", {title: [clip.extra.get(title, "") for clip in clips] for title in titles})
    problems = audit.label_problems(clips, settings.task, test_only)
    summary = summary | {"clips": len(clips), "modalities": modalities, "task": settings.task, "read": [], "unread": []}
    for name, found in surveys.items():
        problems += [*found.problems, *(problem for modality in decoded for problem in found.missing[modality])]
        for key, lines in (("read", found.folder.read), ("unread", found.folder.unread)):
            summary[key] += [f"in {name}, {line}" if name else line for line in lines]
        if lacking := [modality for modality in modalities if not sources[name][modality] and not supplied[modality]]:
            summary["remarks"].append(f"There is no {' or '.join(lacking)} in {name}, so its clips have that masked.")
    write_rows(index / "problems.json", [p for p in problems if p.modality in decoded or p.modality not in MODALITIES])
    write_json(index / "corpus.json", summary)


def read(path: Path) -> Any:
    """Read a file that an earlier stage wrote."""
    try:
        return read_json(path)
    except FileNotFoundError:
        raise UserError(f"{path} does not exist yet. Run `dvc repro`, or `dvc pull` to fetch it.") from None


def read_sources(index: Path, modality: Modality) -> list[Source]:
    """A source for every clip, empty where the clip lacks the modality; none at all if the modality is not in use."""
    return [Source(*values) for values in read(index / f"{modality}.json")]


def read_rows(index: Path, name: str = "labels.json") -> list[Row]:
    return [Row(*values) for values in read(index / name)]


def read_contents(index: Path) -> dict[str, Content]:
    pairs = zip(read_rows(index), read(index / "contents.json"), strict=True)
    return {row.id: Content(*values) for row, values in pairs}
