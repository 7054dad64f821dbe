"""How extractors are built and tuned."""

from typing import Annotated, Literal

from pydantic import Field

from emofuse.settings.section import Context, Count, Rate, Section

Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]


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
