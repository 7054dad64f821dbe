"""What in a corpus's labels and lengths is likely to be a mistake."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from emofuse import limits
from emofuse.corpus.clips import Clip, Content, Problem, Row
from emofuse.corpus.labels import MISSING
from emofuse.corpus.related import Sets, is_copyable_text, sharing, wording
from emofuse.corpus.targets import by_target, classes_of, split_values
from emofuse.settings.model import Task

FAR = 3  # widths of a target's usual range, beyond it
CONFLICT = 0.25  # the share of that width by which two ratings of one clip may differ
SPARE_WORDS, WORDS_A_SECOND = 4, 8  # the fastest talkers say about six
SPARE_SECONDS, SPARE_SHARE = 0.5, 0.25  # by which a clip's length may differ from its row's


def label_problems(clips: list[Clip], task: Task, test_only: bool = False) -> list[Problem]:
    unlabelled = "no label; predicted, but not trained on or scored"
    problems = [Problem(clip.id, "label", unlabelled) for clip in clips if not clip.label]
    if task == "regression":
        return problems + _outliers(clips)
    return problems if test_only else problems + _class_problems(clips, task)


def _class_problems(clips: list[Clip], task: Task) -> list[Problem]:
    shown = [(clip, name) for clip in clips for name in classes_of(clip.label, task)]
    trained = Counter(name for clip, name in shown if clip.split in ("", "train"))
    likely = _misspellings(Counter(name for _, name in shown))
    problems = []
    for clip, name in shown:
        if name in MISSING:
            problem = f"'{name}' is read as a class; if it means no label, map it to '' in corpus.labels"
        elif name in likely:
            problem = f"'{name}' is a class of its own beside '{likely[name]}'; merge them with corpus.labels?"
        elif not trained[name]:
            problem = f"no training clip is '{name}', so it can't be predicted"
        elif trained[name] == 1 and clip.split in ("", "train"):
            problem = f"the only '{name}' clip; merge it with corpus.labels?"
        else:
            continue
        problems.append(Problem(clip.id, "label", problem))
    return problems


def _usual_ranges(labels: Iterable[str]) -> dict[str, tuple[float, float]]:
    """Each target's 10th and 90th percentile."""
    ordered = {name: sorted(values) for name, values in by_target(labels).items()}
    return {name: (values[len(values) // 10], values[-1 - len(values) // 10]) for name, values in ordered.items()}


def _outliers(clips: list[Clip]) -> list[Problem]:
    """Such as 99 for a missing rating, or 25 for 2.5."""
    ranges, problems = _usual_ranges(clip.label for clip in clips), []
    for clip in (clip for clip in clips if clip.label):
        for name, value in split_values(clip.label).items():
            low, high = ranges[name]
            if 0 < FAR * (high - low) < max(low - value, value - high):
                problem = (
                    f"{name} {value:g} is far from the usual {low:g} to {high:g}; is it a slip, or a code for none?"
                )
                problems.append(Problem(clip.id, "label", problem))
    return problems


def _misspellings(counts: Counter[str]) -> dict[str, str]:
    """Labels that look like another spelling of a commoner one."""
    names = [name for name, _ in counts.most_common(limits.CLASSES) if not any(map(str.isdigit, name))]
    found: dict[str, str] = {}
    for place, name in enumerate(names):
        for common in names[:place]:
            short, long = sorted((name, common), key=len)
            if long.endswith(short) and len(long) > len(short) + 1:  # happy and unhappy
                continue
            alike, rare = SequenceMatcher(None, name, common).ratio(), counts[name] <= counts[common] / 3
            if alike > 0.9 or (rare and (alike >= 0.75 or (len(short) > 2 and long.startswith(short)))):
                found.setdefault(name, common)
    return found


def conflicts(
    rows: Sequence[Row], contents: Mapping[str, Content], copies: Mapping[str, Sets], task: Task
) -> list[Problem]:
    """Clips that are alike in all their media, or else in their text, and differ in their labels."""
    first = {modality: {id: ids[0] for ids in sets for id in ids} for modality, sets in copies.items()}

    def identity(row: Row) -> Hashable:
        content = contents[row.id]
        if not content.digests:
            return is_copyable_text(row, content) and wording(content.text)
        files = {"video": content.video, "audio": content.audio}
        return tuple(
            first[m].get(row.id) or (file and (file, content.start or 0, content.end)) for m, file in files.items()
        )

    ranges = _usual_ranges(row.label for row in rows) if task == "regression" else {}

    def differ(one: str, other: str) -> bool:
        if not ranges:
            return one != other
        ours, theirs = split_values(one), split_values(other)
        return any(abs(ours[name] - theirs[name]) > CONFLICT * (high - low) for name, (low, high) in ranges.items())

    problems = []
    for alike in sharing((row, identity(row)) for row in rows if row.label):
        of_label = {row.label: row for row in reversed(alike)}
        for row in alike:
            if other := next((other for other in of_label.values() if differ(other.label, row.label)), None):
                problems.append(
                    Problem(row.id, "label", f"'{row.label}', but its copy '{other.id}' is '{other.label}'")
                )
    return problems


def length_problems(contents: Mapping[str, Content], lengths: Mapping[str, float]) -> list[Problem]:
    """Clips whose media is not as long as their row says, or too short for their transcript."""
    problems = []
    for id, seconds in lengths.items():
        content = contents[id]
        stated = content.end - (content.start or 0) if content.end else content.seconds
        words = len(content.text.split())
        if stated and abs(seconds - stated) > SPARE_SECONDS + SPARE_SHARE * stated:
            problems.append(Problem(id, "length", f"its row says {stated:.1f} s, but the clip lasts {seconds:.1f} s"))
        elif words > SPARE_WORDS + WORDS_A_SECOND * seconds:
            problems.append(Problem(id, "length", f"{words:,} words can't be said in the clip's {seconds:.1f} s"))
    return problems
