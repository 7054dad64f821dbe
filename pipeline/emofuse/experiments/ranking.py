"""An ablation's table."""

import shlex
from typing import Any

from emofuse.experiments.variants import Changes, Variant, written
from emofuse.reporting import statistics
from emofuse.reporting.evaluation import Difference, Evaluation
from emofuse.tabular import percent

OPEN_SECTIONS = ("extractors.", "corpus.columns.", "corpus.labels.")  # DVC adds a new key only after ++


def command(changes: Changes) -> str:
    options = (
        f"-S {shlex.quote(('++' if name.startswith(OPEN_SECTIONS) else '') + f'{name}={written(value)}')}"
        for name, value in changes.items()
    )
    return " ".join(["dvc exp run --temp", *options])


def rank(variants: list[Variant], evaluations: list[Evaluation], shared: Changes) -> list[dict[str, Any]]:
    """Rows in order of dev score. One that was scored on other test rows than its base gets no test."""
    bases = [next(n for n, other in enumerate(variants) if other.settings == variant.base) for variant in variants]
    scored = [[(row.id, row.label, row.group) for row in evaluation.truth.rows] for evaluation in evaluations]
    tests = {
        number: Difference.between(evaluations[number].tallies, evaluations[base].tallies)
        for number, base in enumerate(bases)
        if number != base
        and scored[number] == scored[base]
        and evaluations[number].truth.classes == evaluations[base].truth.classes
    }
    corrected = dict(zip(tests, statistics.holm([test.p for test in tests.values()]), strict=True))
    rows: list[dict[str, Any]] = []
    for number, (variant, evaluation) in enumerate(zip(variants, evaluations, strict=True)):
        test = tests.get(number)
        against = {
            "gain": test and test.gain,
            "gain_low": test and test.low,
            "gain_high": test and test.high,
            "p": corrected.get(number),
        }
        identity = {"setting": variant.name, "base": variants[bases[number]].name, "clips": len(scored[number])}
        rows.append(identity | evaluation.details | against | {"command": command(shared | variant.changes)})
    return sorted(rows, key=lambda row: -row["dev_weighted_f1"])


def shown(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    cells = []
    for row in rows:
        seeds = percent(row["seed_mean"]) + (
            f" ± {percent(row['seed_spread'])}" if row["seed_spread"] is not None else ""
        )
        if row["p"] is None:
            test = ["base" if row["base"] == row["setting"] else "other rows", "", ""]
        else:
            test = Difference(row["gain"], row["gain_low"], row["gain_high"], row["p"]).cells(row["p"])
        cells.append(
            [
                row["setting"],
                percent(row["dev_weighted_f1"]),
                percent(row["weighted_f1"]),
                f"{percent(row['low'])} to {percent(row['high'])}",
                seeds,
                *test,
            ]
        )
    return ["setting", "dev", "test", "95% interval", "by seed", "gain", "its interval", "p"], cells
