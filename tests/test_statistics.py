import numpy as np
import pytest
from scipy.stats import binomtest

from emofuse.reporting import statistics
from emofuse.training import scores


def simulate(random, groups, size, gain=0.0):
    """Two systems' tallies. Each is better on some speakers and worse on others, so clips are not independent."""
    members, truth = np.repeat(np.arange(groups), size), random.integers(4, size=groups * size)
    shared = random.normal(0.6, 0.1, groups)

    def system(extra):
        right = random.random(len(truth)) < (shared + extra + random.normal(0, 0.12, groups))[members]
        return scores.tally(truth, np.where(right, truth, (truth + random.integers(1, 4, len(truth))) % 4), 4, members)

    return system(gain), system(0)


@pytest.mark.parametrize(("groups", "size"), [(10, 24), (40, 10)])
def test_with_no_true_difference_the_test_rejects_at_its_level(monkeypatch, groups, size):
    monkeypatch.setattr(statistics, "DRAWS", 999)
    random = np.random.default_rng(0)
    pairs = [simulate(random, groups, size) for _ in range(600)]
    assert 0.025 < np.mean([statistics.paired_p(*pair) < 0.05 for pair in pairs]) < 0.075
    assert 0.92 < np.mean([low <= 0 <= high for low, high in (statistics.interval(*pair) for pair in pairs)]) < 0.98


def test_a_real_difference_is_found():
    assert statistics.paired_p(*simulate(np.random.default_rng(0), 40, 10, gain=0.2)) < 0.01


def test_on_single_clips_it_agrees_with_the_exact_sign_test():
    truth, clips = np.arange(200) % 2, np.arange(200)
    first, second = (
        scores.tally(truth, np.where(wrong, 1 - truth, truth), 2, clips) for wrong in (clips < 14, clips >= 174)
    )
    assert statistics.paired_p(first, second) == pytest.approx(binomtest(14, 40).pvalue, abs=0.03)


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.6])
