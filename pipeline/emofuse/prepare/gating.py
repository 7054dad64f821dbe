"""Non-stationary spectral gating (Sainburg et al., 2020), as the noisereduce package does it with its defaults.

That package imports torch and works in float64, which took longer than all the rest of a waveform's preparation.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emofuse.prepare.sound import RATE

FFT, OVERLAP = 1024, 4
HOP = FFT // OVERLAP
PADDING = 4096  # samples; the noise floor is a moving average, which this keeps above zero at the edges
FLOOR_STEPS = 2 * RATE / HOP  # the time constant of that average
THRESHOLD, SLOPE = 2, 10  # of the sigmoid, in multiples of the floor above the floor
SMOOTH_BINS, SMOOTH_STEPS = 16, 3  # half the width of the mask's blur
WINDOW = np.hanning(FFT + 1)[:-1].astype(np.float32)


def gate(sound: np.ndarray, strength: float) -> np.ndarray:
    """Turn down, by the share `strength`, whatever stays near its frequency's noise floor."""
    margin = PADDING + FFT // 2
    spectra = np.fft.rfft(sliding_window_view(np.pad(sound, margin), FFT)[::HOP] * WINDOW, norm="ortho")
    magnitudes = np.abs(spectra)
    floor = _moving_average(_moving_average(magnitudes)[::-1])[::-1]
    mask = 0.5 + 0.5 * np.tanh(SLOPE / 2 * (magnitudes / floor.clip(1e-30) - 1 - THRESHOLD))
    mask = cv2.sepFilter2D(mask, -1, _triangle(SMOOTH_BINS), _triangle(SMOOTH_STEPS), borderType=cv2.BORDER_CONSTANT)
    pieces = np.fft.irfft(spectra * (mask * strength + (1 - strength)), norm="ortho") * WINDOW
    hops = np.zeros((len(pieces) + OVERLAP - 1, HOP), np.float32)
    for number, quarters in enumerate(np.split(pieces, OVERLAP, 1)):
        hops[number : number + len(pieces)] += quarters
    return hops.ravel()[margin : margin + len(sound)] / (WINDOW**2).sum() * HOP


def _moving_average(steps: np.ndarray) -> np.ndarray:
    """Exponential, from the first step on."""
    share = (float(np.sqrt(1 + 4 * FLOOR_STEPS**2)) - 1) / (2 * FLOOR_STEPS**2)
    averages, last = share * steps, steps[0]
    for row in averages:
        row += (1 - share) * last
        last = row
    return averages


def _triangle(half: int) -> np.ndarray:
    return np.bartlett(2 * half + 3)[1:-1] / (half + 1)
