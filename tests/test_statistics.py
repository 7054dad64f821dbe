import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from emofuse.evaluation import statistics
from emofuse.evaluation.statistics import Estimate, Tallies
from emofuse.tasks import Classification

TASK = Classification(("a", "b", "c", "d"))
ONE_HOT = np.eye(4)
# Each population gives its speakers' sizes, and the mean and spread of the logit of their accuracy.
POPULATIONS = {
    "alike": (lambda random, n: np.full(n, 24), 0.5, 0.5),
    "unequal": (lambda random, n: 3 + random.lognormal(2.8, 0.9, n).astype(int), 0.8, 0.7),
    "nearly perfect": (lambda random, n: np.full(n, 30), 3, 0.8),
}


def weighted_f1(tallies):
    return TASK.metrics(tallies)["weighted_f1"]


def simulate(random, groups, population="alike", gain=0.0):
    """Two systems' tallies. Each is better on some speakers and worse on others, so clips are not independent."""
    sizes, mean, spread = POPULATIONS[population]
    members = np.repeat(np.arange(groups), sizes(random, groups))
    truth = random.choice(4, len(members), p=[0.4, 0.3, 0.2, 0.1])
    shared, luck = random.normal(mean, spread, groups), random.logistic(size=len(truth))

    def system(extra):
        own_luck = np.where(random.random(len(truth)) < 0.3, random.logistic(size=len(truth)), luck)
        right = own_luck < (shared + extra + random.normal(0, 0.4, groups))[members]
        answers = np.where(right, truth, (truth + random.integers(1, 4, len(truth))) % 4)
        return Tallies.of(TASK, ONE_HOT[truth], ONE_HOT[answers], members)

    return system(gain), system(0)


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("groups", [2, 3, 4, 5, 10, 40])
def test_intervals_cover_what_they_claim(groups, population):
    random = np.random.default_rng(groups)
    true, true_base = (weighted_f1(system.total) for system in simulate(random, 20_000, population, 0.3))
    pairs = [simulate(random, groups, population, 0.3) for _ in range(500)]
    intervals = [statistics.interval(weighted_f1, system, True) for system, _ in pairs]
    assert np.mean([low <= true <= high for low, high in intervals]) >= 0.93
    tests = [statistics.tests([statistics.gain(weighted_f1, *pair, True)], 1)[0] for pair in pairs]
    assert np.mean([test.low <= true - true_base <= test.high for test in tests]) >= 0.93


def test_with_no_true_difference_the_test_rejects_at_about_its_level_and_a_real_one_is_found():
    random = np.random.default_rng(0)
    null, real = (
        np.mean([statistics.gain(weighted_f1, *simulate(random, 40, gain=gain), True).p < 0.05 for _ in range(400)])
        for gain in (0, 0.5)
    )
    assert 0.02 < null < 0.07 and real > 0.9


def test_on_speakers_of_one_size_it_is_the_paired_t_test_of_their_accuracies():
    members, random = np.repeat(np.arange(8), 200), np.random.default_rng(0)
    right = random.random((2, 1600)) < random.uniform(0.3, 0.9, (2, 8))[:, members]
    first, second = (Tallies.of(TASK, ONE_HOT[0 * members], ONE_HOT[1 - own], members) for own in right)
    gain = statistics.gain(lambda tallies: TASK.metrics(tallies)["accuracy"], first, second, False)
    expected = stats.ttest_rel(*right.reshape(2, 8, 200).mean(2))
    assert (gain.p, *gain.interval()) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_a_single_group_gets_no_interval():
    first, second = simulate(np.random.default_rng(0), 1)
    assert statistics.interval(weighted_f1, first, True) is None
    assert statistics.tests([statistics.gain(weighted_f1, first, second, True)])[0][1:] == (None, None, None)


def test_holms_p_values_and_their_intervals_always_agree():
    gains = [Estimate(stats.t.isf(p / 2, 5), 1, 5) for p in (0.01, 0.04, 0.03, 0.6)]
    assert [test.p for test in statistics.tests(gains)] == pytest.approx([0.04, 0.09, 0.09, 0.6])
    for values in np.random.default_rng(0).normal(0, 3, (200, 5)):
        for test in statistics.tests([Estimate(value, 1, 7) for value in values]):
            assert test.significant == (not test.low <= 0 <= test.high)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_metrics_equal_scikit_learns():
    truth, answers = np.random.default_rng(0).integers(4, size=(2, 200)) + np.array([[0], [1]])
    assert Classification(tuple("abcdef")).score(np.eye(6)[truth], np.eye(6)[answers]) == pytest.approx(
        {
            "weighted_f1": metrics.f1_score(truth, answers, average="weighted"),
            "macro_f1": metrics.f1_score(truth, answers, average="macro"),
            "accuracy": metrics.accuracy_score(truth, answers),
            "uar": metrics.balanced_accuracy_score(truth, answers),
        }
    )
