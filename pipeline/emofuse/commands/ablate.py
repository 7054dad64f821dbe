"""`emofuse ablate WHAT`."""

import re
from argparse import Namespace
from pathlib import Path

from emofuse import settings
from emofuse.experiments import ablation, ranking, variants
from emofuse.experiments.scratch import parse_changes
from emofuse.files import write_text
from emofuse.progress import say
from emofuse.project import Project
from emofuse.stages.ingest import is_demo
from emofuse.tabular import as_csv, as_latex, as_markdown, as_text

ALONE = "-S network.probes=false -S training.epochs=40 -S training.learning_rate=0.002"


def run(arguments: Namespace) -> None:
    project, changes = Project.find(), parse_changes(arguments.changes)
    base = settings.load(project.params).changed(changes)
    arguments.network = arguments.network or "fusion"
    only = arguments.only.split(",") if arguments.only else None
    chosen = variants.expand(arguments.what, base, lambda: ablation.modalities(project, base), project.root, only)
    evaluations = ablation.run(project, [variant.settings for variant in chosen], arguments.network)
    rows = ranking.rank(chosen, evaluations, changes)

    synthetic = any(is_demo(project, variant.settings) for variant in chosen)
    caption = (
        f"{arguments.network} model{', synthetic data' * synthetic}: weighted F1 in percent, ranked on dev rows. "
        "Intervals resample speakers or dialogues; p is a paired test against the base, with Holm's correction."
    )
    header, cells = ranking.shown(rows)
    stem = Path(arguments.out) / re.sub(r"[^\w-]+", "_", "-".join(what.partition("=")[0] for what in arguments.what))
    write_text(stem.with_suffix(".csv"), as_csv([*rows[0], "synthetic"], [[*row.values(), synthetic] for row in rows]))
    commands = "\n".join(row["command"] for row in rows)
    write_text(
        stem.with_suffix(".md"),
        f"{caption}\n\n{as_markdown(header, cells)}\nTo run each row:\n\n~~~sh\n{commands}\n~~~\n",
    )
    write_text(
        stem.with_suffix(".tex"),
        f"\\begin{{table}}\n\\centering\n{as_latex(header, cells)}\\caption{{{caption}}}\n\\end{{table}}\n",
    )
    say(f"\n{caption}\n\n{as_text(header, cells)}\n\nTo run each row:\n{commands}\n\nWrote {stem}.csv, .md and .tex")
    if base.network.probes and len(rows) > 1 and len({evaluation.answers.tobytes() for evaluation in evaluations}) == 1:
        say(f"\nEvery row gave the same answers: here the probes decide. To compare the networks alone, add\n{ALONE}")
