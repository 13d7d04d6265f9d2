"""The base of every section of the experiment file. Each section is defined beside the code that uses it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

#: Safe as the name of a folder, and as a wildcard of a rule.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]


class Settings(BaseModel):
    """Immutable, with unknown keys and non-finite numbers refused; a field's docstring is its documentation."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
