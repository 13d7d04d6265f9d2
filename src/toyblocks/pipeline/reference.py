"""The configuration reference, made from the schema: `python -m toyblocks.pipeline.reference docs/configuration.md`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from toyblocks.experiment.schema import Experiment
from toyblocks.pipeline.machine import MachineSettings
from toyblocks.render.look.values import Number

INTRODUCTION = """\
# Configuration reference

<!-- Generated from the schema: ./run python -m toyblocks.pipeline.reference docs/configuration.md -->

`config/experiments/<name>.yaml` builds into `results/<name>/`. Every key but `tasks` has a default, and paths are
relative to the experiment file. An unknown key or a value out of range is refused before any job starts.

```yaml
seed: 0
tasks:
  - {generator: towers, problems: 4}
  - {pddl: goals/*.pddl}
  - {goal: the red block is on the green block, blocks: [red, green, a, 7]}
episodes: 16
physics: {block_size: [0.03, 0.05], friction: 0.5}
render:
  size: [224, 224]
  passes:
    - {name: random, look: randomized, copies: 2}
```

In a look, any number may also be a range `[low, high]` or a choice `{choice: [...]}`, and the defaults are those of
`plain`. See also [generators](generators.md), [rendering](rendering.md) and [what an edit reruns](running.md#reruns).
"""

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


@dataclass(frozen=True)
class Section:
    """The keys under `path`, such as ("render", "passes"). Where entries come in kinds, each kind is a section."""

    path: tuple[str, ...]
    model: type[BaseModel]
    kind: str = ""


def _parts(annotation: Any) -> Iterator[Any]:
    """The annotation, and all that it is made of."""
    yield annotation
    inner = (annotation.__value__,) if isinstance(annotation, TypeAliasType) else get_args(annotation)
    for part in inner:
        yield from _parts(part)


def _models(field: FieldInfo) -> list[type[BaseModel]]:
    return [part for part in _parts(field.annotation) if isinstance(part, type) and issubclass(part, BaseModel)]


def _kind(model: type[BaseModel]) -> str:
    if generator := model.model_fields.get("generator"):
        return f"generator: {generator.default or 'module:object'}"
    return next(f"{name}: ..." for name, field in model.model_fields.items() if field.is_required())


def sections(model: type[BaseModel] = Experiment, path: tuple[str, ...] = (), kind: str = "") -> Iterator[Section]:
    """The section of `model`, and every one below it."""
    yield Section(path, model, kind)
    for name, field in model.model_fields.items():
        members = _models(field)
        for member in members:
            yield from sections(member, (*path, name), _kind(member) if len(members) > 1 else "")


def keys() -> list[str]:
    """The dotted name of every key that holds a value, such as `render.passes.copies`."""
    names = (
        ".".join([*section.path, name])
        for section in sections()
        for name, field in section.model.model_fields.items()
        if not _models(field)
    )
    return list(dict.fromkeys(names))


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if _models(field) and not isinstance(value, str):
        return "see below"
    text = json.dumps(to_jsonable_python(value))
    return "none" if value in (None, "") else f"`{text.replace('"', '')}`"


def _allowed(field: FieldInfo) -> str:
    literals = (part for part in _parts(field.annotation) if get_origin(part) is Literal)
    words = [f"`{choice}`" for literal in literals for choice in get_args(literal)]
    for rule in field.metadata:
        if isinstance(rule, Number):
            words.append(f"{rule.lowest:,} to {rule.highest:,}")
        for name, text in _BOUNDS.items():
            if (bound := getattr(rule, name, None)) is not None:
                words.append(f"{text} {bound:,}")
    return ", ".join(words)


def _description(model: type[BaseModel], name: str) -> str:
    """A field that is only given another default keeps the meaning that it inherits."""
    for parent in model.__mro__:
        field = getattr(parent, "model_fields", {}).get(name) if parent is not BaseModel else None
        if field and field.description:
            return " ".join(field.description.split())
    return ""


def _table(title: str, model: type[BaseModel]) -> str:
    about = [" ".join(model.__doc__.split()), ""] if model.__doc__ else []
    rows = [
        [f"`{name}`", _default(field), _allowed(field), _description(model, name).replace("|", "\\|")]
        for name, field in model.model_fields.items()
    ]
    table = [["Key", "Default", "Values", "Meaning"], ["---"] * 4, *rows]
    lines = [f"| {' | '.join(row)} |" for row in table]
    return "\n".join([f"## {title}", "", *about, *lines, ""])


def reference() -> str:
    """The page, in Markdown."""
    tables = []
    # A key that several kinds of entry share gets one table, after the last of them.
    for section in reversed(dict.fromkeys(reversed(list(sections())))):
        title = f"`{'.'.join(section.path)}`" if section.path else "Top level"
        tables.append(_table(f"{title} with `{section.kind}`" if section.kind else title, section.model))
    return "\n".join([INTRODUCTION, *tables, _table("Machine settings: `--config KEY=VALUE`", MachineSettings)])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
