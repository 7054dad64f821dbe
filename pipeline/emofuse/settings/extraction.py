"""How extractors are built and tuned."""

from typing import Annotated, Literal

from pydantic import Field

from emofuse.settings.section import Context, Count, Modality, Names, Rate, Section

Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]


class ExtractorOptions(Section):
    """Changes to a built-in extractor, a new one that is `like` a built-in, or a `file` of features."""

    like: str | None = None
    model: str | None = None
    layers: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1)] | None = None
    side: Annotated[int, Field(ge=32, le=1024)] | None = None
    grid: Annotated[Count, Field(le=8)] | None = None
    modality: Modality | None = None
    file: Annotated[str, Field(min_length=1)] | None = None
    columns: Names = ()


def feature_files(names: tuple[str, ...], extractors: dict[str, ExtractorOptions]) -> dict[str, str]:
    """The file of each of these extractors whose features were computed elsewhere."""
    return {name: file for name in names if name in extractors and (file := extractors[name].file)}


class TuningSettings(Section):
    epochs: Count = 3
    batch: Count = 32
    learning_rate: Rate = 5e-5
    frozen_layers: Annotated[int, Field(ge=0)] = 0
    dropped_layers: Annotated[int, Field(ge=0)] = 0
    context: Context = "none"
