"""Probes and their late fusion."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from emofuse.models import blend, probes, ridge
from emofuse.models.data import ArrayFeatures, Fold
from emofuse.tasks import Classification

TASK = Classification(("a", "b"))


@pytest.mark.parametrize(
    ("clips", "width", "count"), [(30, 50, 5), (60, 8, 5), (40, 50, 2), (1500, 20, 3), (900, 400, 3)]
)
def test_ridge_equals_scikit_learn_refitted_without_each_whole_group(clips, width, count):
    random = np.random.default_rng(0)
    groups = random.integers(count, size=clips)
    x = ((random.normal(size=(clips, width)) + random.normal(size=(count, width))[groups]) / width**0.5).astype("f")
    x -= x.mean(0)
    y = np.eye(3, dtype=np.float32)[random.integers(3, size=clips)]
    fitted = ridge.fit(lambda positions: x[positions], y, groups)
    for place, penalty in enumerate(ridge.PENALTIES):
        np.testing.assert_allclose(fitted.weights[place], Ridge(penalty).fit(x, y).coef_.T, atol=2e-3)
        for out in (groups == group for group in range(count)):
            expected = Ridge(penalty).fit(x[~out].astype(float), y[~out]).predict(x[out]) - y[~out].mean(0)
            np.testing.assert_allclose(fitted.held_out[place, out], expected, atol=5e-3)


def held_out_scores(features, targets, groups):
    everything = np.arange(len(targets))
    fold = Fold(0, everything, everything[:0], everything, everything[:0], targets, groups, TASK)
    return np.stack([probes.fit(ArrayFeatures(list(x), x.shape[1]), fold, False, 8)[2] for x in features], 1)


def weights(random, sizes, shares, strength=0.0):
    """Of a modality that tells who is speaking, and by `strength` the class, and of one that tells the class."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    labels = (random.random(len(groups)) < shares[groups]).astype(int)
    voice = random.normal(size=(len(sizes), 60))[groups] + random.normal(0, 0.5, (len(groups), 60))
    words = random.normal(size=(len(groups), 20))
    voice[:, :10] += strength * labels[:, None]
    words[:, 0] += 1.3 * labels
    targets = np.eye(2, dtype=np.float32)[labels]
    scores = held_out_scores([voice, words], targets, groups)
    return blend.LateFusion.fit(TASK, scores, targets, groups, TASK.baseline(targets), [1, 2]).weights[-1]


@pytest.mark.parametrize(("speakers", "least", "most", "draws"), [(16, 9, 57, 40), (12, 400, 400, 6)])
def test_a_modality_that_only_tells_the_speaker_gets_no_weight(speakers, least, most, draws):
    random = np.random.default_rng(0)
    found = np.array(
        [
            weights(random, random.integers(least, most + 1, speakers), random.uniform(0.1, 0.96, speakers))
            for _ in range(draws)
        ]
    )
    assert (found[:, 0] > 0).sum() <= draws // 40 and (found[:, 1] > 0.3).all()


def test_a_modality_that_tells_the_class_gets_weight_even_from_few_speakers():
    assert (weights(np.random.default_rng(0), np.full(4, 60), np.full(4, 0.5), strength=0.6) > 0.1).all()


def test_a_modality_that_is_left_alone_is_weighed_as_in_a_model_of_its_own():
    random = np.random.default_rng(0)
    targets, groups = np.eye(2)[random.integers(2, size=200)], np.arange(200) % 10
    scores = random.normal(size=(200, 2, 2)) + targets[:, None] * [[[3], [1]]]
    both, alone = (
        blend.LateFusion.fit(TASK, own, targets, groups, TASK.baseline(targets), bits)
        for own, bits in ((scores, [1, 2]), (scores[:, 1:], [1]))
    )
    np.testing.assert_allclose(both.weights[0b10], [0, *alone.weights[1]])
    np.testing.assert_allclose(both.biases[0b10], alone.biases[1])


def test_a_network_earns_a_share_by_what_it_knows_of_clips_and_not_of_speakers():
    random = np.random.default_rng(0)
    groups, shares = np.arange(300) % 3, np.array([0.15, 0.5, 0.85])
    targets = np.eye(2)[(random.random(300) < shares[groups]).astype(int)]
    late, new = random.normal(size=(2, 300, 2)) + targets
    lucky = late + np.log(np.c_[1 - shares, shares])[groups]
    assert TASK.loss(lucky, targets) < TASK.loss(late, targets) - 20
    assert blend.network_share(TASK, late, lucky, targets, groups) == 0
    assert blend.network_share(TASK, late, late + new, targets, groups) > 0.7


def test_wide_features_get_the_sum_of_a_ridge_for_each_part():
    random, groups, width = np.random.default_rng(0), np.arange(40) % 4, 5200
    x = (random.normal(size=(40, 3)) @ random.normal(size=(3, width)) + random.normal(size=(40, width))).astype("f")
    x, y = (x - x.mean(0)) / np.float32(2 * width**0.5), np.eye(2, dtype="f")[random.integers(2, size=40)]
    fitted = ridge.fit_in_parts(lambda clips, columns: x[clips, columns], width, y, groups, 5)
    parts = [part * (width / part.shape[1]) ** 0.5 for part in np.split(x, [2048, 4096], 1)]
    expected = sum(Ridge(ridge.PENALTIES[3]).fit(part, y).predict(part) - y.mean(0) for part in parts)
    np.testing.assert_allclose(x @ fitted.weights[3], expected, atol=2e-3)
    np.testing.assert_allclose(np.abs((fitted.axes.T @ PCA(3).fit(x).components_.T).diagonal()), 1, atol=1e-2)
