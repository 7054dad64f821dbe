"""Which clips of a recording are of one speaker, by Ward's clustering on the features that tell speakers apart.

It serves adaptation, which survives its errors: merged speakers still share a room, and a split one keeps their offset.
"""

from collections.abc import Mapping

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from emofuse.models.data import FeatureSource
from emofuse.models.probes import Probe, mean_steps

APART = 0.5  # of the squared distance between two training speakers, from which two clusters are two speakers


def cluster(probes: Mapping[str, Probe], sources: Mapping[str, FeatureSource], count: int | None) -> np.ndarray:
    """A number for each clip's speaker, in order of first appearance. Without a `count` of speakers, it is guessed."""
    gram = total = between = 0
    for name, source in sources.items():
        shares = probes[name].speaker_shares
        vectors = probes[name].standardise(mean_steps(source)) * shares
        gram, total, between = gram + vectors @ vectors.T, total + np.mean(shares**2), between + np.mean(shares**3)
    clips = len(source.lengths)
    if clips < 2 or not total:
        return np.zeros(clips, int)
    lengths = np.diag(gram)
    tree = linkage(squareform(np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * gram, 0)), checks=False), "ward")
    if count is None:
        sizes = np.r_[np.ones(clips), tree[:, 3]]
        noise = (1 / sizes[tree[:, :2].astype(int)]).sum(1)  # of a distance between two clusters' means
        gaps = noise * (tree[:, 2] ** 2 / 2 - 2 * (total - between))  # with twice its chance part taken off
        count = 1 + int(np.cumprod(gaps[::-1] > APART * 2 * between).sum())
    return np.asarray(cut_tree(tree, min(count, clips))[:, 0])
