"""`emofuse evaluate`: the saved model's scores on another labelled corpus."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from emofuse.errors import UserError, suggest
from emofuse.evaluation import subgroups
from emofuse.experiments import overrides
from emofuse.experiments.scratch import parse_changes, scratch
from emofuse.inference import scoring
from emofuse.inference.restore import settings_of
from emofuse.inference.saved import SavedModel
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import outputs, subgroup_tables, tables, unshared
from emofuse.settings import MODALITIES, Settings, load
from emofuse.tabular import as_text

# The saved model decides the others.
PARAMS = ("data", "layout", "corpus", "metric", "adapt", "reference_clips", "report", *MODALITIES)


def run(arguments: Namespace) -> None:
    project, changes = Project.find(), parse_changes(arguments.changes)
    saved = SavedModel(Path(arguments.model or project.models))
    settings = _settings(project, saved, changes, arguments.transcribe)
    with scratch(project) as aside:
        scores = scoring.run(aside, settings, saved)
    model, facts = next(iter(scores.models.values())), scores.facts
    labels, corpus, synthetic = model.labels, Path(settings.data).name, facts.summary["synthetic"]

    split = "its test split" if all(row.split == "test" for row in labels.rows) else "all that have a label"
    caveats = scores.caveats + ["the model was trained on synthetic data"] * saved.synthetic
    table = tables.of_models(
        f"evaluate-{corpus}",
        scores.models,
        f"The saved model {tables.protocol(labels, settings, synthetic, split)}",
        tables.stating(overrides.stated(settings, changes, PARAMS), "as the model was trained"),
        caveats + unshared.clauses(model),
        synthetic or saved.synthetic,
    )
    lines = ["", table.text(), "", *unshared.account(model, saved.estimator.task), ""]
    if parts := subgroups.score(model, facts.columns, settings.report.by):
        lines += [as_text(*subgroup_tables.table(parts, labels.form), left=2), ""]
    lines += facts.closing_lines()
    if not scores.checked:
        lines.append("The model's training clips are not at hand, so it is unknown whether this corpus repeats any.")
    say("\n".join(lines))
    if arguments.out:
        table.write(arguments.out, arguments.force)
    if arguments.json:
        say(json.dumps(outputs.metrics(scores.models, synthetic or saved.synthetic), ensure_ascii=False))


def _settings(project: Project, saved: SavedModel, changes: dict[str, Any], transcribe: bool) -> Settings:
    """How to read a corpus comes from params.yaml only for the corpus that it names. The rest is the model's."""
    params = load(project.params) if project.params.exists() else Settings()
    trained, task = settings_of(saved.records, transcribe), saved.estimator.task.name
    if "data" not in changes and (params.corpora or not project.params.exists()):
        raise UserError("Name the corpus to score: -S data=FOLDER -S layout=NAME.")
    folder, each = project.resolve(str(changes.get("data", params.data))), params.each_corpus().values()
    own = next((alone for alone in each if project.resolve(alone.data) == folder), None)
    if (params.corpus.labels and own is not params) or (params.corpus.columns and not own):
        say("`corpus` in params.yaml describes the training data, so its labels and columns are not applied here.")
    kept = {
        "data",
        "layout",
        "adapt",
        "reference_clips",
        *["metric"] * (params.task == task),
        *(["corpus", "report"] if own else []),
    }
    trained = trained.changed((own or params).model_dump(include=kept) | {"task": task})
    wanted = trained.changed(changes)
    for name, value in changes.items():
        is_file = name.startswith("extractors.") and name.endswith(".file")
        if name.partition(".")[0] not in PARAMS and not is_file and trained.changed({name: value}) != trained:
            raise UserError(f"The saved model decides {name}. To try another value, train again, or use `ablate`.")
    for modality in MODALITIES:
        for name in set(wanted.names(modality)) - set(trained.names(modality)):
            raise UserError(f"The model has no {modality} extractor '{name}'. {suggest(name, trained.names(modality))}")
    return wanted
