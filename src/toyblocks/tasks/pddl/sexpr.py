"""PDDL's brackets: text as nested lists of words, each with its line."""

import re
from dataclasses import dataclass, field

from toyblocks.errors import InputError

MAX_DEPTH = 50
MAX_TOKENS = 20_000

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


def parse_groups(text: str) -> tuple[Group, list[Word]]:
    """Everything in `text` as one group, and its comments."""
    path, comments, count = [Group(1)], [], 0
    for line, content in enumerate(text.lower().split("\n"), start=1):
        code, _, comment = content.partition(";")
        if comment:
            comments.append(Word(comment, line))
        for token in _TOKEN.findall(code):
            if (count := count + 1) > MAX_TOKENS:
                raise LineError(line, f"more than the limit of {MAX_TOKENS:,} words and brackets.")
            if token == "(":
                if len(path) > MAX_DEPTH:
                    raise LineError(line, f"brackets nested deeper than the limit of {MAX_DEPTH} levels.")
                path[-1].items.append(group := Group(line))
                path.append(group)
            elif token == ")":
                if len(path) == 1:
                    raise LineError(line, "a ')' too many, on this line or an earlier one.")
                path.pop()
            elif token.startswith(("#", "//", "/*")):
                raise LineError(line, f"unexpected '{token[:60]}'. Comments start with ';'.")
            else:
                # A section at the wrong depth tells where the brackets went wrong; the file's end would not.
                if token in (":objects", ":init", ":goal") and not path[-1].items and len(path) > 3:
                    raise _unclosed(path[2], f"{token} on line {line}")
                if token in (":init", ":goal") and len(path) == 2 and not path[-1].items and path[0].items[:-1]:
                    raise LineError(line, f"{token} is outside (define ...): there may be a ')' too many before it.")
                path[-1].items.append(Word(token.replace("-", "_"), line))
    if len(path) > 1:
        raise _unclosed(path[-1], "the end of the file")
    return path[0], comments
