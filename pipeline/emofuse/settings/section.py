"""What the sections of params.yaml are built from."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

Modality = Literal["video", "audio", "text"]
MODALITIES: tuple[Modality, ...] = get_args(Modality)
Context = Literal["none", "past", "both"]

Count = Annotated[int, Field(ge=1, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0)]


def listed(value: object) -> object:
    """`-S audio=wav2vec2` means the same as `-S audio=[wav2vec2]`."""
    return [value] if isinstance(value, str) else value or []


def all_or_count(value: object) -> object:
    if value != "all" and not (type(value) is int and value >= 1):
        raise PydanticCustomError("count", "Give a number of clips from 1 up, or all")
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)
