"""Speaker adaptation: estimating, from a speaker's unlabelled clips, how far that person shifts the probes' scores.

A clip's scores are the effect of its label, plus its speaker's offset, plus noise. The mean of a speaker's clips holds
the offset, but also their mix of labels, and taking that out too erases the answer for someone who is always angry.
So the mix is inferred as well: from the mean, and from the directions in which the clips differ from each other, which
no offset changes. The estimate is the offset's posterior mean over many possible mixes, under Gaussian noise.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy  # loads each submodule at its first use, so that predicting starts without them

from emofuse.models import blend
from emofuse.models.data import Speaker
from emofuse.models.ridge import chunks
from emofuse.tasks.base import Task, group_sums

USUAL_PRIOR = 0.8  # that a speaker's labels are mixed as the training speakers' are
OTHER_MIXES = {1: 0.1, 2: 0.03, 3: 0.04, 5: 0.03}  # the prior that they are like so many random training clips'
DRAWS = 60  # of each of those
MOST_CLIPS = 12  # whose differences count as evidence of the mix; real clips are less independent than the model's
STRENGTHS = (0.5, 0.75, 1, 1.25)
# How sure it must be that adapting pays on held-out training speakers: surer where they differ in their labels, since
# that is where it can do harm.
CONFIDENCE, CONFIDENCE_IF_SKEWED, SKEWED = 0.9, 0.995, 0.05
FEWEST_SPEAKERS = 3
TRIALS = 8  # parts of the training speakers, each of which is held out in turn
SETS = 256  # of clips that are weighed at a time


@dataclass
class SpeakerOffsets:
    """A clip's scores are one vector here, with the outputs of each probe in turn."""

    centre: np.ndarray
    effects: np.ndarray  # (outputs, scores), of a label's difference from the mean label
    within: np.ndarray  # the covariance of the noise
    between: np.ndarray  # the covariance of the offsets
    mix_means: np.ndarray  # (mixes, outputs), less the mean label; the first is the usual mix
    mix_covariances: np.ndarray
    mix_priors: np.ndarray
    label_correlation: np.ndarray  # of two labels of one training speaker; under 0 if each acts every class
    strength: np.ndarray  # the share of an estimated offset that is taken out

    @classmethod
    def fit(
        cls, task: Task, scores: np.ndarray, present: np.ndarray, targets: np.ndarray, speakers: list[Speaker]
    ) -> SpeakerOffsets | None:
        """None where adapting doesn't pay. `scores` (clips, probes, outputs) are those of held-out speakers."""
        speakers = [speaker for speaker in speakers if len(speaker.clips) > 1]
        if len(speakers) < FEWEST_SPEAKERS:
            return None
        clips = np.concatenate([speaker.clips for speaker in speakers])
        who = np.repeat(np.arange(len(speakers)), [len(speaker.clips) for speaker in speakers])
        own, labels = scores[clips].astype(float), targets[clips].astype(float)

        def learned(kept: np.ndarray) -> SpeakerOffsets:
            their = labels[kept], np.unique(who[kept], return_inverse=True)[1]
            return cls(*_variances(own[kept], present[clips[kept]], *their), *_mixes(*their), np.array(1.0))

        # The speakers on whom it is tried have no part in what is learned, or it would seem to pay too often.
        trials = range(min(TRIALS, len(speakers)))
        offsets = sum(learned(who % TRIALS != n).estimate(scores, present, speakers[n::TRIALS])[clips] for n in trials)
        plain, *adapted = (blend.speaker_losses(task, own - s * offsets, labels, who) for s in (0, *STRENGTHS))
        best = int(np.sum(adapted, 1).argmin())
        gains, sizes = plain - adapted[best], np.bincount(who)
        error = np.std(gains - sizes * gains.sum() / len(who), ddof=1) * len(sizes) ** 0.5
        model = replace(learned(who >= 0), strength=np.array(float(STRENGTHS[best])))
        confidence = CONFIDENCE_IF_SKEWED if model.label_correlation > SKEWED else CONFIDENCE
        return model if gains.sum() > scipy.special.stdtrit(len(sizes) - 1, confidence) * error else None

    def estimate(self, scores: np.ndarray, present: np.ndarray, speakers: Iterable[Speaker]) -> np.ndarray:
        """What to subtract from `scores`. A clip is adapted from those that have every probe that it has."""
        vectors = scores.reshape(len(scores), -1) - self.centre
        offsets, alike = np.zeros_like(vectors), defaultdict(list)
        for speaker in speakers:
            for probes in np.unique(present[speaker.clips], axis=0):
                for adapted, read in _sets(speaker, present, probes):
                    alike[tuple(probes), len(read)].append((adapted, read))
        for (probes, count), sets in alike.items():
            if any(probes) and count > 1:
                columns = np.flatnonzero(np.repeat(probes, scores.shape[2]))
                found = self._posterior_means(vectors[:, columns], np.array([read for _, read in sets]), columns)
                for (adapted, _), offset in zip(sets, found, strict=True):
                    offsets[np.ix_(adapted, columns)] = offset
        return np.asarray(self.strength * offsets, np.float32).reshape(scores.shape)

    def _posterior_means(self, vectors: np.ndarray, sets: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """An offset for each of the (sets, clips) positions."""
        count, effects, correlation = sets.shape[1], self.effects[:, columns], float(self.label_correlation)
        within, between = (matrix[np.ix_(columns, columns)] for matrix in (self.within, self.between))
        of_labels = effects.T @ self.mix_covariances @ effects
        of_mean, of_differences = between + (within + of_labels) / count, within + of_labels
        of_mean[0] = between + within / count + max(correlation + (1 - correlation) / count, 0) * of_labels[0]
        of_differences[0] -= max(correlation, 0) * of_labels[0]
        (mean_precision, mean_size), (precision, size) = (
            (np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1][:, None])
            for covariance in (of_mean, of_differences)
        )
        offsets = []
        for some in chunks(sets, SETS):
            means = vectors[some].mean(1)
            differences = vectors[some] - means[:, None]
            scatter = (differences.mT @ differences).reshape(len(some), -1) / (count - 1)
            unexplained = means - (self.mix_means @ effects)[:, None]  # (mixes, sets, scores)
            scaled = unexplained @ mean_precision
            deviance = (scaled * unexplained).sum(2) + mean_size
            deviance += min(count - 1, MOST_CLIPS) * (precision.reshape(len(size), -1) @ scatter.T + size)
            posterior = scipy.special.softmax(np.log(self.mix_priors)[:, None] - deviance / 2, 0)
            # Clips that all seem to have one label say nothing that tells the offset from the label.
            posterior[~self.mix_covariances.any((1, 2))] = 0
            offsets.append((posterior[..., None] * scaled).sum(0) @ between)
        return np.concatenate(offsets)


def _sets(speaker: Speaker, present: np.ndarray, probes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The speaker's clips that have just these probes, with the clips that each is adapted from."""
    clips, references = (own[present[own][:, probes].all(1)] for own in (speaker.clips, speaker.references))
    wanted = (present[clips] == probes).all(1)
    if speaker.others is None or speaker.others >= len(clips) - 1:
        yield clips[wanted], np.r_[clips, references]
        return
    order = np.random.default_rng(0).permutation(len(clips))
    for place in np.flatnonzero(wanted[order]):
        own = clips[order.take(range(place, place + 1 + speaker.others), mode="wrap")]
        yield own[:1], np.r_[own, references]


def _variances(
    scores: np.ndarray, present: np.ndarray, labels: np.ndarray, who: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`centre`, `effects`, `within` and `between`.

    A few speakers can't give a whole covariance, so a probe's offsets have the shape of its noise, at their own size.
    """
    (_, probes, outputs), design = scores.shape, np.c_[np.ones(len(labels)), labels - labels.mean(0)]
    fits, noise, ratios = np.zeros((probes, outputs + 1, outputs)), np.zeros_like(scores), np.zeros(probes)
    for probe, has in enumerate(present.T):
        _, own, sizes = np.unique(who[has], return_inverse=True, return_counts=True)
        if (freedom := has.sum() - len(sizes)) < 1:
            continue
        fits[probe] = np.linalg.lstsq(design[has], scores[has, probe], rcond=1e-4)[0]
        residuals = scores[has, probe] - design[has] @ fits[probe]
        means = group_sums(residuals, own) / sizes[:, None]
        noise[has, probe] = (residuals - means[own]) / freedom**0.5
        ratio = np.square(means).sum(1).mean() / (np.square(noise[:, probe]).sum() + 1e-9)
        ratios[probe] = max(ratio - np.mean(1 / sizes), 0)
    flat, fitted = noise.reshape(len(noise), -1), np.concatenate(fits, 1)
    within = flat.T @ flat + 1e-3 * np.eye(probes * outputs)  # the scores of all classes sum to 0, so it is singular
    return fitted[0], fitted[1:], within, within * np.kron(np.diag(ratios), np.ones((outputs, outputs)))


def _mixes(labels: np.ndarray, who: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`mix_means`, `mix_covariances`, `mix_priors` and `label_correlation`."""
    centred, sizes, random = labels - labels.mean(0), np.bincount(who), np.random.default_rng(0)
    mixes = [centred, *(random.choice(centred, size) for size in OTHER_MIXES for _ in range(DRAWS))]
    covariances = [np.atleast_2d(np.cov((mix - mix[0]).T, ddof=0)) for mix in mixes]
    priors = np.r_[USUAL_PRIOR, np.repeat(list(OTHER_MIXES.values()), DRAWS) / DRAWS]
    share = np.square(group_sums(centred, who) / sizes[:, None]).sum(1).mean() / (np.trace(covariances[0]) + 1e-9)
    by_chance = np.mean(1 / sizes)
    correlation = min((share - by_chance) / (1 - by_chance), 1)
    return np.array([mix.mean(0) for mix in mixes]), np.array(covariances), priors, np.array(correlation)
