"""What in a corpus's labels and lengths is likely to be a mistake."""

from collections import Counter

from emofuse.corpus.clips import Clip, Problem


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
