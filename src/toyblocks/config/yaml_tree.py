"""YAML text as plain values that remember their lines, within limits of size and depth.

Scalars are read as in YAML 1.2: `n`, `no`, `007` and `1:30` stay text, and `1e-3` is a number.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from toyblocks.errors import InputError

MAX_DEPTH = 32
MAX_VALUES = 20_000  # with every alias written out

type Place = tuple[str | int, ...]  # keys and list indices from the top of the file

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map")}
_HINTS = {
    "undefined alias": "Put quotes around text that starts with *.",
    "scanning an alias": "Put quotes around text that starts with *.",
    "mapping values are not allowed": "Check the indentation, and put quotes around text that holds ': '.",
    "could not find expected ':'": "Write 'key: value', with a space after the colon.",
    "block end": "Check the indentation.",
    "escape": "Use / in paths, or single quotes.",
}


def _refuse(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Composer(yaml.BaseLoader):
    """Stops at the limits while still reading, before a huge file has cost any time."""

    nesting = count = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.nesting, self.count = self.nesting + 1, self.count + 1
        _check_limits(self.nesting, self.count, self.peek_event().start_mark)
        node = super().compose_node(parent, index)
        self.nesting -= 1
        return node


def _check_limits(depth: int, count: int, mark: Any) -> None:
    if depth > MAX_DEPTH:
        raise _refuse(f"nested deeper than the limit of {MAX_DEPTH} levels", mark)
    if count > MAX_VALUES:
        raise _refuse(f"more than the limit of {MAX_VALUES:,} values, counting those that aliases repeat", mark)


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _WORDS.get(text.lower(), text)


@dataclass
class Tree:
    """A YAML document: its values, the line of each, and how each scalar was spelt."""

    values: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    spellings: dict[Place, str] = field(default_factory=dict)
    _count: int = 0

    def _convert(self, node: yaml.Node, place: Place, depth: int) -> Any:
        self._count += 1
        _check_limits(depth, self._count, node.start_mark)
        self.lines.setdefault(place, node.start_mark.line + 1)
        if node.tag not in _TAGS:
            raise _refuse(f"the tag {node.tag[:60]!r} is not supported", node.start_mark)
        if isinstance(node, yaml.ScalarNode):
            self.spellings[place] = node.value
            return node.value if node.style else _scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, index), depth + 1) for index, item in enumerate(node.value)]
        return self._mapping(node, place, depth)

    def _mapping(self, node: yaml.Node, place: Place, depth: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        # Merges come first, so that the mapping's own keys have the last word on lines and spellings.
        for key, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if not isinstance(key, yaml.ScalarNode):
                raise _refuse("a key must be a word, not a list or a mapping", key.start_mark)
            inside = (*place, key.value)
            if key.value == "<<":
                for other in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(other, yaml.MappingNode):
                        raise _refuse("'<<' merges mappings only", key.start_mark)
                    merged |= self._convert(other, place, depth + 1)
            elif key.value in values:
                first = self.lines[inside]
                raise _refuse(f"the key {key.value[:60]!r} is given twice, first on line {first}", key.start_mark)
            else:
                self.lines[inside] = key.start_mark.line + 1
                values[key.value] = self._convert(value, inside, depth + 1)
        return merged | values


def parse_tree(text: str, source: str) -> Tree:
    """The one document in `text`; an empty one is an empty mapping. `source` names the file in messages."""
    tree = Tree({}, {(): 1})
    try:
        documents = [node for node in yaml.compose_all(text, _Composer) if node.value != ""]
        if len(documents) > 1:
            raise _refuse("a second document starts here; remove the '---'", documents[1].start_mark)
        if documents:
            tree.values = tree._convert(documents[0], (), 1)
    except yaml.MarkedYAMLError as error:
        cause, mark = str(error.problem)[:200], error.problem_mark or error.context_mark
        if error.context and error.context_mark:
            cause += f" ({error.context[:100]} from line {error.context_mark.line + 1})"
        hint = next((hint for sign, hint in _HINTS.items() if sign in cause), "")
        raise InputError(f"{source}, line {mark.line + 1 if mark else 1}: {cause}. {hint}".strip()) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # PyYAML lets bad escapes through as the last two
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise InputError(f"{source}, line {line}: {str(error).splitlines()[0]}.") from None
    return tree
