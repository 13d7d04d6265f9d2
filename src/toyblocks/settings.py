"""The base of every section of the experiment file. Each section is defined beside the code that uses it."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Immutable, with unknown keys and non-finite numbers refused; a field's docstring is its documentation."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
