"""Turning scores into probabilities that mean what they say."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

PRIOR_PULL = 20  # holds the biases near the class shares, as this many clips would
TEMPERATURE_PULL = 20  # holds a temperature near 1 where dev rows are few


def blend(scores: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far to trust each of (clips, probes, classes) unseen scores, and the biases. A useless probe gets 0."""
    probes, truth = scores.shape[1], np.eye(scores.shape[2])[labels]
    prior = np.log((counts + 0.5) / (counts + 0.5).sum())

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        trust, shift = values[:probes], values[probes:]
        logs = log_softmax(np.einsum("npc,p->nc", scores, trust) + prior + shift, 1)
        error = np.exp(logs) - truth
        value = -(logs * truth).sum() + trust @ trust / 2 + PRIOR_PULL * shift @ shift / 2
        return value, np.concatenate([np.einsum("npc,nc->p", scores, error) + trust, error.sum(0) + PRIOR_PULL * shift])

    bounds = [(0, None)] * probes + [(None, None)] * len(prior)
    values = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return values[:probes], prior + values[probes:]


def temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    def loss(log_value: float) -> float:
        logs = log_softmax(logits.astype(float) / np.exp(log_value), 1)
        return float(-logs[np.arange(len(labels)), labels].sum() + TEMPERATURE_PULL * log_value**2)

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))
