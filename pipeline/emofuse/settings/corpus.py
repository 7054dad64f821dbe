"""How a corpus is read and split."""

import json
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import PydanticCustomError

from emofuse.settings.section import Section, Share

Layout = str  # the name of a file in corpus/layouts
Column = Literal[
    "id", "label", "video", "audio", "text", "speaker", "dialogue", "turn", "split", "fold", "start", "end"
]
Use = Literal["both", "train", "test", "none"]
Title = str | tuple[str, ...] | None  # a label may have several columns
LABEL_PART = "label:"


def label_titles(titles: Iterable[str]) -> dict[str, str | None]:
    return {"label": None, **{f"{LABEL_PART}{title}": title for title in titles}}


def _from_json(value: object) -> object:
    """DVC's -S can't write a key with spaces or letters outside ASCII, so the mapping may be one JSON string."""
    return json.loads(value) if isinstance(value, str) else value


def _one_title_each(columns: dict[Column, Title]) -> dict[Column, Title]:
    for column, title in columns.items():
        if isinstance(title, tuple) and (column != "label" or not title):
            raise PydanticCustomError("columns", "Give {column} one title", {"column": column})
    return columns


Columns = Annotated[dict[Column, Title], AfterValidator(_one_title_each)]
Labels = Annotated[dict[str, str | None], BeforeValidator(_from_json)]


class CorpusSettings(Section):
    encoding: str = "utf-8"
    columns: Columns = {}
    labels: Labels = {}
    sheet: str | None = None
    pattern: str | None = None
    twins: Literal["matching", "plain"] = "matching"
    max_failed: Share = 0.25

    def titles(self) -> dict[str, str | None]:
        """`columns`, with each of a label's several columns under a key of its own."""
        titles: dict[str, str | None] = {}
        for column, title in self.columns.items():
            titles |= label_titles(title) if isinstance(title, tuple) else {column: title}
        return titles


class NamedCorpus(Section):
    """One of `corpora`. What it leaves out comes from `corpus`, whose `labels` apply after its own."""

    data: Annotated[str, Field(min_length=1)]
    layout: Layout = "manifest"
    use: Use = "both"
    columns: Columns = {}
    labels: Labels = {}
    encoding: str | None = None
    sheet: str | None = None
    pattern: str | None = None

    def over(self, shared: CorpusSettings) -> CorpusSettings:
        own = self.model_dump(include={"encoding", "sheet", "pattern"}, exclude_none=True)
        return shared.model_copy(update=own | {"columns": shared.columns | self.columns, "labels": self.labels})


def _explain_folds(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """One message, in place of one for each member of the union."""
    try:
        return validate(value)
    except ValidationError:
        raise PydanticCustomError("folds", "Give a number from 2 up, or 'speakers' to leave one speaker out") from None


class SplitSettings(Section):
    folds: Annotated[Annotated[int, Field(ge=2)] | Literal["speakers"], WrapValidator(_explain_folds)] = 5
    dev_share: Annotated[float, Field(gt=0, le=0.5)] = 0.15
