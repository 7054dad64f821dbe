import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from emofuse.corpus.clips import Row
from emofuse.corpus.splits import TEST
from emofuse.errors import UserError
from emofuse.evaluation import subgroups
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.evaluation.statistics import Tallies
from emofuse.reporting import subgroup_tables
from emofuse.tasks import Classification, Regression
from emofuse.training.predictions import Predictions

CLASSES, NUMBER = Classification(("0", "1", "2")), Regression(("value",))


def evaluation(truth, answers, speakers, metric="weighted_f1", groups=None):
    task = NUMBER if metric in ("mae", "corr") else CLASSES
    cells = zip(truth.tolist(), speakers.tolist(), (speakers if groups is None else groups).tolist(), strict=True)
    rows = [Row("", str(label), f"s{speaker}", "", 0, "", str(group), TEST) for label, speaker, group in cells]
    values = answers[:, None] if task is NUMBER else np.eye(3)[answers]
    return Evaluation(Labels(rows, task, metric), Predictions.untrained(values[None], task.plain_rule()))


def simulate(random, metric, counts, shared=False, gap=0.4):
    """Two subgroups' scores. Speakers differ in size and in ease, and twice as much in the second subgroup.

    With `shared`, the column varies inside speakers: the first subgroup's are also among the second's.
    """
    ease, sides = random.normal(size=sum(counts)), []
    for side, count in enumerate(counts):
        own = np.arange(count) + (0 if shared else side * counts[0])
        speakers = np.repeat(own, 4 + random.lognormal(2.2, 0.6, count).astype(int))
        skill = 0.3 * (1 + side) * (ease + random.normal(0, 0.5, len(ease)))[speakers] - gap * side
        if metric in ("mae", "corr"):
            truth = random.normal(size=len(speakers))
            answers = truth + np.exp(-0.3 - skill / 2) * random.normal(size=len(truth))
        else:
            truth = random.choice(3, len(speakers), p=[0.5, 0.3, 0.2])
            wrong = random.logistic(size=len(truth)) > 0.8 + skill
            answers = (truth + wrong * random.integers(1, 3, len(truth))) % 3
        sides.append((truth, answers, speakers, np.full(len(truth), "ab"[side])))
    *arrays, values = map(np.concatenate, zip(*sides, strict=True))
    return {own.value: own for own in subgroups.score(evaluation(*arrays, metric), {"side": values.tolist()}, ["side"])}


@pytest.fixture(scope="module")
def true_scores():
    random = np.random.default_rng(0)
    return {metric: simulate(random, metric, (4000, 4000)) for metric in ("weighted_f1", "mae", "corr")}


@pytest.mark.parametrize(("metric", "shared"), [("weighted_f1", False), ("mae", False), ("corr", True)])
@pytest.mark.parametrize("counts", [(2, 2), (3, 3), (4, 4), (5, 5), (10, 10), (40, 40), (20, 2)], ids=str)
def test_intervals_cover_what_they_claim_and_agree_with_p(true_scores, counts, metric, shared):
    random, true, covered = np.random.default_rng(counts), true_scores[metric], []
    for _ in range(400 if min(counts) > 3 else 100):
        found = simulate(random, metric, counts, shared)
        (own,) = (own for own in found.values() if own.gap)
        true_gap = true[own.value].score - true[own.against].score
        scores = [found[value].low <= true[value].score <= found[value].high for value in "ab"]
        covered.append([*scores, own.gap.low <= true_gap <= own.gap.high])
        assert own.gap.significant == (not own.gap.low <= 0 <= own.gap.high)
    assert np.mean(covered, 0).min() >= 0.93


def test_a_real_gap_is_found_and_many_columns_of_noise_are_corrected_for():
    random = np.random.default_rng(0)
    found = [own.gap for _ in range(20) for own in simulate(random, "weighted_f1", (40, 40), gap=0.8).values()]
    assert sum(gap.significant for gap in found if gap) >= 18
    speakers, alarms = np.repeat(np.arange(30), 10), []
    for _ in range(100):
        truth, wrong = random.integers(3, size=300), random.random(300) < random.uniform(0.1, 0.6, 30)[speakers]
        columns = {f"c{n}": random.permutation([*"xy"] * 15)[speakers].tolist() for n in range(8)}
        scored = subgroups.score(evaluation(truth, (truth + wrong) % 3, speakers), columns)
        assert len(scored) == 16
        alarms.append(any(own.gap.significant for own in scored if own.gap))
    assert np.mean(alarms) <= 0.07


@pytest.mark.parametrize(("first_speaker", "test"), [(0, stats.ttest_rel), (6, stats.ttest_ind)])
def test_on_speakers_of_one_size_a_gap_is_the_paired_or_the_unpaired_t_statistic(first_speaker, test):
    random, speakers = np.random.default_rng(0), np.repeat(np.arange(6), 100)
    errors = random.uniform(0.5, 3, (2, 6))[:, speakers] * random.random((2, 600))
    samples = [
        subgroups.Sample(Tallies.of(NUMBER, np.zeros((600, 1)), own[:, None], speakers), np.arange(6) + first)
        for own, first in zip(errors, (0, first_speaker), strict=True)
    ]
    gap = subgroups.gap(lambda tallies: NUMBER.metrics(tallies)["mae"], *samples, False)
    assert (gap.value / gap.error, gap.freedom) == pytest.approx((test(*errors.reshape(2, 6, 100).mean(2))[0], 5))


@pytest.fixture
def model():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=120)
    return evaluation(truth, np.where(random.random(120) < 0.7, truth, 0), np.repeat(np.arange(12), 10))


def test_columns_with_few_values_are_chosen_and_numbers_are_cut_into_ranges(model):
    columns = {
        "Gender": ["F"] * 30 + ["f "] * 30 + ["M"] * 50 + [""] * 10,
        "age": [str(8 + 3 * (n // 10)) for n in range(110)] + ["N/A"] * 10,
        "session": ["1", "2.0", "2", "10"] * 30,
        "serial": list(map(str, range(120))),
        "sentence": [f"w{n % 20}" for n in range(120)],
        "language": ["en"] * 120,
        "sentiment": [{"0": "positive"}.get(row.label, "negative") for row in model.labels.rows],
    }
    found = subgroups.score(model, columns)
    assert [(own.value, own.clips) for own in found] == [
        *[("F", 60), ("M", 50)],
        *[("8 to 17", 40), ("20 to 29", 40), ("32 to 38", 30)],
        *[("1", 30), ("2", 60), ("10", 30)],
    ]
    truth, answers = model.labels.targets.argmax(1), model.decisions.argmax(1)
    women, men = (metrics.f1_score(truth[own], answers[own], average="weighted") for own in np.s_[:60, 60:110])
    assert (found[0].score, found[1].score, found[1].gap.gain) == pytest.approx((women, men, men - women))
    assert {own.column for own in subgroups.score(model, columns, ["gender", "speaker"])} == {"Gender", "speaker"}
    with pytest.raises(UserError, match=r"'gendre' \(report.by\).*Gender"):
        subgroups.score(model, columns, ["gendre"])


def test_each_corpus_always_has_a_line_and_one_speaker_gets_no_interval(model):
    found = subgroups.score(model, {"corpus": ["big"] * 110 + ["small"] * 10, "gender": ["f", "m"] * 60}, [])
    assert [own.value for own in found] == ["big", "small"] and found[1].gap[1:] == (None, None, None)
    big, small = subgroup_tables.closing_lines(found, model.labels.form)
    assert big.startswith("On big (110 clips), weighted F1 is") and "95% interval" in big
    assert "no interval: one speaker" in small and "no interval" in subgroup_tables.record(found[1])[-1]


def test_where_dialogues_share_speakers_a_speakers_trait_still_counts_speakers():
    clips = np.arange(120)
    model = evaluation(clips % 3, clips % 2, clips % 4, groups=clips // 6)
    found = subgroups.score(model, {"gender": [*"ffmm"] * 30, "scene": ["in"] * 60 + ["out"] * 60})
    assert [own.groups for own in found] == [2, 2, 10, 10]


def test_a_gap_between_clips_of_unknown_speakers_comes_with_a_caution():
    clips = np.arange(120)
    model = evaluation(clips % 3, np.where(clips % 2, clips % 3, 0), clips)
    (line,) = subgroup_tables.closing_lines(subgroups.score(model, {"gender": [*"fm"] * 60}), model.labels.form)
    assert "better for m than for f" in line and "Caution: each clip counts" in line
