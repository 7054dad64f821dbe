"""What the page's tables, charts and list of clips are all made from."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emofuse.corpus.clips import Problem
from emofuse.evaluation import subgroups
from emofuse.evaluation.scores import Labels
from emofuse.reporting import doubts, problem_lines
from emofuse.reporting.answers import Answers, errors
from emofuse.reporting.corpus_facts import NONE, CorpusFacts
from emofuse.reporting.verdict import Models
from emofuse.settings import Settings
from emofuse.settings.model import PLAIN

LEAST_SKILL = 0.05  # below it, a model is taken to know nothing


@dataclass
class Findings:
    """`present` says for each modality in use which clips have it. A position is a clip's place in the corpus."""

    models: Models
    facts: CorpusFacts
    settings: Settings
    present: dict[str, np.ndarray]

    @property
    def labels(self) -> Labels:
        return self.models["fusion"].labels

    @cached_property
    def detailed(self) -> Models:
        """The models that are shown clip by clip. Of those without adaptation, that is fusion alone."""
        names = (name for name in self.models if name == f"fusion{PLAIN}" or not name.endswith(PLAIN))
        return {name: self.models[name] for name in names if name != "majority"}

    @cached_property
    def answers(self) -> dict[str, Answers]:
        return {name: Answers.of(name, model, self.present) for name, model in self.detailed.items()}

    def skill(self, name: str) -> float:
        """The share of the majority answer's squared error that a model removes: its Brier skill score, or R²."""
        own, base = (float(np.square(errors(self.models[model])).sum()) for model in (name, "majority"))
        return 1 - own / base if base else 0

    @property
    def can_doubt(self) -> bool:
        return self.skill("fusion") > LEAST_SKILL

    @cached_property
    def attention(self) -> dict[str, np.ndarray]:
        """None of a network that learned little of what the linear models did: that would show its random start."""
        learned = self.skill("network") > max(LEAST_SKILL, self.skill("late") / 2)
        return self.models["network"].predictions.attention if learned else {}

    @cached_property
    def doubtful(self) -> list[int]:
        """Places among the scored clips. A model that knows nothing casts no doubt."""
        return doubts.ranked(self.models["fusion"], self.answers["fusion"].absent).tolist() if self.can_doubt else []

    @cached_property
    def positions(self) -> dict[str, int]:
        return {row.id: position for position, row in enumerate(self.facts.rows)}

    @cached_property
    def problems(self) -> dict[str, list[Problem]]:
        """Each kind, under the name of its group of clips. The commonest come first."""
        found = self.facts.problems
        if not self.settings.report.media:
            found = [own._replace(problem=problem_lines.without_files(own.problem)) for own in found]
        return {
            f"{kind[0].modality} problem: {problem_lines.without_files(kind[0].problem)}": kind
            for kind in problem_lines.kinds(found)
        }

    @cached_property
    def groups(self) -> dict[str, set[int]]:
        """The positions of each named group of clips, such as `gender: f`."""
        labels, groups = self.labels, defaultdict(set)
        for column, parts in subgroups.choose(labels, self.facts.columns, self.settings.report.by).items():
            for value, places in parts.items():
                groups[f"{column}: {value}"].update(labels.positions[places].tolist())
        for field in ("corpus", "split", "fold"):
            values = [getattr(row, field) for row in self.facts.rows]
            for position, value in enumerate(values if any(values) else ()):
                groups[f"{field}: {value or NONE}"].add(position)
        for kind, ids in self.facts.crossings.items():
            groups[f"shared with training: {kind}"].update(self.positions[id] for id in ids)
        for name, problems in self.problems.items():
            groups[name].update(self.positions[own.id] for own in problems if own.id in self.positions)
        return {name: members for name, members in groups.items() if members}
