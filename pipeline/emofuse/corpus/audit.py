"""What in a corpus would make its scores mislead."""

from collections import Counter
from collections.abc import Hashable

from emofuse.corpus.clips import Clip, Problem, Source, canonical


def overlaps(clips: list[Clip], sources: dict[str, list[Source]]) -> tuple[dict[str, int], list[Problem]]:
    """Count the test clips whose media, text or speaker also stands in train. A given split is kept all the same."""
    values: dict[str, dict[str, Hashable]] = {
        "media": media_content(sources),
        "text": {clip.id: canonical(clip.text) for clip in clips},
        "speaker": {clip.id: clip.speaker for clip in clips},
    }
    counts, problems = {}, []
    for kind, value in values.items():
        trained = {value.get(clip.id) for clip in clips if clip.split == "train"} - {None, ""}
        repeats = [clip.id for clip in clips if clip.split == "test" and value.get(clip.id) in trained]
        if repeats:
            counts[kind] = len(repeats)
        if kind != "speaker":
            problems += [Problem(id, kind, f"the same {kind} stands in train") for id in repeats]
    return counts, problems


def media_content(sources: dict[str, list[Source]]) -> dict[str, Hashable]:
    return {s.id: (s.digest, s.start or 0, s.end) for modality in ("audio", "video") for s in sources[modality]}


def class_problems(clips: list[Clip]) -> list[Problem]:
    trained = Counter(clip.label for clip in clips if clip.split in ("", "train"))
    problems = []
    for clip in clips:
        if not clip.label:
            problems.append(Problem(clip.id, "label", "no label; predicted, but not trained on or scored"))
        elif not trained[clip.label]:
            problems.append(Problem(clip.id, "label", f"no training clip is '{clip.label}', so it can't be predicted"))
        elif trained[clip.label] == 1 and clip.split in ("", "train"):
            problems.append(Problem(clip.id, "label", f"the only '{clip.label}' clip; merge it with corpus.labels?"))
    return problems


def describe(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{count:,} share their {kind}" for kind, count in counts.items())
    return f"Overlap between train and test: of the test clips, {parts} with a training clip. The split is kept."
