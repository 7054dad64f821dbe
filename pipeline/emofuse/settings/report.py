"""What the report shows."""

from typing import Annotated

from pydantic import BeforeValidator

from emofuse.settings.section import Section, listed


class ReportSettings(Section):
    media: bool = True
    by: Annotated[tuple[str, ...], BeforeValidator(listed)] = ("auto",)
