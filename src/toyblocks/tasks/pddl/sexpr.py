"""PDDL's brackets: text as nested lists of words, each with its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from toyblocks.errors import InputError
from toyblocks.tasks.vocabulary import spelling

MAX_DEPTH = 50
MAX_TOKENS = 20_000
SECTION_DEPTH = 2  # a section stands in its own brackets, inside those of (define ...)

_TOKEN = re.compile(r"[()]|[^\s(),]+")


class LineError(InputError):
    """A fault on one line of a file whose name the caller knows."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class Word:
    text: str  # lower case, with _ for -
    line: int


@dataclass(frozen=True)
class Group:
    line: int
    items: list["Word | Group"] = field(default_factory=list)

    @property
    def head(self) -> str:
        """The first word; empty if the group starts with none."""
        return self.items[0].text if self.items and isinstance(self.items[0], Word) else ""


def _unclosed(group: Group, before: str) -> LineError:
    return LineError(group.line, f"a ')' is missing: '({group.head[:60]}' is not closed before {before}.")


def words(group: Group) -> list[Word]:
    """What follows the group's head, which must be plain words."""
    for item in group.items[1:]:
        if isinstance(item, Group):
            raise LineError(item.line, f"unexpected '(' inside ({group.head[:60]} ...). Is a ')' missing before it?")
    return [Word(spelling(item.text), item.line) for item in group.items[1:] if isinstance(item, Word)]


def conjuncts(group: Group) -> Iterator[Group]:
    """The groups inside this one, with every `and` opened."""
    for item in group.items:
        if isinstance(item, Group):
            yield from conjuncts(item) if item.head == "and" else (item,)


def _check_section_depth(token: str, line: int, open_groups: list[Group]) -> None:
    """A section at the wrong depth tells where the brackets went wrong; the file's end would not."""
    if open_groups[-1].items or token not in (":objects", ":init", ":goal"):
        return
    file, *inside = open_groups
    if len(inside) > SECTION_DEPTH:
        raise _unclosed(inside[SECTION_DEPTH - 1], f"{token} on line {line}")
    if len(inside) == 1 and token != ":objects" and len(file.items) > 1:
        raise LineError(line, f"{token} is outside (define ...): there may be a ')' too many before it.")


def _add_token(token: str, line: int, open_groups: list[Group]) -> None:
    if token == "(":
        if len(open_groups) > MAX_DEPTH:
            raise LineError(line, f"brackets nested deeper than the limit of {MAX_DEPTH} levels.")
        group = Group(line)
        open_groups[-1].items.append(group)
        open_groups.append(group)
    elif token == ")":
        if len(open_groups) == 1:
            raise LineError(line, "a ')' too many, on this line or an earlier one.")
        open_groups.pop()
    elif token.startswith(("#", "//", "/*")):
        raise LineError(line, f"unexpected '{token[:60]}'. Comments start with ';'.")
    else:
        _check_section_depth(token, line, open_groups)
        open_groups[-1].items.append(Word(token.replace("-", "_"), line))


def parse_groups(text: str) -> tuple[Group, list[Word]]:
    """Everything in `text` as one group, and its comments."""
    open_groups = [Group(1)]
    comments = []
    count = 0
    for line, content in enumerate(text.lower().split("\n"), start=1):
        code, _, comment = content.partition(";")
        if comment:
            comments.append(Word(comment, line))
        for token in _TOKEN.findall(code):
            count += 1
            if count > MAX_TOKENS:
                raise LineError(line, f"more than the limit of {MAX_TOKENS:,} words and brackets.")
            _add_token(token, line, open_groups)
    if len(open_groups) > 1:
        raise _unclosed(open_groups[-1], "the end of the file")
    return open_groups[0], comments
