"""params.yaml as typed, validated settings. The comments in params.yaml explain each one."""

from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from emofuse.errors import ParamsError, UserError, suggest
from emofuse.settings.corpus import CorpusSettings, Layout, NamedCorpus, SplitSettings
from emofuse.settings.extraction import ExtractorOptions, Precision, TuningSettings
from emofuse.settings.model import METRICS, PLAIN, Adapt, Attention, Fusion, NetworkSettings, Task, TrainingSettings
from emofuse.settings.preparation import FrameSettings, TranscriptSettings, WaveformSettings
from emofuse.settings.report import ReportSettings
from emofuse.settings.section import MODALITIES, Context, Count, Modality, Names, Section, all_or_count, listed

__all__ = ["MODALITIES", "Modality", "Settings", "load", "validate"]


class Settings(Section):
    data: Annotated[str, Field(min_length=1)] = "demo"
    layout: Layout = "manifest"
    corpora: dict[Annotated[str, Field(pattern=r"^\w[\w-]*$")], NamedCorpus] = {}
    video: Names = ("dinov2",)
    audio: Names = ("whisper",)
    text: Names = ("xlmr",)
    task: Task = "classification"
    metric: str = "auto"
    fusion: Fusion = "concat"
    attention: Attention = "both"
    adapt: Adapt = "none"
    reference_clips: Annotated[int | str, BeforeValidator(all_or_count)] = "all"
    seeds: Count = 3
    context: Context = "none"
    baselines: Annotated[tuple[Literal["svm", "bimodal"], ...], BeforeValidator(listed)] = ()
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

    @model_validator(mode="after")
    def _is_consistent(self) -> Settings:
        if self.metric not in ("auto", *(known := METRICS[self.task])):
            raise UserError(
                f"params.yaml: metric can't be '{self.metric}' for {self.task}. {suggest(self.metric, known)}"
            )
        if self.corpora and all(own.use == "none" for own in self.corpora.values()):
            raise UserError("params.yaml: every corpus has `use: none`. Give one of them another use.")
        if "svm" in self.baselines and self.task != "classification":
            raise UserError(f"params.yaml: the svm baseline is a classifier. Remove it from baselines for {self.task}.")
        if self.adapt == "speaker" and not self.network.probes:
            raise UserError("params.yaml: `adapt: speaker` corrects the probes, so it needs network.probes: true.")
        return self

    @property
    def others(self) -> int | None:
        """How many of its speaker's other clips a clip is adapted from. None is all."""
        return self.reference_clips if self.adapt == "speaker" and isinstance(self.reference_clips, int) else None

    @property
    def caveats(self) -> list[str]:
        """What stands beside every score that is made with these settings."""
        clips = (
            "their unlabelled test clips" if self.others is None else f"{self.others} of their unlabelled test clips"
        )
        return {
            "none": [],
            "speaker": [f"adapted to each speaker, from {clips}"],
            "corpus": ["each corpus is centred on its own mean, which reads unlabelled test clips"],
        }[self.adapt]

    def with_plain(self) -> dict[str, Settings]:
        """These settings and, if they adapt, the same without, by what ends the names of their models."""
        return {"": self} | ({} if self.adapt == "none" else {PLAIN: self.model_copy(update={"adapt": "none"})})

    def names(self, modality: Modality) -> tuple[str, ...]:
        """The extractors chosen for a modality."""
        return tuple(dict.fromkeys(getattr(self, modality)))

    def each_corpus(self) -> dict[str, Settings]:
        """The settings that would read each corpus alone, in the order of their clips' ids. A lone one has no name."""
        alone = {
            name: {"data": own.data, "layout": own.layout, "corpus": own.over(self.corpus), "corpora": {}}
            for name, own in sorted(self.corpora.items(), key=lambda item: f"{item[0]}/")
            if own.use != "none"
        }
        return {name: self.model_copy(update=values) for name, values in alone.items()} or {"": self}

    def changed(self, changes: dict[str, Any]) -> Settings:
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
    except UserError as error:
        raise ParamsError(*error.args) from None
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
