"""Late fusion: a weighted sum of held-out scores, in which a source must earn its place on held-out speakers.

Sound and picture tell who is speaking, and speakers differ in their share of each class. By chance, a useless source
can rank a dozen speakers rightly, which would look like hundreds of right clips. So a source is tested in a model
that gives each speaker an intercept of their own (a random effect), where that counts as a dozen observations.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy  # loads each submodule at its first use, so that predicting starts without them

from emofuse.tasks.base import Task

BIAS_PENALTY = 20  # holds the bias near the baseline, as this many clips would
SPEAKER_PENALTY = 0.1  # the precision of the prior on a speaker's intercept: wide enough for one who shows one class
LEAST_EVIDENCE = 3.3  # the gain in log-likelihood that admits a source; chance gives it once in 200 times
SURE_EVIDENCE = 10  # a source that gains this much by itself is admitted beside any others
SHARES = np.linspace(0, 1, 21)


@dataclass
class LateFusion:
    """Each subset of the modalities has weights of its own, in the row whose number has a bit set for each."""

    weights: np.ndarray  # (subsets, probes)
    biases: np.ndarray  # (subsets, outputs)

    @classmethod
    def fit(
        cls,
        task: Task,
        scores: np.ndarray,
        targets: np.ndarray,
        groups: np.ndarray,
        baseline: np.ndarray,
        bits: list[int],
    ) -> LateFusion:
        """`scores` is (clips, probes, outputs), and `bits` has each probe's modality."""
        speakers, shared = _intercepts(groups), scipy.sparse.csr_array(np.ones((len(targets), 1)))

        @cache
        def loss(probes: tuple[int, ...]) -> float:
            return _regress(task, scores[:, probes], targets, baseline, speakers, SPEAKER_PENALTY)[0]

        subsets = 2 * max(bits)
        weights, biases = np.zeros((subsets, len(bits)), np.float32), np.zeros((subsets, len(baseline)), np.float32)
        for subset in range(subsets):
            waiting = [probe for probe, bit in enumerate(bits) if subset & bit]
            # One that adds nothing for a known speaker can still help with a new one, whom the others may misjudge.
            chosen = tuple(probe for probe in waiting if loss(()) - loss((probe,)) > SURE_EVIDENCE)
            while options := [tuple(sorted((*chosen, probe))) for probe in waiting if probe not in chosen]:
                best = min(options, key=loss) if len(options) > 1 else options[0]
                if chosen and loss(chosen) - loss(best) < LEAST_EVIDENCE:
                    break
                chosen = best
            # A new speaker's intercept is unknown, so the weights themselves are fitted without any.
            _, weights[subset, chosen], shift = _regress(
                task, scores[:, chosen], targets, baseline, shared, BIAS_PENALTY
            )
            biases[subset] = baseline + shift[0]
        return cls(weights, biases)

    def weigh(self, scores: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        return scores * self.weights[subsets][:, :, None]

    def logits(self, scores: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        return self.weigh(scores, subsets).sum(1) + self.biases[subsets]


def network_share(task: Task, late: np.ndarray, network: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> float:
    """How much of the answer a network's held-out logits have earned beside late fusion's."""
    baseline, speakers = task.baseline(targets), _intercepts(groups)
    both = np.stack([late, network], 1) - baseline
    without, beside = (_regress(task, both[:, :n], targets, baseline, speakers, SPEAKER_PENALTY)[0] for n in (1, 2))
    if without - beside < LEAST_EVIDENCE:
        return 0.0
    return float(min(SHARES, key=lambda share: task.loss((1 - share) * late + share * network, targets)))


def speaker_losses(task: Task, scores: np.ndarray, targets: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """The loss on each speaker's clips of the best weighted sum of these scores."""
    baseline, shared = task.baseline(targets), scipy.sparse.csr_array(np.ones((len(targets), 1)))
    _, weights, shift = _regress(task, scores, targets, baseline, shared, BIAS_PENALTY)
    logits = weights @ scores + baseline + shift
    return np.array([task.loss(logits[speakers == n], targets[speakers == n]) for n in np.unique(speakers)])


def _intercepts(groups: np.ndarray) -> scipy.sparse.csr_array:
    """(clips, groups), with a one for each clip's group. A clip that is a group by itself needs no intercept."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    membership = scipy.sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), numbers)))
    return membership[:, np.flatnonzero(sizes > 1)]


def _regress(
    task: Task,
    scores: np.ndarray,
    targets: np.ndarray,
    baseline: np.ndarray,
    members: scipy.sparse.csr_array,
    penalty: float,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The least penalised loss, its weights of zero or more, and its intercept for each column of `members`."""
    clips, sources, outputs = scores.shape
    design = scores.transpose(0, 2, 1).reshape(clips * outputs, sources).astype(float)
    # In these units the loss is about as steep along every parameter, which saves most of the iterations.
    units = 1 / np.sqrt(np.r_[(design**2).sum(0) + 1, np.repeat(members.sum(0), outputs) + penalty] / outputs)
    penalties = np.r_[np.ones(sources), np.full(len(units) - sources, penalty)]

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        values = scaled * units
        logits = (
            (design @ values[:sources]).reshape(clips, outputs)
            + baseline
            + members @ values[sources:].reshape(-1, outputs)
        )
        errors = task.activate(logits) - targets
        gradient = np.r_[errors.ravel() @ design, (members.T @ errors).ravel()] + penalties * values
        return task.loss(logits, targets) + penalties @ values**2 / 2, gradient * units

    if not len(units):  # no probe and no intercept, which SciPy refuses
        return loss(units)[0], units, units.reshape(-1, outputs)
    bounds = scipy.optimize.Bounds(np.r_[np.zeros(sources), np.full(len(units) - sources, -np.inf)], np.inf)
    found = scipy.optimize.minimize(
        loss, np.zeros(len(units)), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    )
    values = found.x * units
    return float(found.fun), values[:sources], values[sources:].reshape(-1, outputs)
