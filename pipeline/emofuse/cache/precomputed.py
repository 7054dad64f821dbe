"""Features computed elsewhere, matched to a corpus's clips. What is missing is masked and listed."""

import contextlib
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from emofuse.cache import feature_files
from emofuse.cache.feature_files import FeatureFile
from emofuse.corpus.clips import Problem, Row
from emofuse.corpus.targets import by_target, split_classes
from emofuse.errors import AbsentError, UserError
from emofuse.extractors import registry
from emofuse.extractors.spec import Spec
from emofuse.settings import Settings
from emofuse.settings.corpus import CorpusSettings
from emofuse.settings.model import Task

LEAST_CLIPS = 20  # that agree with the labels, before that is beyond chance
LEAST_MARKED = 5  # clips of a class, before a column that marks just those is beyond chance
SAME_CORRELATION = 0.999


def survey_all(
    name: str, root: Path, settings: Settings, rows: Sequence[Row]
) -> tuple[FeatureFile, list[str], list[Problem]]:
    """`survey` for each corpus, which has a file of its own, under its own ids. The first one's columns count."""
    joined, lines, problems = FeatureFile({}), [], []
    for corpus, alone in settings.each_corpus().items():
        ids = {row.id.removeprefix(f"{corpus}/" if corpus else ""): row for row in rows if row.corpus == corpus}
        spec = registry.known(alone)[name]
        file, said, found = survey(spec, root, alone.corpus, {id: row.label for id, row in ids.items()}, settings.task)
        joined.columns = joined.columns if joined.clips else file.columns
        clips = feature_files.in_order(file, joined.columns, spec.model)
        joined.clips |= {ids[id].id: steps for id, steps in clips.items()}
        if len(widths := sorted({steps.shape[1] for steps in joined.clips.values()})) > 1:
            raise UserError(
                f"{name} has {widths[0]} features in one corpus and {widths[1]} in another. See {spec.model}."
            )
        lines += [f"{corpus}, {line}" if corpus else line for line in said]
        problems += [problem._replace(id=ids[problem.id].id) for problem in found]
    return joined, lines, problems


def survey(
    spec: Spec, root: Path, settings: CorpusSettings, labels: Mapping[str, str], task: Task = "classification"
) -> tuple[FeatureFile, list[str], list[Problem]]:
    """The usable clips among those that `labels` has, lines that say what was read as what, and the problems."""
    path = root / Path(spec.model).expanduser()
    file = feature_files.read(path, settings, spec.columns)
    clips = by_clip(file.clips, list(labels))
    if not clips:
        given = f"its first id is '{next(iter(file.clips))}'" if file.clips else "it is empty"
        raise UserError(f"{path} has none of the corpus's ids, such as '{next(iter(labels))}': {given}.")
    with_values = [np.isfinite(steps).any(0) for steps in clips.values() if len(steps)]
    if not np.any(with_values):
        raise UserError(f"{path} holds no numbers for any clip of the corpus.")
    kept = np.any(with_values, 0)
    ignored = [*file.ignored, *compress(file.columns, ~kept)]
    usable, problems = FeatureFile({}, list(compress(file.columns, kept)), ignored), []
    for id in labels:
        try:
            if id not in clips:
                raise AbsentError(f"not in {spec.file}")
            steps = clips[id][:, kept] if len(clips[id]) else clips[id]
            usable.clips[id], problem = complete(steps, usable.columns)
        except AbsentError as error:
            problem = str(error)
        problems += [Problem(id, spec.modality, f"{spec.name}: {problem}")] if problem else []
    if not usable.clips:
        raise UserError(f"{path} has no clip with a value in every column. The first: {problems[0].problem}.")
    _refuse_labels(usable, labels, path, task)

    lines = [
        f"{spec.name}: {kept.sum():,} features for {len(usable.clips):,} of {len(labels):,} clips, from {spec.file}"
    ]
    if masked := Counter(problem.problem for problem in problems if problem.id not in usable.clips):
        lines += [f"{cause}: {count:,} masked" for cause, count in masked.most_common(3)]
    if ignored:
        listed = ", ".join(ignored[:12]) + (f" and {len(ignored) - 12} more" if len(ignored) > 12 else "")
        lines.append(f"{spec.name}: not read as features: {listed}")
    if unused := len(file.clips) - len(clips):
        lines.append(f"{spec.name}: {unused:,} ids of {spec.file} are not in the corpus")
    return usable, lines, problems


def by_clip(steps: dict[str, np.ndarray], ids: list[str]) -> dict[str, np.ndarray]:
    """macOS and Linux compose the accents and vowel signs of a file's name differently."""
    composed = {unicodedata.normalize("NFC", id): values for id, values in steps.items()}
    return {id: composed[name] for id in ids if (name := unicodedata.normalize("NFC", id)) in composed}


def complete(steps: np.ndarray, columns: list[str]) -> tuple[np.ndarray, str | None]:
    """Drop the steps that have no value, and fill other gaps from the clip's own steps, never from another clip."""
    known = np.isfinite(steps)
    steps, known = steps[known.any(1)], known[known.any(1)]
    if not len(steps):
        raise AbsentError("no usable values")
    for column in np.flatnonzero(~known.all(0)):
        times = np.flatnonzero(known[:, column])
        if not len(times):
            raise AbsentError(f"no value in column {columns[column] if columns else column}")
        steps[:, column] = np.interp(np.arange(len(steps)), times, steps[times, column])
    return steps, None if known.all() else "missing values were interpolated from the clip's other steps"


def _refuse_labels(file: FeatureFile, labels: Mapping[str, str], path: Path, task: Task) -> None:
    """Stop at a column that is the label, or a part of it, under another title."""
    labelled = [id for id in file.clips if labels[id]]
    if not file.columns or len(labelled) < LEAST_CLIPS:
        return
    values = np.stack([file.clips[id][0] for id in labelled])
    steady = np.all([(file.clips[id] == file.clips[id][0]).all(0) for id in labelled], 0)
    reveals = {"classification": _fixed_by_class, "regression": _scaled_target, "multilabel": _marks_a_class}[task]
    leaked = steady & (values != values[0]).any(0) & reveals(values, [labels[id] for id in labelled])
    if leaked.any():
        raise UserError(
            f"{path}: the column '{file.columns[leaked.argmax()]}' is fixed by the label, so it would leak into the "
            "scores. Delete it, or list the features under `columns` in params.yaml."
        )


def _fixed_by_class(values: np.ndarray, labels: list[str]) -> np.ndarray:
    """Which columns equal the label, or vary only from class to class."""
    names, first, group = np.unique(labels, return_index=True, return_inverse=True)
    fixed: np.ndarray = (values == values[first][group]).all(0) & (len(labels) - len(names) >= LEAST_CLIPS)
    with contextlib.suppress(ValueError):  # the labels are not numbers
        fixed |= np.isclose(values, names.astype(float)[group, None], atol=1e-3).all(0)
    return fixed


def _scaled_target(values: np.ndarray, labels: list[str]) -> np.ndarray:
    """Which columns are a target, though rounded or on another scale."""
    centred = (array - array.mean(0) for array in (values.astype(float), np.array([*by_target(labels).values()]).T))
    columns, targets = (array / np.maximum(np.linalg.norm(array, axis=0), 1e-300) for array in centred)
    return np.asarray((np.abs(targets.T @ columns) > SAME_CORRELATION).any(0))


def _marks_a_class(values: np.ndarray, labels: list[str]) -> np.ndarray:
    """Which columns are above their least value in just the clips of one class, as its flag or intensity is."""
    classes = [split_classes(label) for label in labels]
    counts, marked = Counter(name for own in classes for name in own), values > values.min(0)
    shown = (np.array([name in own for own in classes]) for name, count in counts.items() if count >= LEAST_MARKED)
    return np.asarray(np.any([(marked == clips[:, None]).all(0) for clips in shown], 0))
