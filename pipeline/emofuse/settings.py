"""params.yaml as typed, validated settings. The comments in params.yaml explain each one."""

from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from emofuse.errors import UserError, suggest

Modality = Literal["video", "audio", "text"]
MODALITIES: tuple[Modality, ...] = get_args(Modality)
Fusion = Literal["concat", "sum", "average", "hadamard"]
Attention = Literal["both", "forward", "reverse", "none"]
Context = Literal["none", "past", "both"]
Layout = Literal["manifest", "meld", "ravdess", "crema_d", "banglaser", "class_folders"]
Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]
Detector = Literal["haar", "opencv", "yunet", "centerface", "retinaface", "mtcnn", "mediapipe", "dlib"]
Column = Literal["id", "label", "video", "audio", "text", "speaker", "dialogue", "turn", "split", "start", "end"]

Count = Annotated[int, Field(ge=1, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0)]


def _listed(value: object) -> object:
    """`-S audio=wav2vec2` means the same as `-S audio=[wav2vec2]`."""
    return [value] if isinstance(value, str) else value or []


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)


class CorpusSettings(Section):
    encoding: str = "utf-8"
    columns: dict[Column, str | None] = {}
    labels: dict[str, str | None] = {}
    max_failed: Share = 0.25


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


class ExtractorOptions(Section):
    """Changes to a built-in extractor, or a new one that is `like` a built-in."""

    like: str | None = None
    model: str | None = None
    layers: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1)] | None = None
    side: Annotated[int, Field(ge=32, le=1024)] | None = None
    grid: Annotated[Count, Field(le=8)] | None = None


class TuningSettings(Section):
    epochs: Count = 3
    batch: Count = 32
    learning_rate: Rate = 5e-5
    frozen_layers: Annotated[int, Field(ge=0)] = 0
    context: Context = "none"


class SplitSettings(Section):
    folds: Annotated[int, Field(ge=2)] = 5
    dev_share: Annotated[float, Field(gt=0, le=0.5)] = 0.15


class NetworkSettings(Section):
    probes: bool = True
    residual: bool = True
    width: Annotated[int, Field(ge=8, le=2048, multiple_of=2)] = 32
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    modality_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.15
    extractors: Literal["all", "best"] = "all"
    word_encoder: Literal["bilstm", "cnn"] = "bilstm"
    sizes: Literal["light", "table1"] = "light"


class TrainingSettings(Section):
    epochs: Count = 12
    patience: Count = 3
    batch: Count = 32
    learning_rate: Rate = 0.0007
    weight_decay: Annotated[float, Field(ge=0)] = 0.01


class ReportSettings(Section):
    media: bool = True


class Settings(Section):
    data: Annotated[str, Field(min_length=1)] = "demo"
    layout: Layout = "manifest"
    video: Names = ("dinov2",)
    audio: Names = ("whisper",)
    text: Names = ("xlmr",)
    fusion: Fusion = "concat"
    attention: Attention = "both"
    seeds: Count = 3
    context: Context = "none"
    baselines: Annotated[tuple[Literal["svm", "bimodal"], ...], BeforeValidator(_listed)] = ()
    precision: Precision = "auto"
    corpus: CorpusSettings = CorpusSettings()
    frames: FrameSettings = FrameSettings()
    waveforms: WaveformSettings = WaveformSettings()
    transcripts: TranscriptSettings = TranscriptSettings()
    extractors: dict[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_]*$")], ExtractorOptions] = {}
    tuning: TuningSettings = TuningSettings()
    splits: SplitSettings = SplitSettings()
    network: NetworkSettings = NetworkSettings()
    training: TrainingSettings = TrainingSettings()
    report: ReportSettings = ReportSettings()

    def names(self, modality: Modality) -> tuple[str, ...]:
        """The extractors chosen for a modality."""
        return tuple(dict.fromkeys(getattr(self, modality)))

    def changed(self, changes: dict[str, Any]) -> "Settings":
        """A copy with other values at dotted names, such as `frames.count`."""
        values = self.model_dump()
        for name, value in changes.items():
            *sections, last = name.split(".")
            section = values
            for part in sections:
                section = section.setdefault(part, {})
                if not isinstance(section, dict):
                    raise UserError(f"'{name}' is not a param: '{part}' has no settings under it.")
            section[last] = deepcopy(value)
        return validate(values)


def load(path: Path) -> Settings:
    try:
        # YAML 1.2, as DVC reads it: `1e-06` is a number and `no` is a word.
        return validate(YAML(typ="safe").load(path) or {})
    except FileNotFoundError:
        raise UserError(f"No params.yaml in {path.parent}. Go to a project, or run `emofuse init DIR`.") from None
    except YAMLError as error:
        raise UserError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None


def validate(values: object) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise UserError("\n".join(f"params.yaml: {_explain(dict(fault))}" for fault in error.errors())) from None


def _explain(fault: dict[str, Any]) -> str:
    place = [str(part) for part in fault["loc"] if part != "[key]"]
    name = ".".join(place)
    if fault["type"] == "extra_forbidden":
        return f"'{name}' is not a param. {suggest(place[-1], _section_at(place[:-1]).model_fields)}"
    if fault["type"] == "literal_error":
        valid = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{name} can't be '{fault['input']}'. {suggest(str(fault['input']), valid)}"
    return f"{name} can't be {fault['input']!r}. {fault['msg']}."


def _section_at(place: list[str]) -> type[BaseModel]:
    section: Any = Settings
    for part in place:
        section = get_args(section)[1] if get_origin(section) is dict else section.model_fields[part].annotation
    return section
