"""A YAML 1.2 document as plain values that remember their lines, within limits of size and depth."""

import re
import warnings
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, ReusedAnchorWarning, YAMLError

from toyblocks.config.punctuation import plain_text
from toyblocks.errors import InputError

MAX_DEPTH = 32
MAX_VALUES = 20_000  # with every alias written out
MAX_DIGITS = 100  # of a number; anything longer stays text

type Place = tuple[str | int, ...]  # keys and list indices from the top of the file

_STANDARD_TAG = "tag:yaml.org,2002:"
_TYPED_SCALARS = ("int", "float", "bool", "null")
_TEXT_SCALARS = ("str", "timestamp", "value", "merge")
# A block may be called 007, 1_2 or 0x1, and a number for it could not be spelt back.
_NAME_OF_DIGITS = re.compile(r"[-+]?0\w+|.*_.*")
_HINTS = {
    "undefined alias": "Put quotes around text that starts with *.",
    "scanning an alias": "Put quotes around text that starts with *.",
    "mapping values are not allowed": "Check the indentation, and put quotes around text that holds ': '.",
    "could not find expected ':'": "Write 'key: value', with a space after the colon.",
    "block end": "Check the indentation.",
    "escape": "Use / in paths, or single quotes.",
}


@dataclass
class Document:
    """A YAML document: its values, the line of each, and how each scalar was spelt."""

    values: Any = field(default_factory=dict)
    lines: dict[Place, int] = field(default_factory=lambda: {(): 1})
    spellings: dict[Place, str] = field(default_factory=dict)

    def value_at(self, place: Place) -> Any:
        value = self.values
        for part in place:
            value = value[part]
        return value

    def replace(self, place: Place, value: Any) -> None:
        self.value_at(place[:-1])[place[-1]] = value


def _refusal(problem: str, at: nodes.Node | events.Event) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=at.start_mark)


def _check_limits(depth: int, count: int, at: nodes.Node | events.Event) -> None:
    if depth > MAX_DEPTH:
        raise _refusal(f"nested deeper than the limit of {MAX_DEPTH} levels", at)
    if count > MAX_VALUES:
        raise _refusal(f"more than the limit of {MAX_VALUES:,} values, counting those that aliases repeat", at)


def _check_as_written(text: str) -> None:
    """Stop at the limits while still reading, before a huge file has cost any time."""
    depth = 0
    count = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.NodeEvent):
            count += 1
            _check_limits(depth + 1, count, event)
        depth += isinstance(event, events.CollectionStartEvent)
        depth -= isinstance(event, events.CollectionEndEvent)


def _check_with_aliases(node: nodes.Node, depth: int = 1, count: int = 0) -> int:
    """Hold the limits with every alias written out. Returns `count` with this node's values added."""
    count += 1
    _check_limits(depth, count, node)
    if isinstance(node, nodes.CollectionNode):
        children = node.value if isinstance(node, nodes.SequenceNode) else [value for _, value in node.value]
        for child in children:
            count = _check_with_aliases(child, depth + 1, count)
    return count


class _Reader:
    """Turns the library's nodes into a `Document`."""

    def __init__(self) -> None:
        self.yaml = YAML(typ="safe", pure=True)
        self.document = Document()

    def value(self, node: nodes.Node, place: Place) -> Any:
        self.document.lines.setdefault(place, node.start_mark.line + 1)
        kind = str(node.tag).removeprefix(_STANDARD_TAG)
        if isinstance(node, nodes.ScalarNode) and kind in _TYPED_SCALARS + _TEXT_SCALARS:
            self.document.spellings[place] = node.value
            return self._scalar(node, kind)
        if isinstance(node, nodes.SequenceNode) and kind == "seq":
            return [self.value(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, nodes.MappingNode) and kind == "map":
            return self._mapping(node, place)
        raise _refusal(f"the tag {str(node.tag)[:60]!r} is not supported", node)

    def _scalar(self, node: nodes.ScalarNode, kind: str) -> Any:
        if kind in _TEXT_SCALARS or len(node.value) > MAX_DIGITS or _NAME_OF_DIGITS.fullmatch(node.value):
            return node.value
        try:
            return self.yaml.constructor.construct_object(node)
        except (KeyError, IndexError, ValueError):
            raise _refusal(f"{node.value[:60]!r} is no {kind}", node) from None

    def _forget(self, place: Place) -> None:
        """Drop what is known of a merged value that the mapping's own key replaces."""
        for known in (self.document.lines, self.document.spellings):
            for inside in [inside for inside in known if inside[: len(place)] == place]:
                del known[inside]

    def _mapping(self, node: nodes.MappingNode, place: Place) -> dict[str, Any]:
        self.yaml.constructor.flatten_mapping(node)
        merged_count = len(node.merge or ())
        values = {}
        own_lines: dict[str, int] = {}
        # What `<<` merges comes first, so that the mapping's own keys have the last word.
        for index, (key_node, value_node) in enumerate(node.value):
            if not isinstance(key_node, nodes.ScalarNode):
                raise _refusal("a key must be a word, not a list or a mapping", key_node)
            key = plain_text(key_node.value)
            line = key_node.start_mark.line + 1
            if key in own_lines:
                raise _refusal(f"the key {key[:60]!r} is given twice, first on line {own_lines[key]}", key_node)
            if index >= merged_count:
                own_lines[key] = line
            if key in values:
                self._forget((*place, key))
            self.document.lines[(*place, key)] = line
            values[key] = self.value(value_node, (*place, key))
        return values


def _explain(error: MarkedYAMLError, source: str) -> str:
    cause = str(error.problem)[:200]
    if error.context and error.context_mark:
        cause += f" ({error.context[:100]} from line {error.context_mark.line + 1})"
    hint = next((hint for sign, hint in _HINTS.items() if sign in cause), "")
    mark = error.problem_mark or error.context_mark
    return f"{source}, line {mark.line + 1 if mark else 1}: {cause}. {hint}".strip()


def parse_document(text: str, source: str) -> Document:
    """The one document in `text`; an empty one is an empty mapping. `source` names the file in messages."""
    reader = _Reader()
    try:
        _check_as_written(text)
        with warnings.catch_warnings(action="ignore", category=ReusedAnchorWarning):
            roots = [node for node in reader.yaml.compose_all(text) if node.value != ""]
        if len(roots) > 1:
            raise _refusal("a second document starts here; remove the '---'", roots[1])
        if roots:
            _check_with_aliases(roots[0])
            reader.document.values = reader.value(roots[0], ())
    except MarkedYAMLError as error:
        raise InputError(_explain(error, source)) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # the last three: bad escapes, versions
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise InputError(f"{source}, line {line}: {str(error).splitlines()[0]}.") from None
    return reader.document
