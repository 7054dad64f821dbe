"""`emofuse table [REV]`: one run's scores, as a table for a paper."""

from argparse import Namespace

from emofuse.experiments import overrides
from emofuse.experiments.runs import Run
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import tables


def run(arguments: Namespace) -> None:
    scored = Run(Project.find(), arguments.revision)
    labels = scored.labels()
    table = tables.of_models(
        "scores" if scored.name == "workspace" else f"scores-{scored.name}",
        {model: scored.evaluation(model, labels) for model in scored.models},
        f"Scores {tables.protocol(labels, scored.settings, scored.synthetic)}",
        tables.stating(overrides.stated(scored.settings)),
        scored.caveats,
        scored.synthetic,
    )
    say(table.text())
    table.write(arguments.out, arguments.force)
