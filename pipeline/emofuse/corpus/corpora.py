"""Several corpora as one: names kept apart, the clips that train and that are scored, and what they don't share."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from emofuse.corpus import labels
from emofuse.corpus.clips import UNKNOWN, Clip
from emofuse.corpus.folder import Folder, some
from emofuse.corpus.targets import by_target, classes_of
from emofuse.errors import UserError
from emofuse.settings import Settings
from emofuse.settings.corpus import Use


class Part(NamedTuple):
    """One corpus of a project."""

    folder: Folder
    clips: list[Clip]


class Account(NamedTuple):
    """Sentences on how the corpora are used, and clauses for the score's own line."""

    remarks: list[str]
    caveats: list[str]


def prefixed(corpus: str, name: str) -> str:
    return f"{corpus}/{name}" if corpus and name else name


def join(parts: Mapping[str, Part], settings: Settings, test_only: bool) -> Account:
    """Change the parts' clips in place, so that they can be listed together."""
    for name, (folder, clips) in parts.items():
        clips[:] = labels.relabel(clips, folder, settings.corpus.labels)
        if not any(clip.label for clip in clips):
            raise UserError(f"The corpus '{name}' has no labelled clip. Check its labels, or remove it from corpora.")
        _keep_apart(name, folder, clips)
    if len(parts) == len(settings.corpora):  # otherwise the map may be meant for a corpus that is not in use
        found = {label for folder, _ in parts.values() for label in folder.labels_found}
        labels.refuse_unknown(settings.corpus.labels, found, "corpus.labels")
    uses: dict[str, Use] = {name: "test" if test_only else settings.corpora[name].use for name in parts}
    if set(uses.values()) in ({"train"}, {"test"}) and not test_only:
        raise UserError(f"params.yaml: every corpus has `use: {uses.popitem()[1]}`. Give one of them another use.")
    remarks = _across(parts, uses) if "test" in uses.values() else _pooled(parts, uses)
    if settings.task == "regression":
        labels.check_targets([clip for part in parts.values() for clip in part.clips])
        return Account(remarks + _ranges(parts), [])
    classes = {
        name: Counter(shown for clip in part.clips for shown in classes_of(clip.label, settings.task))
        for name, part in parts.items()
    }
    unshared = _unshared(classes, uses) if not test_only else Account([], [])
    return Account(remarks + unshared.remarks, unshared.caveats)


def _keep_apart(name: str, folder: Folder, clips: list[Clip]) -> None:
    for clip in clips:
        clip.id, clip.dialogue = prefixed(name, clip.id), prefixed(name, clip.dialogue)
        clip.speaker = clip.speaker if clip.speaker in UNKNOWN else prefixed(name, clip.speaker)
        clip.corpus, clip.extra = (
            name,
            {title.casefold(): cell for title, cell in clip.extra.items()} | {"corpus": name},
        )
    folder.problems = [problem._replace(id=prefixed(name, problem.id)) for problem in folder.problems]


def _values(part: Part, field: str) -> set[str]:
    return {getattr(clip, field) for clip in part.clips if clip.label} - {""}


def _listed(names: Iterable[str], word: str = "and") -> str:
    *first, last = names
    return f"{', '.join(first)} {word} {last}" if first else last


def _train_on(parts: Iterable[Part], keep_dev: bool) -> None:
    """A corpus's own test clips stay out of training, so that they can still test the model."""
    for folder, clips in parts:
        clips[:] = folder.without(clips, lambda clip: clip.split == "test", "test clips of a corpus that only trains")
        for clip in clips:
            clip.split, clip.fold = "dev" if keep_dev and clip.split == "dev" else "train", ""


def _across(parts: Mapping[str, Part], uses: Mapping[str, Use]) -> list[str]:
    trained = {name: part for name, part in parts.items() if uses[name] != "test"}
    _train_on(trained.values(), keep_dev=all("dev" in _values(part, "split") for part in trained.values()))
    scored = []
    for name, (folder, clips) in ((name, part) for name, part in parts.items() if name not in trained):
        scored.append(f"the test split of {name}" if "test" in _values(parts[name], "split") else f"all of {name}")
        clips[:] = folder.keep_split(clips, "test")
        for clip in clips:
            clip.split, clip.fold = "test", ""
    return [f"Trained on {_listed(trained)}, and scored on {_listed(scored)}."] if trained else []


def _pooled(parts: Mapping[str, Part], uses: Mapping[str, Use]) -> list[str]:
    scored = {name: part for name, part in parts.items() if uses[name] == "both"}
    remarks = [f"Trained and scored on {_listed(scored)}."]
    if helping := [name for name in parts if name not in scored]:
        _train_on((parts[name] for name in helping), keep_dev=False)
        remarks.append(f"Also trained on {_listed(helping)}, but never scored there.")
    if all("test" in _values(part, "split") for part in scored.values()):
        return [*remarks, "Each corpus keeps its own split."]
    folds = [_values(part, "fold") for part in scored.values()]
    same_folds = all(own == folds[0] for own in folds)
    for name, part in scored.items():
        if _values(part, "split"):
            remarks.append(f"The split of {name} is not used, since not every corpus has a test split.")
        elif _values(part, "fold") and not same_folds:
            remarks.append(f"The folds of {name} are not used, since not every corpus has the same.")
        for clip in part.clips:
            clip.split, clip.fold = "", clip.fold if same_folds else ""
    return remarks


def _ranges(parts: Mapping[str, Part]) -> list[str]:
    """Corpora rate on different scales, and nothing rescales them."""
    spans: dict[str, list[str]] = {}
    for name, part in parts.items():
        for target, values in by_target(clip.label for clip in part.clips).items():
            spans.setdefault(target, []).append(f"{min(values):g} to {max(values):g} in {name}")
    return [f"The {target} is not rescaled, and runs from {_listed(own)}." for target, own in spans.items()]


def _unshared(classes: Mapping[str, Counter[str]], uses: Mapping[str, Use]) -> Account:
    """`classes` counts each corpus's clips of each class."""
    learned = {name for corpus, counts in classes.items() if uses[corpus] != "test" for name in counts}
    remarks = []
    for corpus, counts in classes.items():
        if uses[corpus] == "test" and learned.isdisjoint(counts):
            raise UserError(
                f"The corpus '{corpus}' has the classes {some(sorted(counts), 12)}, and none is among those that are "
                f"trained on: {some(sorted(learned), 12)}. Give them the same names in corpora.{corpus}.labels."
            )
        if unknown := sorted(counts.keys() - learned):
            clips = sum(counts[name] for name in unknown)
            remarks.append(
                f"No training corpus has {_listed(unknown, 'or')}, so {clips:,} clips of "
                f"{corpus} count as errors. corpora.{corpus}.labels can rename or drop them."
            )
        if lacking := sorted(learned - counts.keys()):
            errors = ", so such an answer there is always an error" * (uses[corpus] != "train")
            remarks.append(f"No clip of {corpus} is {_listed(lacking, 'or')}{errors}.")
    pooled = "test" not in uses.values()
    caveats = ["some classes are in only some corpora, so knowing the corpus helps"] if pooled and remarks else []
    return Account(remarks or ["All corpora have the same classes."] * (len(classes) > 1), caveats)
