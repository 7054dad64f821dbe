"""A corpus's statistics and problems, as the index and the `prepare` stages found them."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from emofuse.corpus import audit, index
from emofuse.corpus.clips import Problem, Row
from emofuse.prepare.preparation import KINDS
from emofuse.prepare.transcripts import normalise, tokenise

Table = tuple[list[str], list[list[str]]]


class CorpusFacts:
    def __init__(self, features: Path) -> None:
        self.rows = index.read_rows(features / "index")
        self.summary: dict[str, Any] = index.read(features / "index" / "corpus.json")
        prepared = {modality: features / "prepared" / kind for modality, kind in KINDS.items()}
        self.facts = {modality: dict(index.read(folder / "facts.json")) for modality, folder in prepared.items()}
        self.notes = {modality: index.read(folder / "notes.json") for modality, folder in prepared.items()}
        self.texts = {source.id: source.text for source in index.read_sources(features / "index", "text")}
        self.texts |= {id: facts["machine_text"] for id, facts in self.facts["text"].items()}
        found = index.read(features / "index" / "problems.json") + [
            p for notes in self.notes.values() for p in notes["problems"]
        ]
        self.problems = [Problem(*problem) for problem in found]

    def remarks(self) -> list[str]:
        speakers, counts = len({row.speaker for row in self.rows} - {""}), self.notes["video"]["counts"]
        folds, groups = len(self.rows[0].roles) - 1, len({row.group for row in self.rows} - {""})
        lines = [
            f"{len(self.rows):,} {'synthetic ' * self.summary['synthetic']}clips"
            + f", {speakers:,} speakers" * bool(speakers)
            + "."
        ]
        lines.append(
            f"Cross-validated in {folds} folds, keeping {groups:,} groups of clips whole."
            if folds
            else "The corpus's own split is used."
        )
        if folds and not speakers and self.summary["modalities"] != ["text"]:
            lines.append("No speakers are given, so one person may be on both sides of a fold, which raises scores.")
        if self.summary["overlaps"]:
            lines.append(audit.describe(self.summary["overlaps"]))
        if counts["frames"]:
            lines.append(f"A face was found in {counts['faces'] / counts['frames']:.0%} of frames.")
        if self.facts["text"]:
            lines.append(f"{len(self.facts['text']):,} transcripts are machine-made.")
        return lines

    def tables(self) -> dict[str, Table]:
        """AVaTER's tables 1 to 4, by class and, where there is one, by split."""
        words = {id: tokenise(normalise(text), remove_stop_words=False) for id, text in self.texts.items()}
        tables = {"By class": self._table("class", lambda row: row.label, words)}
        if splits := [split for split in ("train", "dev", "test") if any(row.split == split for row in self.rows)]:
            tables["By split"] = self._table("split", lambda row: row.split, words)
            counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
            for row in self.rows:
                counts[row.label or "(none)"][row.split] += 1
            tables["Clips by class and split"] = (
                ["class", *splits],
                [[c, *(f"{counts[c][s]:,}" for s in splits)] for c in sorted(counts)],
            )
        return tables

    def _table(self, title: str, key: Callable[[Row], str], words: dict[str, list[str]]) -> Table:
        parts = defaultdict(list)
        for row in self.rows:
            parts[key(row) or "(none)"].append(row.id)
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
            cells |= {
                "words": f"{len(said):,}",
                "words a clip": f"{len(said) / len(ids):.1f}",
                "lexical diversity": f"{len(set(said)) / len(said):.3f}",
            }
        return cells


def _range(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(f"{round(value, 1):g}" for value in (low, high)))
