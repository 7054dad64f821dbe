"""How frames, waveforms and transcripts are prepared."""

from typing import Annotated, Literal

from pydantic import Field

from emofuse.limits import LONG_CLIP_SECONDS
from emofuse.settings.section import Count, Section, Share

Detector = Literal["libfacedetection", "haar", "opencv", "yunet", "centerface", "retinaface"]


class FrameSettings(Section):
    count: Annotated[Count, Field(le=64)] = 5
    size: Annotated[int, Field(ge=32, le=1024)] = 224
    crop_faces: bool = True
    zoom: Annotated[float, Field(ge=0.5, le=2)] = 1.25
    detector: Detector = "libfacedetection"
    no_face: Literal["whole", "mask"] = "whole"


class WaveformSettings(Section):
    seconds: Annotated[float, Field(ge=0.5, le=LONG_CLIP_SECONDS)] = LONG_CLIP_SECONDS
    gating: Share = 0.5


class TranscriptSettings(Section):
    remove_stop_words: bool = True
    transcribe: bool = False
    model: str = "openai/whisper-small"
    language: str | None = None
