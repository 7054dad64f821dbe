"""How frames, waveforms and transcripts are prepared."""

from typing import Annotated, Literal

from pydantic import Field

from emofuse.settings.section import Count, Section, Share

Detector = Literal["haar", "opencv", "yunet", "centerface", "retinaface", "mtcnn", "mediapipe", "dlib"]


class FrameSettings(Section):
    count: Annotated[Count, Field(le=64)] = 5
    size: Annotated[int, Field(ge=32, le=1024)] = 224
    crop_faces: bool = True
    zoom: Annotated[float, Field(ge=0.5, le=2)] = 1.25
    detector: Detector = "haar"
    no_face: Literal["whole", "mask"] = "whole"


class WaveformSettings(Section):
    seconds: Annotated[float, Field(ge=0.5, le=30)] = 5
    gating: Share = 0.5


class TranscriptSettings(Section):
    remove_stop_words: bool = True
    transcribe: bool = False
    model: str = "openai/whisper-small"
    language: str | None = None
