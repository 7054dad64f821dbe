"""`emofuse diff BASE`: the workspace's metrics and params against a revision's, for a CI job's summary."""

import json
from argparse import Namespace
from typing import Any

from ruamel.yaml import YAML

from emofuse.corpus import index
from emofuse.errors import UserError
from emofuse.experiments.revisions import commit_of, committed
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import identity
from emofuse.settings import load
from emofuse.tabular import as_markdown
from emofuse.tasks import TASKS
from emofuse.tasks.metrics import METRICS


def run(arguments: Namespace) -> None:
    project, base = Project.find(), arguments.base
    after = index.read(project.reports / "metrics.json")
    commit = commit_of(project, base)
    before = json.loads(committed(project, commit, "reports/metrics.json") or "{}")
    synthetic = any(scores.get("synthetic") for scores in (*before.values(), *after.values()))
    changes = _incomparable(project, commit, before, after)
    if changes:
        say(f"**The two runs are not comparable: their {' and '.join(changes)} differ.**\n")

    settings = load(project.params)
    metric = TASKS[settings.task].default_metric if settings.metric == "auto" else settings.metric
    rows, worse, form = [], [], METRICS[metric]
    beside = [name for name in ("uar",) if name != metric and name in after["fusion"]]
    for model in after | before:
        old, new = (side.get(model, {}).get(metric) for side in (before, after))
        change = None if old is None or new is None else round(new - old, 6)
        if change is not None and form.sign * change < -arguments.margin and model != "majority":
            worse.append(model)
        shown = "" if changes else form.shown(change, signed=True)
        rows.append([model, form.shown(old), form.shown(new), shown, "regression" * (model in worse)])
        for name in beside:
            rows[-1].append(
                " to ".join(METRICS[name].shown(side.get(model, {}).get(name)) or "none" for side in (before, after))
            )
    table = as_markdown(["model", base, "now", "change", "", *(METRICS[name].title for name in beside)], rows)
    say(f"### {form.heading}{' on synthetic data' * synthetic}\n\n{table}")
    if not before:
        say("The base has no metrics, so there is nothing to compare with.\n")
    elif before["fusion"]["clips"] != after["fusion"]["clips"]:
        say(f"The base scored {before['fusion']['clips']:,} clips and this run {after['fusion']['clips']:,}.\n")

    texts = (committed(project, commit, "params.yaml"), project.params.read_text("utf-8"))
    old_params, new_params = (_flatten(YAML(typ="safe").load(text) or {}) for text in texts)
    changed = [
        [name, old_params.get(name, ""), new_params.get(name, "")]
        for name in new_params | old_params
        if old_params.get(name) != new_params.get(name)
    ]
    say(
        "### Params\n\n"
        + (
            "The base has none."
            if not old_params
            else as_markdown(["param", base, "now"], changed, left=3)
            if changed
            else "No change."
        )
    )
    if worse:
        raise UserError(f"The {form.title} got worse by more than {arguments.margin} for: {', '.join(worse)}.")


def _incomparable(project: Project, commit: str, before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """What differs between the corpora that the two runs were scored on."""
    if not before:
        return []
    if any(before["fusion"].get(key) != after["fusion"].get(key) for key in ("clips", "synthetic")):
        return ["clips"]
    if before["fusion"].get("adapted") != after["fusion"].get("adapted"):
        return ["protocols (`adapt`)"]
    if not (digests := committed(project, commit, "reports/test_set.json")):
        say("The base has no reports/test_set.json, so it may have been scored on other clips or labels.\n")
        return []
    return identity.differences(json.loads(digests), index.read(project.reports / "test_set.json"))


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in values.items():
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": str(value)}
    return flat
