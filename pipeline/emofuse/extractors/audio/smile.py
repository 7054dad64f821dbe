"""openSMILE's feature sets. Its licence is non-commercial, and covers the features and models built on them."""

import tempfile
from pathlib import Path

import numpy as np
import opensmile

from emofuse.extractors.audio.pooling import at_speech_level, per_second
from emofuse.extractors.base import Extractor, Parts
from emofuse.prepare.waveforms import RATE, Waveform

SHORTEST = RATE // 2  # samples; input shorter than a set's windows gives NaN
VOICED = 0.25  # of a clip's greatest loudness

# The MNN paper's set (section 4.1.2). Each stage is (instance, component, the level that it reads, options).
STAGES = (
    ("frames", "cFramer", "wave", "frameSize=0.1 frameStep=0.0333333 frameCenterSpecial=left"),
    ("windowed", "cWindower", "frames", "winFunc=ham"),
    ("complex", "cTransformFFT", "windowed", ""),
    ("spectrum", "cFFTmagphase", "complex", ""),
    ("mels", "cMelspec", "spectrum", "nBands=26 lofreq=20 hifreq=8000 usePower=1"),
    ("mfcc", "cMfcc", "mels", "firstMfcc=1 lastMfcc=12"),
    ("tones", "cTonespec", "spectrum", "nOctaves=6 firstNote=55 usePower=1 dbA=1"),
    ("chroma", "cChroma", "tones", "octaveSize=12 silThresh=0"),
    ("loudness", "cIntensity", "frames", "intensity=0 loudness=1"),
    ("lld", "cVectorConcat", "mfcc;chroma;loudness", "includeSingleElementFields=1"),
)


def _config() -> str:
    lines = [
        "[componentInstances:cComponentManager]",
        "instance[dataMemory].type=cDataMemory",
        r"\{\cm[source{?}:source]}",
    ]
    for name, component, source, options in STAGES:
        lines += [
            "[componentInstances:cComponentManager]",
            f"instance[{name}].type={component}",
            f"[{name}:{component}]",
        ]
        lines += [f"reader.dmLevel={source}", f"writer.dmLevel={name}", *options.split()]
    return "\n".join([*lines, r"\{\cm[sink{?}:sink]}", ""])


class Egemaps(Extractor):
    """A standard set's functionals: one row a clip."""

    features = opensmile.FeatureSet.eGeMAPSv02

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.smile = self._smile()

    def _smile(self) -> opensmile.Smile:
        return opensmile.Smile(self.features, opensmile.FeatureLevel.Functionals)

    def _measure(self, clip: Waveform) -> np.ndarray:
        # openSMILE casts to 16 bits without clipping, so unit variance would wrap round.
        return np.asarray(self.smile(at_speech_level(clip, SHORTEST), RATE)[0].T)

    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        return [self._measure(clip) for clip in batch]


class Compare(Egemaps):
    features = opensmile.FeatureSet.ComParE_2016


class MnnSet(Egemaps):
    """A row of 49 a second, over voiced frames: mean and spread of 12 MFCCs and 12 chroma, and mean loudness."""

    def _smile(self) -> opensmile.Smile:
        self.folder = tempfile.TemporaryDirectory()
        config = Path(self.folder.name) / "mnn.conf"
        config.write_text(_config())
        return opensmile.Smile(str(config), "lld")

    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        clips = []
        for clip in batch:
            frames = self._measure(clip)
            threshold = VOICED * frames[:, -1].max()
            voiced = (second[second[:, -1] >= threshold] for second in per_second(frames, clip))
            clips.append(
                np.stack([np.concatenate([part.mean(0), part[:, :-1].std(0)]) for part in voiced if len(part)])
            )
        return clips
