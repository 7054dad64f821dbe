"""How a corpus is read and split."""

from typing import Annotated, Literal

from pydantic import Field

from emofuse.settings.section import Section, Share

Layout = Literal["manifest", "meld", "ravdess", "crema_d", "banglaser", "class_folders"]
Column = Literal["id", "label", "video", "audio", "text", "speaker", "dialogue", "turn", "split", "start", "end"]


class CorpusSettings(Section):
    encoding: str = "utf-8"
    columns: dict[Column, str | None] = {}
    labels: dict[str, str | None] = {}
    max_failed: Share = 0.25


class SplitSettings(Section):
    folds: Annotated[int, Field(ge=2)] = 5
    dev_share: Annotated[float, Field(gt=0, le=0.5)] = 0.15
