"""Training on each corpus and testing on each."""

from dataclasses import dataclass

from emofuse.corpus.splits import TEST, UNUSED
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.evaluation.statistics import Test
from emofuse.experiments import ablation
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import tables, unshared
from emofuse.settings import Settings
from emofuse.tabular import Marked
from emofuse.tasks.metrics import METRICS


@dataclass
class Cell:
    """`test` is against the model that was trained on the tested corpus, where both scored the same clips."""

    model: Evaluation
    caveats: list[str]
    test: Test | None = None


Matrix = dict[tuple[str, str], Cell]  # by the names of the training corpus and of the tested one


def names(settings: Settings) -> list[str]:
    """The corpora that are not switched off."""
    return [name for name, corpus in settings.corpora.items() if corpus.use != "none"]


def run(project: Project, settings: Settings) -> Matrix:
    """Each corpus is run alone, and then as the one that trains a model for all the others."""
    corpora, cells = names(settings), {}

    def scored(uses: dict[str, str]) -> tuple[Evaluation, list[str]]:
        variant = settings.changed({f"corpora.{name}.use": use for name, use in uses.items()})
        (rows,), caveats = ablation.run(project, [variant], mnn=False)
        return rows["fusion"], caveats

    for trained in corpora:
        say(f"Training on {trained}")
        alone = Cell(*scored(dict.fromkeys(corpora, "none") | {trained: "both"}))
        across, caveats = scored(dict.fromkeys(corpora, "test") | {trained: "train"})
        for tested in corpora:
            model = alone.model if tested == trained else _on(tested, across)
            found = (alone.caveats if tested == trained else caveats) + model.labels.caveats + unshared.clauses(model)
            cells[trained, tested] = Cell(model, list(dict.fromkeys(found)))
    _test_against_diagonal(cells)
    return cells


def _on(corpus: str, model: Evaluation) -> Evaluation:
    labels = model.labels
    rows = [
        row if row.corpus == corpus else row._replace(roles=row.roles.replace(TEST, UNUSED)) for row in labels.all_rows
    ]
    return Evaluation(Labels(rows, labels.trained, labels.metric), model.predictions)


def _test_against_diagonal(cells: Matrix) -> None:
    gains = {}
    for (trained, tested), cell in cells.items():
        own, base = cell.model, cells[tested, tested].model
        same = [[(row.id, row.label, row.group) for row in model.labels.rows] for model in (own, base)]
        if trained != tested and same[0] == same[1]:
            gains[trained, tested] = own.gain_over(base)
    for key, test in zip(gains, base.labels.tests(list(gains.values())), strict=True):
        cells[key].test = test


def grid(cells: Matrix, suffix: str = "") -> tables.Grid:
    """A block of rows for the chosen metric, and one for UAR. `suffix` follows the name of each."""
    corpora, first = list(dict.fromkeys(trained for trained, _ in cells)), next(iter(cells.values())).model
    chosen, rows = first.labels.metric, []
    for metric in dict.fromkeys([chosen, *first.summary.keys() & {"uar"}]):
        form = METRICS[metric]
        for trained in corpora:
            row: list[object] = [(tables.capitalised(form.title) + suffix) * (trained == corpora[0]), trained]
            for tested in corpora:
                cell = cells[trained, tested]
                labels = Labels(cell.model.labels.all_rows, cell.model.labels.trained, metric)
                model, rivals = Evaluation(labels, cell.model.predictions), [cells[n, tested].model for n in corpora]
                best = tables.is_best(model.score, [rival.summary[metric] for rival in rivals], form)
                row += [Marked(form.shown(model.score), best, tables.stars(cell.test) * (metric == chosen))]
                row += [form.span(*model.interval)]
            rows.append(row)
    return ["Metric", "Trained on", *(title for name in corpora for title in (f"On {name}", "95% interval"))], rows
