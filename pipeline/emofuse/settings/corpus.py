"""How a corpus is read and split."""

import json
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError

from emofuse.settings.section import Section, Share

Layout = str  # the name of a file in corpus/layouts
Column = Literal[
    "id", "label", "video", "audio", "text", "speaker", "dialogue", "turn", "split", "fold", "start", "end"
]


def _from_json(value: object) -> object:
    """DVC's -S can't write a key with spaces or letters outside ASCII, so the mapping may be one JSON string."""
    return json.loads(value) if isinstance(value, str) else value


class CorpusSettings(Section):
    encoding: str = "utf-8"
    columns: dict[Column, str | None] = {}
    labels: Annotated[dict[str, str | None], BeforeValidator(_from_json)] = {}
    sheet: str | None = None
    twins: Literal["matching", "plain"] = "matching"
    max_failed: Share = 0.25


def _explain_folds(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """One message, in place of one for each member of the union."""
    try:
        return validate(value)
    except ValidationError:
        raise PydanticCustomError("folds", "Give a number from 2 up, or 'speakers' to leave one speaker out") from None


class SplitSettings(Section):
    folds: Annotated[Annotated[int, Field(ge=2)] | Literal["speakers"], WrapValidator(_explain_folds)] = 5
    dev_share: Annotated[float, Field(gt=0, le=0.5)] = 0.15
