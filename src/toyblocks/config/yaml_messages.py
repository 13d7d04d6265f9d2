"""Saying what a schema finds wrong with a YAML file in the user's terms: file, line, key, cause and nearest choice."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from toyblocks.config.settings import NAME_PATTERN
from toyblocks.config.yaml_document import Document, Place
from toyblocks.errors import suggest

MAX_MESSAGES = 5
MAX_SHOWN = 60  # characters of the user's own text

#: What pydantic's errors of type mean.
_EXPECTED = {
    **dict.fromkeys(("model_type", "model_attributes_type", "dict_type"), "'key: value' pairs"),
    **dict.fromkeys(("list_type", "tuple_type", "set_type", "frozen_set_type"), "a list, such as [a, b]"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "a number, such as 0.5"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    **dict.fromkeys(("string_type", "path_type"), "text"),
}


def _contains(container: Any, part: str | int) -> bool:
    if isinstance(container, list):
        return isinstance(part, int) and part < len(container)
    return isinstance(container, dict) and part in container


def locate(error: ErrorDetails, document: Document) -> Place:
    """The error's place in the file. Pydantic's own also holds the names of the union members that it tried."""
    place: Place = ()
    parts = error["loc"]
    for part, following in zip(parts, (*parts[1:], None), strict=False):
        container = document.value_at(place)
        inside = (*place, part)
        if inside not in document.lines or not _contains(container, part):
            continue
        # A member's name can equal one of its keys, as in ("pddl", "pddl"). Then the key is still to come.
        key_follows = isinstance(container, dict) and following in container
        if not key_follows or (*inside, following) in document.lines:
            place = inside
    return place


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, TypeAliasType):
        yield from _models_in(annotation.__value__)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    else:
        for argument in get_args(annotation):
            yield from _models_in(argument)


def _likeness(model: type[BaseModel], given: Mapping[str, Any]) -> tuple[int, int]:
    """How many of the given values are tags of the model, and how many of the given keys it has."""
    shared = {key: field.annotation for key, field in model.model_fields.items() if key in given}
    tags = [key for key, kind in shared.items() if get_origin(kind) is Literal and given[key] in get_args(kind)]
    return len(tags), len(shared)


def _valid_keys(model: type[BaseModel], place: Place, given: Mapping[str, Any]) -> list[str]:
    """The keys of the section at `place`; of a union's members, those of the one that is most like `given`."""
    models = [model]
    for part in place:
        fields = [outer.model_fields[str(part)] for outer in models if part in outer.model_fields]
        if fields:
            models = [inner for field in fields for inner in _models_in(field.annotation)]
    if not models:
        return []
    likest = max(models, key=lambda candidate: _likeness(candidate, given))
    return [field.alias or key for key, field in likest.model_fields.items()]


def _shown(value: Any) -> str:
    text = "nothing" if value is None else repr(value)
    return text if len(text) < MAX_SHOWN else f"{text[: MAX_SHOWN - 3]}..."


def _unknown_key(value: Any, place: Place, document: Document, model: type[BaseModel]) -> str:
    key = str(place[-1])
    section = place[:-1]
    given = document.value_at(section)
    shares_its_line = any(document.lines[*section, other] == document.lines[place] for other in given if other != key)
    is_stray_text = " " in key or ":" in key or key.isdigit() or shares_its_line
    if value is None and is_stray_text:
        return "unknown key. Inside {...}, put a space after each colon and quotes around text that holds a comma."
    return f"unknown key. {suggest(key, _valid_keys(model, section, given))}"


def _cause(error: ErrorDetails, place: Place, document: Document, model: type[BaseModel]) -> str:
    kind = error["type"]
    value = error["input"]
    context = error.get("ctx", {})
    if kind == "extra_forbidden" and place:
        return _unknown_key(value, place, document, model)
    if kind == "missing":
        part = error["loc"][-1]
        return f"the key '{part}' is missing." if isinstance(part, str) else f"too few values in {_shown(value)}."
    if kind in ("literal_error", "enum") and (choices := re.findall(r"'([^']*)'", context["expected"])):
        return f"{_shown(value)} is not a choice here. {suggest(str(value), choices)}"
    if kind in ("value_error", "assertion_error"):
        return f"{str(context['error']).rstrip('.')}.".replace("?.", "?")
    if kind == "string_pattern_mismatch" and context["pattern"] == NAME_PATTERN:
        return f"{_shown(value)} can't be a name. Use up to 40 of A-Z, a-z, 0-9, _ and -, a letter or digit first."
    if kind in _EXPECTED:
        return f"expected {_EXPECTED[kind]}, but found {_shown(value)}."
    message = re.sub(r"^(Input|Value|String|List|Tuple) | after validation", "", error["msg"])
    return f"{message}, but found {_shown(value)}." if message.startswith("should") else f"{message.rstrip('.')}."


def at_place(cause: str, place: Place, document: Document, source: str) -> str:
    """Such as `x.yaml, line 3: tasks[0].height: CAUSE`."""
    steps = (f"[{part}]" if isinstance(part, int) else f".{part[:MAX_SHOWN]}" for part in place)
    key = "".join(steps).removeprefix(".")
    parts = (f"{source}, line {document.lines[place]}", key, cause)
    return ": ".join(part for part in parts if part)


def explain(errors: list[ErrorDetails], document: Document, model: type[BaseModel], source: str) -> str:
    """A line for each of the first few faults."""
    first_errors: dict[Place, ErrorDetails] = {}
    for error in errors:
        first_errors.setdefault(locate(error, document), error)
    # A fault inside a section explains those of the section itself: a missing key, or union members that don't fit.
    sections = {place[:length] for place in first_errors for length in range(len(place))}
    innermost = [place for place in first_errors if place not in sections]
    lines = []
    for place in sorted(innermost, key=document.lines.__getitem__)[:MAX_MESSAGES]:
        cause = _cause(first_errors[place], place, document, model)
        lines.append(at_place(cause, place, document, source))
    return "\n".join(lines)
