"""Checking YAML against a schema, and saying what is wrong in the user's terms: file, line, key, nearest choice."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from toyblocks.config.yaml_tree import Place, Tree, parse_tree
from toyblocks.errors import InputError, suggest

MAX_MESSAGES = 5

_SHAPES = {
    **dict.fromkeys(("model_type", "model_attributes_type", "dict_type"), "expected 'key: value' pairs"),
    **dict.fromkeys(("list_type", "tuple_type", "set_type", "frozen_set_type"), "expected a list, such as [a, b]"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "expected a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "expected a number, such as 0.5"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "expected true or false"),
    **dict.fromkeys(("string_type", "path_type"), "expected text"),
}


def _locate(tree: Tree, error: ErrorDetails) -> Place:
    """The error's place in the file. Pydantic's own also holds the names of the union members that it tried."""
    place: Place = ()
    parts = error["loc"]
    for index, part in enumerate(parts):
        value = _value_at(tree, place)
        inside = (*place, part)
        # A member's tag can equal one of its keys, as in ("pddl", "pddl"); only a container can be entered early.
        if inside in tree.lines and isinstance(value, dict | list) and _has(value, part):
            rest = parts[index + 1 :]
            if not (rest and isinstance(value, dict) and rest[0] in value and (*inside, rest[0]) not in tree.lines):
                place = inside
    return place


def _has(container: dict | list, part: str | int) -> bool:
    return part in container if isinstance(container, dict) else isinstance(part, int) and part < len(container)


def _value_at(tree: Tree, place: Place) -> Any:
    value = tree.values
    for part in place:
        value = value[part]
    return value


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, TypeAliasType):
        yield from _models_in(annotation.__value__)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    else:
        for argument in get_args(annotation):
            yield from _models_in(argument)


def _valid_keys(model: type[BaseModel], place: Place, given: Mapping[str, Any]) -> list[str]:
    """The keys of the section at `place`; of a union's members, those of the one that fits `given` best."""
    models = [model]
    for part in place:
        fields = [one.model_fields[part] for one in models if isinstance(part, str) and part in one.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] if fields else models

    def fit(one: type[BaseModel]) -> tuple[int, int]:
        shared = {key: field.annotation for key, field in one.model_fields.items() if key in given}
        tags = sum(get_origin(kind) is Literal and given[key] in get_args(kind) for key, kind in shared.items())
        return tags, len(shared)

    return [field.alias or key for key, field in max(models, key=fit).model_fields.items()] if models else []


def _cause(error: ErrorDetails, place: Place, tree: Tree, model: type[BaseModel]) -> str:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    shown = "nothing" if value is None else repr(value) if len(repr(value)) < 60 else f"{repr(value)[:57]}..."
    if kind == "extra_forbidden" and place:
        key = str(place[-1])
        if value is None and (" " in key or ":" in key or key.isdigit()):
            return "unknown key. Inside {...}, put a space after each colon and quotes around text that holds a comma."
        return f"unknown key. {suggest(key, _valid_keys(model, place[:-1], _value_at(tree, place[:-1])))}"
    if kind == "missing":
        part = error["loc"][-1]
        return f"the key '{part}' is missing." if isinstance(part, str) else f"too few values in {shown}."
    if kind in ("literal_error", "enum") and (choices := re.findall(r"'([^']*)'", context["expected"])):
        return f"{shown} is not a choice here. {suggest(str(value), choices)}"
    if kind in ("value_error", "assertion_error"):
        return f"{str(context['error']).rstrip('.')}.".replace("?.", "?")
    if kind in _SHAPES:
        return f"{_SHAPES[kind]}, but found {shown}."
    message = re.sub(r"^(Input|Value|String|List|Tuple) | after validation", "", error["msg"])
    return f"{message}, but found {shown}." if message.startswith("should") else f"{message.rstrip('.')}."


def _where(place: Place, tree: Tree, source: str) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in place).removeprefix(".")
    return f"{source}, line {tree.lines[place]}: {f'{key}: ' if key else ''}"


def _explain(errors: list[ErrorDetails], tree: Tree, model: type[BaseModel], source: str) -> str:
    found: dict[Place, ErrorDetails] = {}
    for error in errors:
        found.setdefault(_locate(tree, error), error)
    # A fault inside a section explains those of the section itself: a missing key, or union members that don't fit.
    outer = {place[:length] for place in found for length in range(len(place))}
    places = sorted((place for place in found if place not in outer), key=tree.lines.__getitem__)
    return "\n".join(_where(one, tree, source) + _cause(found[one], one, tree, model) for one in places[:MAX_MESSAGES])


def _reread(errors: list[ErrorDetails], tree: Tree) -> bool:
    """Mend what only the schema can tell: `7` as a name is text, and a section left empty has its defaults."""
    mended = False
    for error in errors:
        place = _locate(tree, error)
        value, spelling = _value_at(tree, place), tree.spellings.get(place)
        if place and spelling and error["type"] in ("string_type", "path_type") and isinstance(value, int | float):
            _value_at(tree, place[:-1])[place[-1]], mended = spelling, True
        elif place and value is None and error["type"] == "model_type" and isinstance(place[-1], str):
            _value_at(tree, place[:-1])[place[-1]], mended = {}, True
    return mended


def _refuse_truth_as_number(result: BaseModel, tree: Tree, source: str) -> None:
    """Pydantic takes `true` for the number 1, which nobody means."""
    for place, spelling in tree.spellings.items():
        if spelling.lower() in ("true", "false"):
            value: Any = result
            for part in place:
                inside = isinstance(part, int) and isinstance(value, list | tuple) and part < len(value)
                value = value[part] if inside else getattr(value, str(part), None)
            if type(value) in (int, float):
                raise InputError(f"{_where(place, tree, source)}expected a number, but found {spelling}.")


def validate_yaml[Model: BaseModel](text: str, model: type[Model], source: str, context: Mapping[str, Any]) -> Model:
    """The YAML `text` as `model`. `source` names the file in messages, and validators are given `context`."""
    tree = parse_tree(text, source)
    while True:
        try:
            result = model.model_validate(tree.values, context=context)
            _refuse_truth_as_number(result, tree, source)
            return result
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
            if not _reread(errors, tree):
                raise InputError(_explain(errors, tree, model, source)) from None
