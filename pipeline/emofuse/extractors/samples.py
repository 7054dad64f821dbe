"""A fixed, made-up input for each modality, on which int8 layers measure their channels and models are checked."""

from typing import Any

import numpy as np

from emofuse.extractors.spec import Spec
from emofuse.extractors.text.passages import Turn
from emofuse.prepare.transcripts import Transcript
from emofuse.prepare.waveforms import RATE, Waveform

TEXT = (
    "Oh no, I can't believe that you did it again! Why? We were so happy in 2019, and now it's over. "
    "আজ আমার মন খুব খারাপ, কিন্তু কাল অনেক আনন্দ হবে।"
)


def sample(spec: Spec) -> Any:
    if spec.modality == "text":
        return Turn((TEXT,), 0) if spec.fitted == "labels" else Transcript(TEXT, ())
    random = np.random.RandomState(0)  # the generator whose stream numpy never changes
    if spec.modality == "video":
        blobs = sum(
            np.kron(random.rand(224 // size, 224 // size, 3), np.ones((size, size, 1))) * size
            for size in (2, 8, 28, 56)
        )
        return np.asarray(blobs * 255 / 94, np.uint8)[None]
    # Syllables: a gliding pitch whose harmonics change weight five times a second, with pauses and some hiss.
    time = np.arange(3 * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(160 + 50 * np.sin(2 * time)) / RATE
    voice = sum(
        np.sin(k * phase) * np.interp(time, np.linspace(0, 3, 16), random.rand(16) ** 4) / k for k in range(1, 25)
    )
    sound = (voice + 0.02 * random.randn(len(time))) * np.maximum(np.sin(9 * time) + 0.5, 0.01)
    return Waveform(np.asarray(sound / sound.std(), np.float32), len(time))
