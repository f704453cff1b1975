"""The types of fields in requests that workers import too, and so cannot live in the API."""

from typing import Annotated

from pydantic import Field

from subscribers.models import Tag

Id = Annotated[int, Field(ge=1, lt=2**63)]
TagName = Annotated[
    str, Field(min_length=1, max_length=Tag.NAME_LENGTH, pattern=rf"^[^\x00{Tag.SEPARATORS}]+$")
]
