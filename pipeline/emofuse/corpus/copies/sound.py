"""Whether two sounds are one recording. Only the telephone band is read, which every codec and rate keeps."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emofuse.corpus.copies.neighbours import Nearness

RATE, WINDOW, HOP = 16_000, 512, 128
LOW, HIGH = 150, 3400  # Hz
BINS = np.arange(round(LOW * WINDOW / RATE), round(HIGH * WINDOW / RATE))
NEAR = Nearness(cosine=0.7, seconds=0.2, share=0.3)
# Two takes of a sentence by one actor reach a coherence of 0.37, and a copy through a telephone codec keeps 0.68.
LEAST_COHERENCE = 0.55
# Two steady tones can agree by chance in a way that two takes of speech never do, so more is asked of them.
STEADY, STEADY_COHERENCE, STEADY_SECONDS = 0.85, 0.97, 0.06


def _spectrogram(samples: np.ndarray) -> np.ndarray:
    """(frames, bins), complex."""
    frames = sliding_window_view(np.pad(samples, WINDOW), WINDOW)[::HOP]
    return np.fft.rfft(frames * np.hanning(WINDOW).astype(np.float32))[:, BINS]


def fingerprint(samples: np.ndarray) -> dict[str, np.ndarray]:
    """The ripple of the mean spectrum, and the time that holds 96% of the energy. No gain or delay changes either."""
    power = np.abs(_spectrogram(samples)) ** 2 + 1e-12
    spectrum = np.log(power.mean(0) + 1e-4 * power.mean())
    ripple = spectrum - np.convolve(np.pad(spectrum, 4, "edge"), np.ones(9) / 9, "valid")
    energy = np.cumsum(power.sum(1))
    first, last = np.searchsorted(energy, energy[-1] * np.array([0.02, 0.98]))
    return {"vector": _unit(ripple).astype(np.float32), "seconds": np.array((last - first) * HOP / RATE)}


def match(one: np.ndarray, other: np.ndarray) -> bool:
    lag, correlation = _lag(one, other)
    if correlation < LEAST_COHERENCE:
        return False
    one, other = np.pad(one, (max(-lag, 0), 0)), np.pad(other, (max(lag, 0), 0))
    size = max(len(one), len(other))
    x, y = (_spectrogram(np.pad(samples, (0, size - len(samples)))) for samples in (one, other))
    coherence = _coherence(x, y)
    if coherence < LEAST_COHERENCE or any(_steadiness(z) < STEADY for z in (x, y)):
        return coherence >= LEAST_COHERENCE
    return coherence >= STEADY_COHERENCE and abs(_audible_seconds(x) - _audible_seconds(y)) <= STEADY_SECONDS


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-12)


def _lag(one: np.ndarray, other: np.ndarray) -> tuple[int, float]:
    """The samples by which `one` is later, and the envelope of the correlation there, which ignores a turn of phase."""
    size = 1 << (len(one) + len(other)).bit_length()
    x, y = (_unit(np.fft.rfft(samples, size)[LOW * size // RATE : HIGH * size // RATE]) for samples in (one, other))
    step = RATE // (HIGH - LOW)  # samples; the envelope changes no faster than the band is wide
    envelope = np.abs(np.fft.ifft(x * y.conj(), size // step, norm="forward"))
    lag = int(envelope.argmax()) * step
    return lag if lag < len(one) else lag - size, float(envelope.max())


def _coherence(x: np.ndarray, y: np.ndarray) -> float:
    """From 0 to 1, blind to a fixed filter. Magnitudes are square-rooted, so that one loud vowel can't decide it."""
    x, y = (z / np.sqrt(np.abs(z) + 1e-9) for z in (x, y))
    most = np.linalg.norm(x, axis=0) @ np.linalg.norm(y, axis=0)
    return float(np.abs((x * y.conj()).sum(0)).sum() / most)


def _steadiness(x: np.ndarray) -> float:
    """How well nine in ten loud frames correlate with the frame 0.1 s earlier, allowing for a glide of pitch."""
    magnitude, gap = np.abs(x), round(0.1 * RATE / HOP)
    energy = (magnitude**2).sum(1)
    loud = np.flatnonzero(np.minimum(energy[gap:], energy[:-gap]) > 0.01 * energy.max())
    if not len(loud):  # a click or a beep, too short to be told from another
        return 1.0
    shapes = _unit(magnitude - magnitude.mean(1, keepdims=True))
    stretches = (np.maximum(1 - np.abs(BINS[:, None] - BINS * factor), 0) for factor in np.linspace(0.92, 1.08, 9))
    best = np.max([(shapes[loud + gap] * (shapes[loud] @ stretch)).sum(1) for stretch in stretches], 0)
    return float(np.quantile(best, 0.1))


def _audible_seconds(x: np.ndarray) -> float:
    """The time within 30 dB of the loudest frame."""
    energy = (np.abs(x) ** 2).sum(1)
    return float((energy > 1e-3 * energy.max()).sum() * HOP / RATE)
