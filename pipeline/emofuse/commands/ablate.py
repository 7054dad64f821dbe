"""`emofuse ablate WHAT`."""

import re
from argparse import Namespace
from collections import Counter
from pathlib import Path

from emofuse import settings
from emofuse.deliverables import deliver
from emofuse.experiments import ablation, overrides, ranking, variants
from emofuse.experiments.scratch import parse_changes
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting.verdict import caution
from emofuse.stages.ingest import is_demo
from emofuse.tabular import as_csv, as_latex, as_markdown, as_text, latex_text

MECHANISM = {"fusion", "attention"}  # params that only the network reads


def run(arguments: Namespace) -> None:
    project, changes = Project.find(), parse_changes(arguments.changes)
    base = settings.load(project.params).changed(changes)
    only = arguments.only.split(",") if arguments.only else None
    chosen = variants.expand(arguments.what, base, lambda: ablation.modalities(project, base), project.root, only)
    varied = [what.partition("=")[0] for what in arguments.what]
    compared = arguments.network or ("network" if MECHANISM & set(varied) else "fusion")
    rows, caveats = ablation.run(project, [variant.settings for variant in chosen], compared == "mnn")
    ranked = ranking.rank(chosen, rows, compared)

    synthetic, form = any(is_demo(project, variant.settings) for variant in chosen), ranked[0].model.labels.form
    caption = (
        f"The {compared} row{', on synthetic data' * synthetic}: {form.title}{' in percent' * form.proportion}, "
        "ranked on dev clips. Intervals count speakers or dialogues; p is a paired test against the base, with "
        "Holm's correction." + caution(caveats)
    )
    best = ranking.choose_in_each_fold(ranked)
    if best:
        choices = ", ".join(f"{name} in {count}" for name, count in Counter(best[1]).most_common())
        caption += (
            f" Choosing the best variant inside each fold scores {form.shown(best[0].score)} "
            f"(95% interval {form.span(*best[0].interval)}); it chose {choices}."
        )
    header, cells = ranking.shown(ranked)
    commands = [overrides.command(changes | one.variant.changes, one.variant.settings) for one in ranked]
    shared = {"model": compared, "best_chosen_in_folds": best and best[0].score, "caveats": "; ".join(caveats)}
    records = [
        one.record() | shared | {"command": line, "synthetic": synthetic}
        for one, line in zip(ranked, commands, strict=True)
    ]
    listed = "\n".join(commands)
    files = {
        "csv": as_csv(list(records[0]), [list(record.values()) for record in records]),
        "md": f"{caption}\n\n{as_markdown(header, cells)}\nTo run each row:\n\n~~~sh\n{listed}\n~~~\n",
        "tex": f"\\begin{{table}}\n\\centering\n{as_latex(header, cells)}"
        f"\\caption{{{latex_text(caption)}}}\n\\end{{table}}\n",
    }
    say(f"\n{caption}\n\n{as_text(header, cells)}\n\nTo run each row:\n{listed}\n")
    prefix = Path(arguments.out) / re.sub(r"[^\w-]+", "_", "-".join(varied))
    paths = deliver(str(prefix), {suffix: text.encode() for suffix, text in files.items()}, arguments.force)
    say(f"Wrote {paths[0]}, .md and .tex")
    if set(varied) <= MECHANISM and len(ranked) > 1 and len(ablation.modalities(project, base)) == 1:
        say("Only one modality is in use, so there is nothing to fuse, and every row is the same model.")
