"""`emofuse ablate WHAT`."""

from argparse import Namespace
from collections import Counter

from emofuse import settings
from emofuse.evaluation.scores import Evaluation
from emofuse.experiments import ablation, overrides, ranking, variants
from emofuse.experiments.scratch import parse_changes
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import tables
from emofuse.reporting.verdict import caution
from emofuse.tabular import as_text

MECHANISM = {"fusion", "attention"}  # params that only the network reads
SUBJECTS = {"fusion": "The fusion model", "network": "The network alone", "late": "Late fusion", "mnn": "The MNN"}


def run(arguments: Namespace) -> None:
    project, changes = Project.find(), parse_changes(arguments.changes)
    base = settings.load(project.params).changed(changes)
    only = arguments.only.split(",") if arguments.only else None
    chosen = variants.expand(arguments.what, base, lambda: ablation.modalities(project, base), project.root, only)
    varied = [what.partition("=")[0] for what in arguments.what]
    compared = arguments.network or ("network" if MECHANISM & set(varied) else "fusion")
    rows, caveats = ablation.run(project, [variant.settings for variant in chosen], compared == "mnn", base.metric)
    ranked = ranking.rank(chosen, rows, compared)

    synthetic = any(ablation.is_synthetic(project, variant.settings) for variant in chosen)
    labels = ranked[0].model.labels
    best = ranking.choose_in_each_fold(ranked)
    caption = [
        f"{SUBJECTS[compared]} {tables.protocol(labels, ranked[0].variant.settings, synthetic)}",
        "Rows are ranked on dev clips."
        + " The count of clips is the first row's." * (len({len(one.model.labels.rows) for one in ranked}) > 1),
        tables.legend(labels, "the row's base" * any(one.test for one in ranked)),
        *([_nested(*best)] if best else []),
        tables.stating(overrides.stated(base, changes)) + caution(caveats),
    ]
    commands = [overrides.command(changes | one.variant.changes, one.variant.settings) for one in ranked]
    shared = {"model": compared, "best_chosen_in_folds": best and best[0].score, "caveats": "; ".join(caveats)}
    records = [
        one.record() | shared | {"command": line, "synthetic": synthetic}
        for one, line in zip(ranked, commands, strict=True)
    ]
    listed = "\n".join(commands)
    appendix = f"\nTo run each row:\n\n~~~sh\n{listed}\n~~~\n"
    table = tables.Table("-".join(varied), ranking.table(ranked), " ".join(caption), records, appendix=appendix)
    say(f"\n{as_text(*ranking.printed(ranked))}\n\n{table.caption}\n\nTo run each row:\n{listed}\n")
    table.write(arguments.out, arguments.force)
    if set(varied) <= MECHANISM and len(ranked) > 1 and len(ablation.modalities(project, base)) == 1:
        say("Only one modality is in use, so there is nothing to fuse, and every row is the same model.")


def _nested(model: Evaluation, choices: list[str]) -> str:
    form, chosen = model.labels.form, ", ".join(f"{name} in {count}" for name, count in Counter(choices).most_common())
    return (
        f"Choosing the best variant inside each fold scores {form.shown(model.score)} "
        f"(95% interval {form.span(*model.interval)}); it chose {chosen}."
    )
