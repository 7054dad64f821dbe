"""`emofuse matrix`: train on each of `corpora`, and test on each."""

from argparse import Namespace
from collections import defaultdict

from emofuse import settings
from emofuse.errors import UserError
from emofuse.experiments import ablation, matrix, overrides
from emofuse.experiments.scratch import parse_changes
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import tables
from emofuse.reporting.verdict import caution
from emofuse.settings.model import PLAIN


def run(arguments: Namespace) -> None:
    project, changes = Project.find(), parse_changes(arguments.changes)
    wanted = settings.load(project.params).changed(changes)
    if len(matrix.names(wanted)) < 2:
        raise UserError("A matrix needs two corpora or more. List them under `corpora` in params.yaml.")
    cells, synthetic = matrix.run(project, wanted), ablation.is_synthetic(project, wanted)
    labels = next(iter(cells.values())).model.labels
    tested = any(cell.test for cell in cells.values())
    params = [param for param in overrides.stated(wanted, changes) if not param.partition("=")[0].endswith(".use")]
    caption = [
        "The fusion model, trained on each row's corpus and tested on each column's.",
        *["Some of the data is synthetic."] * synthetic,
        *(_column(cells, name) for name in matrix.names(wanted)),
        tables.legend(labels, "the column's diagonal" * tested),
        tables.stating(params) + caution(_caveats(cells)),
    ]
    header, rows = matrix.grid(cells)
    plain = cells if wanted.adapt == "none" else matrix.run(project, wanted.with_plain()[PLAIN])
    rows += [] if plain is cells else matrix.grid(plain, ", not adapted")[1]
    records = [
        {"trained_on": trained, "tested_on": tested}
        | tables.record(cell.model, cell.test)
        | {"caveats": "; ".join(cell.caveats), "synthetic": synthetic}
        | {"not_adapted": plain[trained, tested].model.score}
        for (trained, tested), cell in cells.items()
    ]
    table = tables.Table(
        "matrix" + "-adapted" * (wanted.adapt != "none"), (header, rows), " ".join(caption), records, 2
    )
    say(f"\n{table.text()}\n")
    table.write(arguments.out, arguments.force)


def _column(cells: matrix.Matrix, name: str) -> str:
    own = cells[name, name].model.labels
    other = next(cell.model.labels for (trained, tested), cell in cells.items() if trained != tested == name)
    across = f" Models of other corpora are scored on {len(other.rows):,} of its clips." * (
        len(other.rows) != len(own.rows)
    )
    protocol = tables.protocol(own, settings.Settings(data=name), False)
    return f"For {name}, the diagonal is scored {protocol}{across}"


def _caveats(cells: matrix.Matrix) -> list[str]:
    """Each once, with the cells that it holds for, unless that is all of them."""
    places = defaultdict(list)
    for (trained, tested), cell in cells.items():
        for caveat in cell.caveats:
            places[caveat].append(f"{trained} to {tested}")
    return [caveat if len(own) == len(cells) else f"for {', '.join(own)}, {caveat}" for caveat, own in places.items()]
