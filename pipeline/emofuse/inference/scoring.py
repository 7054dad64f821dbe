"""Scoring a saved model on a labelled corpus, with the pipeline's own stages and evaluation."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from emofuse.corpus import index
from emofuse.corpus.dialogues import dialogues
from emofuse.errors import UserError
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.inference import extraction, overlap
from emofuse.inference.saved import SavedModel, answers
from emofuse.models.data import Dialogues, FeatureSource, by_speaker
from emofuse.models.estimator import Estimator
from emofuse.project import Project
from emofuse.reporting import unshared
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.reporting.verdict import ORDER
from emofuse.settings import MODALITIES, Modality, Settings
from emofuse.settings.model import NO_SPEAKERS, PLAIN
from emofuse.stages import ingest, prepare, split
from emofuse.tasks import Regression
from emofuse.training.predictions import Predictions


@dataclass
class Scores:
    """The model's own row is the first. `checked` says whether the clips were compared with the training clips."""

    models: dict[str, Evaluation]
    facts: CorpusFacts
    caveats: list[str]
    checked: bool


def run(aside: Project, settings: Settings, saved: SavedModel) -> Scores:
    """`aside` is an empty workspace."""
    if settings.adapt == "speaker":
        saved.require_speaker_adaptation()
    ingest.write_index(aside, settings, lambda modalities: None, test_only=True)
    given = [row.label for row in index.read_rows(aside.index) if row.label]
    if not given:
        raise UserError("No clip of the corpus has a label to score. `emofuse predict` takes unlabelled clips.")
    task = unshared.scored_task(saved.estimator.task, given)
    task.metric(settings.metric)
    for modality in MODALITIES:
        prepare.run(aside, settings, modality)
    split.write_folds(aside, settings, test_only=True)
    facts = CorpusFacts(aside.features)
    sources, problems = extraction.features(aside, settings, saved, facts.rows)
    facts.problems += problems
    present = [modality for modality in saved.modalities if sources.keys() & settings.names(modality)]
    if not present:
        raise UserError(f"No clip of the corpus holds anything that this model reads ({', '.join(saved.modalities)}).")

    labels = Labels(facts.rows, task, settings.metric)
    models = {
        row + suffix: evaluation
        for suffix, own in settings.with_plain().items()
        for row, evaluation in _models(
            saved.plain if own.adapt == "none" else saved, sources, labels, present, own
        ).items()
    }
    models.pop(f"majority{PLAIN}", None)
    models = {saved.name: models[saved.name]} | {row: models[row] for row in ORDER if row in models}
    repeats = overlap.with_training(saved.root / "features", aside.features)
    caveats = [*settings.caveats, *(repeats or []), *facts.caveats, *labels.caveats]
    if absent := [modality for modality in saved.modalities if modality not in present]:
        caveats.append(f"the model was trained with {' and '.join(absent)}, and is scored without")
    return Scores(models, facts, caveats, repeats is not None)


def _models(
    saved: SavedModel, sources: dict[str, FeatureSource], labels: Labels, present: list[Modality], settings: Settings
) -> dict[str, Evaluation]:
    own, rows, name = saved.estimator, labels.all_rows, saved.name
    turns = Dialogues(dialogues(rows), [row.speaker for row in rows])
    scored = [own.task.outputs.index(output) for output in labels.trained.outputs]

    names = [row.named_speaker for row in rows]
    speakers = by_speaker(names, range(len(rows)), settings.others) if settings.adapt == "speaker" else []
    if settings.adapt == "speaker" and not speakers:
        raise UserError(NO_SPEAKERS)
    answer = partial(answers, sources=sources, dialogues=turns, centre=settings.adapt == "corpus", speakers=speakers)

    def evaluation(values: np.ndarray, rule: np.ndarray, adapt: str = settings.adapt) -> Evaluation:
        predictions = Predictions.untrained(values[..., scored], rule[scored])
        predictions.notes |= {} if adapt == "none" else {"adapt": adapt}
        return Evaluation(labels, predictions)

    predicted, _ = answer(own, modalities=present)
    models = {part: evaluation(predicted[part], own.rules[part]) for part in saved.parts if name == "fusion"}
    others: dict[str, tuple[Estimator, list[Modality]]] = {
        modality: (saved.singles[modality], [modality]) for modality in present
    }
    for row, path in (("mnn", "mnn/mnn"), ("bimodal", "unimodal/bimodal")):
        if name == "fusion" and (sibling := saved.sibling(path)):
            others[row] = sibling, present
    for row, (estimator, modalities) in others.items():
        models[row] = evaluation(answer(estimator, modalities=modalities)[0]["fusion"], estimator.rules["fusion"])
    # With no modality, late fusion answers what the training labels make likeliest.
    baseline = np.array(own.task.means) if isinstance(own.task, Regression) else own.task.activate(own.late.biases[0])
    models["majority"] = evaluation(np.tile(baseline, (1, len(rows), 1)), own.task.plain_rule(), "none")
    return models | {name: evaluation(predicted["fusion"], own.rules["fusion"])}
