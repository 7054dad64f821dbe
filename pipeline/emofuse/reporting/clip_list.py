"""The data of the page's list of clips, which templates/clips.js reads."""

from typing import Any

import numpy as np

from emofuse.corpus.splits import DEV, in_order
from emofuse.reporting.answers import class_numbers, percents, rounded
from emofuse.reporting.clip_media import ClipMedia
from emofuse.reporting.findings import Findings
from emofuse.tasks import Regression

MOST_CLIPS = 50_000
LIKELIEST = 6  # classes whose probability is shown for a clip
Clip = dict[str, Any]


def data(findings: Findings, media: ClipMedia | None) -> dict[str, Any]:
    """A clip lacks the keys that would be empty. Its `groups` and `problems` are places in the lists of those names."""
    labels = findings.labels
    clips = _described(findings)
    _add_answers(clips, findings)
    for number, members in enumerate(findings.groups.values()):
        for position in members:
            clips[position].setdefault("groups", []).append(number)
    messages: dict[str, int] = {}
    for problem in (own for kind in findings.problems.values() for own in kind if own.id in findings.positions):
        number = messages.setdefault(f"{problem.modality}: {problem.problem}", len(messages))
        clips[findings.positions[problem.id]].setdefault("problems", []).append(number)
    held = [clips[position] for position in _order(clips, findings)[:MOST_CLIPS]]
    if media:
        held = [clip | media.describe(clip["id"]) for clip in held]
    return {
        "task": labels.task.name,
        "outputs": labels.task.outputs,
        "models": list(findings.detailed),
        "speakers": in_order(row.speaker for row in labels.all_rows if row.speaker),
        "groups": list(findings.groups),
        "problems": list(messages),
        "pairs": list(findings.attention),
        "folder": media and media.link,
        "total": len(clips),
        "clips": held,
    }


def _described(findings: Findings) -> list[Clip]:
    labels = findings.labels
    numeric = isinstance(labels.task, Regression)
    targets = rounded(labels, labels.all_targets).tolist() if numeric else class_numbers(labels.all_targets)
    clips: list[Clip] = [{"id": row.id} for row in labels.all_rows]
    for clip, row, target in zip(clips, labels.all_rows, targets, strict=True):
        clip |= {"speaker": row.speaker} if row.speaker else {}
        clip |= {"label": target} if row.label else {}
        clip |= {"dev": True} if DEV in row.roles else {}
    for modality, present in findings.present.items():
        for position in np.flatnonzero(~present).tolist():
            clips[position].setdefault("absent", []).append(modality)
    return clips


def _add_answers(clips: list[Clip], findings: Findings) -> None:
    """Each model's is [answer, details, wrong], or null where the clip has nothing that the model reads."""
    labels, fusion = findings.labels, findings.models["fusion"]
    scored = [clips[position] for position in labels.positions.tolist()]
    for own in findings.answers.values():
        answers = zip(own.given, own.details, own.wrong.astype(int).tolist(), strict=True)
        for clip, answer, absent in zip(scored, answers, own.absent.tolist(), strict=True):
            clip.setdefault("answers", []).append(None if absent else answer)
    for rank, place in enumerate(findings.doubtful, 1):
        scored[place]["doubt"] = rank
    if isinstance(labels.task, Regression):
        extra = {"margins": rounded(labels, fusion.rules).tolist()}
    else:
        likeliest = np.argsort(-fusion.values, 1, kind="stable")[:, :LIKELIEST]
        extra = {"likeliest": likeliest.tolist(), "percents": percents(np.take_along_axis(fusion.values, likeliest, 1))}
    if pairs := findings.attention:
        extra["attention"] = percents(np.stack(list(pairs.values()), 1)[labels.positions])
    for key, values in extra.items():
        for clip, value in zip(scored, values, strict=True):
            clip[key] = value


def _order(clips: list[Clip], findings: Findings) -> list[int]:
    """Fusion's errors from the worst down, then clips with a problem, then the other scored clips, then the rest."""
    scored, fusion = findings.labels.positions, findings.answers["fusion"]
    tiers = np.array([1 if "problems" in clip else 2 if "answers" in clip else 3 for clip in clips])
    wrong, severity = scored[fusion.wrong], np.zeros(len(clips))
    tiers[wrong], severity[wrong] = 0, fusion.severity[fusion.wrong]
    return np.lexsort((-severity, tiers)).tolist()
