"""A corpus's statistics and problems, as the index and the `prepare` stages found them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median, pstdev
from typing import Any

from emofuse.corpus import counts, crossings, index, splits
from emofuse.corpus.clips import Problem, Row
from emofuse.corpus.folder import some
from emofuse.corpus.targets import by_target, classes_of
from emofuse.prepare.preparation import KINDS
from emofuse.prepare.transcripts import normalise, tokenise
from emofuse.reporting.problem_lines import by_kind
from emofuse.settings.model import Task
from emofuse.tabular import printable

Table = tuple[list[str], list[list[str]]]
NONE, WITHOUT_CLASS = "(none)", "(no class)"  # in tables: no label or split, and a label that names no class
SCHEMES = {
    "given split": "The corpus's own split is used.",
    "given folds": "Cross-validated in the corpus's own {folds} folds.",
    "speakers": "Cross-validated in {folds} folds, leaving one speaker out of each.",
    "dealt": "Cross-validated in {folds} folds, keeping {groups:,} groups of clips whole.",
}


class CorpusFacts:
    """`caveats` are clauses for the score's own line. `repeated` are the ids of the test clips whose text or media
    stands among the training clips of their fold. `columns` are the corpus's other columns, in the order of `rows`."""

    def __init__(self, features: Path) -> None:
        self.rows = index.read_rows(features / "folds")
        self.summary: dict[str, Any] = index.read(features / "index" / "corpus.json")
        self.task: Task = self.summary["task"]
        self.columns: dict[str, list[str]] = index.read(features / "index" / "columns.json")
        prepared = {modality: features / "prepared" / kind for modality, kind in KINDS.items()}
        self.facts = {modality: dict(index.read(folder / "facts.json")) for modality, folder in prepared.items()}
        self.notes = {modality: index.read(folder / "notes.json") for modality, folder in prepared.items()}
        self.texts = {source.id: source.text for source in index.read_sources(features / "index", "text")}
        self.texts |= {id: facts["machine_text"] for id, facts in self.facts["text"].items()}
        folds = index.read(features / "folds" / "notes.json")
        self.scheme: splits.Scheme = folds["scheme"]
        self.crossings: crossings.Crossings = folds["crossings"]
        self.caveats = crossings.caveats(self.rows, self.crossings) + self.summary["caveats"]
        self.repeated = {id for kind in crossings.REPEATS for id in self.crossings.get(kind, ())}
        found = index.read(features / "index" / "problems.json")
        found += [problem for notes in (*self.notes.values(), folds) for problem in notes["problems"]]
        self.problems = [Problem(*problem) for problem in found]

    def closing_lines(self) -> list[str]:
        """What was read as what, what was not read, and a line for each kind of problem."""
        lines = [f"Read {printable(what)}." for what in self.summary["read"]]
        if self.columns:
            lines.append(f"Kept for subgroups: {printable(some(map(repr, self.columns), 20))}.")
        lines += [f"Not read: {printable(what)}." for what in self.summary["unread"]]
        lines += map(printable, self.summary["remarks"])
        if self.problems:
            lines += [f"Problems ({len(self.problems):,}):", *(f"  {line}" for line in by_kind(self.problems))]
        return lines

    def remarks(self) -> list[str]:
        speakers = len({row.named_speaker for row in self.rows} - {""})
        folds, groups = len(self.rows[0].roles) - 1, len({row.group for row in self.rows} - {""})
        lines = [
            f"{len(self.rows):,} {'synthetic ' * self.summary['synthetic']}clips"
            + f", {speakers:,} speakers" * bool(speakers)
            + ".",
        ]
        if self.scheme != "given split" or not self.rows[0].corpus:  # otherwise the closing lines say what is scored
            lines.append(SCHEMES[self.scheme].format(folds=folds, groups=groups))
        if not speakers:
            lines.append("No speakers are given, so one person may be on both sides of a fold, which raises scores.")
        if self.crossings:
            lines.append(crossings.describe(self.crossings))
        clauses = [clause for notes in self.notes.values() for clause in counts.describe(notes["counts"])]
        lines += [f"{clause.capitalize()}." for clause in clauses]
        if self.facts["text"]:
            lines.append(f"{len(self.facts['text']):,} transcripts are machine-made.")
        return lines

    def tables(self) -> dict[str, Table]:
        """AVaTER's tables 1 to 4, by class (or a summary of each target) and, where there is one, by split."""
        texts = {id: normalise(text) for id, text in self.texts.items()}
        words = {id: tokenise(text, remove_stop_words=False) for id, text in texts.items() if text}
        sides = [split for split in ("train", "dev", "test") if any(row.split == split for row in self.rows)]
        sides = sides if self.scheme == "given split" else []
        if self.task == "regression":
            tables = {"By target": self._targets(sides)}
        else:
            tables = {"By class": self._table("class", self._classes, words)}
        if self.rows[0].corpus:
            tables["By corpus"] = self._table("corpus", lambda row: [row.corpus], words)
        if sides or self.task == "regression":
            tables["By split"] = self._table("split", lambda row: [row.split or NONE], words)
        for field, parts in (("split", sides), ("corpus", sorted({row.corpus for row in self.rows} - {""}))):
            if parts and self.task != "regression":
                clips = Counter((name, getattr(row, field)) for row in self.rows for name in self._classes(row))
                tables[f"Clips by class and {field}"] = (
                    ["class", *parts],
                    [[c, *(f"{clips[c, p]:,}" for p in parts)] for c in sorted({label for label, _ in clips})],
                )
        return tables

    def _classes(self, row: Row) -> list[str]:
        return classes_of(row.label, self.task) or [WITHOUT_CLASS if row.label else NONE]

    def _targets(self, sides: list[str]) -> Table:
        lines = [
            [name, side or "all", f"{len(values):,}", *(f"{f(values):.4g}" for f in (min, median, max, fmean, pstdev))]
            for side in ("", *sides)
            for name, values in by_target(row.label for row in self.rows if side in ("", row.split)).items()
        ]
        return ["target", "split", "clips", "least", "median", "most", "mean", "standard deviation"], lines

    def _table(self, title: str, keys: Callable[[Row], list[str]], words: dict[str, list[str]]) -> Table:
        parts = defaultdict(list)
        for row in self.rows:
            for key in keys(row):
                parts[key].append(row.id)
        described = {name: self._describe(ids, words) for name, ids in sorted(parts.items())}
        columns = list(dict.fromkeys(column for cells in described.values() for column in cells))
        return [title, *columns], [
            [name, *(cells.get(column, "") for column in columns)] for name, cells in described.items()
        ]

    def _describe(self, ids: list[str], words: dict[str, list[str]]) -> dict[str, str]:
        cells = {"clips": f"{len(ids):,}"}
        pictures = [self.facts["video"][id] for id in ids if id in self.facts["video"]]
        media = [facts for id in ids if (facts := self.facts["audio"].get(id) or self.facts["video"].get(id))]
        if seconds := [facts["seconds"] for facts in media]:
            cells |= {
                "seconds": _range(min(seconds), max(seconds)),
                "mean s": f"{fmean(seconds):.1f}",
                "total s": f"{sum(seconds):,.0f}",
            }
        if pictures:
            rates, sizes = (
                [p["fps"] for p in pictures],
                sorted((p["width"] * p["height"], f"{p['width']}x{p['height']}") for p in pictures),
            )
            cells |= {
                "frame rate": _range(min(rates), max(rates)),
                "resolution": " to ".join(dict.fromkeys((sizes[0][1], sizes[-1][1]))),
            }
        if said := [word for id in ids for word in words.get(id, ())]:
            transcripts = sum(id in words for id in ids)
            cells |= {
                "transcripts": f"{transcripts:,}",
                "words": f"{len(said):,}",
                "words a clip": f"{len(said) / transcripts:.1f}",
                "lexical diversity": f"{len(set(said)) / len(said):.3f}",
            }
        return cells


def _range(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(f"{round(value, 1):g}" for value in (low, high)))
