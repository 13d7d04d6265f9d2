"""Checking a YAML file against a schema."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from toyblocks.config.punctuation import plain_text
from toyblocks.config.yaml_document import Document, Place, parse_document
from toyblocks.config.yaml_messages import at_place, explain, locate
from toyblocks.errors import InputError

_WORD_OR_NUMBER = re.compile(r"[A-Za-z][\w-]*|[-+]?[\d.]+(e[-+]?\d+)?", re.ASCII)


def _plain_words(document: Document, place: Place) -> bool:
    """Make the words and numbers in a refused value plain, such as a minus that is a dash. True if any changed."""
    changed = False
    for inside, spelling in document.spellings.items():
        plain = spelling if spelling.isascii() else plain_text(spelling)
        if inside and inside[: len(place)] == place and plain != spelling and _WORD_OR_NUMBER.fullmatch(plain):
            document.replace(inside, plain)
            document.spellings[inside] = plain
            changed = True
    return changed


def _mend(error: ErrorDetails, document: Document) -> bool:
    """Mend what only the schema can tell: `7` as a name is text, and a section left empty has its defaults."""
    place = locate(error, document)
    if not place:
        return False
    value = document.value_at(place)
    if error["type"] in ("string_type", "path_type") and isinstance(value, int | float):
        document.replace(place, document.spellings[place])
        return True
    if error["type"] == "model_type" and value is None and isinstance(place[-1], str):
        document.replace(place, {})
        return True
    return _plain_words(document, place)


def _setting_at(settings: BaseModel, place: Place) -> Any:
    value: Any = settings
    for part in place:
        is_index = isinstance(part, int) and isinstance(value, list | tuple) and part < len(value)
        value = value[part] if is_index else getattr(value, str(part), None)
    return value


def _refuse_truth_as_number(settings: BaseModel, document: Document, source: str) -> None:
    """Pydantic takes `true` for the number 1, which nobody means."""
    for place, spelling in document.spellings.items():
        if spelling.lower() in ("true", "false") and type(_setting_at(settings, place)) in (int, float):
            raise InputError(at_place(f"expected a number, but found {spelling}.", place, document, source))


def validate_yaml[Model: BaseModel](text: str, model: type[Model], source: str, context: Mapping[str, Any]) -> Model:
    """The YAML `text` as `model`. `source` names the file in messages, and validators are given `context`."""
    document = parse_document(text, source)
    while True:
        try:
            settings = model.model_validate(document.values, context=context)
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
            mended = [_mend(error, document) for error in errors]
            if not any(mended):
                raise InputError(explain(errors, document, model, source)) from None
        else:
            _refuse_truth_as_number(settings, document, source)
            return settings
