"""What in a corpus's labels and lengths is likely to be a mistake."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from difflib import SequenceMatcher

from emofuse import limits
from emofuse.corpus.clips import Clip, Content, Problem, Row
from emofuse.corpus.related import Sets, is_copyable_text, sharing, wording

MISSING = ("na", "n/a", "nan", "null", "?", "-")
SPARE_WORDS, WORDS_A_SECOND = 4, 8  # the fastest talkers say about six
SPARE_SECONDS, SPARE_SHARE = 0.5, 0.25  # by which a clip's length may differ from its row's


def label_problems(clips: list[Clip]) -> list[Problem]:
    trained = Counter(clip.label for clip in clips if clip.split in ("", "train"))
    likely = _misspellings(Counter(clip.label for clip in clips if clip.label))
    problems = []
    for clip in clips:
        if not clip.label:
            problem = "no label; predicted, but not trained on or scored"
        elif clip.label in MISSING:
            problem = f"'{clip.label}' is read as a class; if it means no label, map it to '' in corpus.labels"
        elif clip.label in likely:
            problem = (
                f"'{clip.label}' is a class of its own beside '{likely[clip.label]}'; merge them with corpus.labels?"
            )
        elif not trained[clip.label]:
            problem = f"no training clip is '{clip.label}', so it can't be predicted"
        elif trained[clip.label] == 1 and clip.split in ("", "train"):
            problem = f"the only '{clip.label}' clip; merge it with corpus.labels?"
        else:
            continue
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


def conflicts(rows: Sequence[Row], contents: Mapping[str, Content], copies: Mapping[str, Sets]) -> list[Problem]:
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

    problems = []
    for alike in sharing((row, identity(row)) for row in rows if row.label):
        of_label = {row.label: row for row in reversed(alike)}
        for row in alike if len(of_label) > 1 else ():
            other = next(other for other in of_label.values() if other.label != row.label)
            problems.append(Problem(row.id, "label", f"'{row.label}', but its copy '{other.id}' is '{other.label}'"))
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
