"""Reading a goal in English as a problem."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from toyblocks.config.punctuation import plain_text
from toyblocks.errors import InputError, suggest
from toyblocks.robots.table import MAX_BLOCKS
from toyblocks.tasks.checks import check_logic
from toyblocks.tasks.conjunctions import listed
from toyblocks.tasks.language.grammar import read_formula
from toyblocks.tasks.language.phrases import ORDINALS
from toyblocks.tasks.language.wording import look
from toyblocks.tasks.language.words import Token, tokens
from toyblocks.tasks.problem import Origin, Problem
from toyblocks.tasks.vocabulary import make_blocks, slug
from toyblocks.world.blocks import COLOURS, Block

MAX_SENTENCE = 20_000  # characters
MAX_SPARE_BLOCKS = 4


class _Cast:
    """Works out which block each mention means: among the `given` blocks or, if there are none, a new one."""

    def __init__(self, given: Sequence[Block]) -> None:
        self.given = given
        self.names: dict[str, None] = dict.fromkeys(block.name for block in given)
        self.introduced: dict[str, int] = {}  # by look: how many have been spoken of

    def name(self, token: Token) -> str:
        word = token.value.replace("gray", "grey")
        if word not in COLOURS and len(word) > 1:
            return self._known(token.value, token)
        count = self.introduced.get(word, 0)
        index = ORDINALS.index(token.ordinal) if token.ordinal else count * (token.article in ("a", "an", "another"))
        self.introduced[word] = max(count, index + 1)
        if not self.given:
            return self._known(f"{word}_{index + 1}" if index else word, token)
        alike = [block.name for block in self.given if look(block).lower() == word]
        if len(alike) > 1 and token.article in ("", "the") and not token.ordinal:
            if token.value in alike:
                return token.value
            raise InputError(f"'{token.typed}' could be {listed(alike, 'or')}. Use one of those names.")
        if alike and index >= len(alike):
            raise InputError(f"'{token.typed}' needs {index + 1} blocks of that look, and `blocks` has {len(alike)}.")
        return alike[index] if alike else self._known(word, token)

    def _known(self, name: str, token: Token) -> str:
        if self.given and name not in self.names:
            raise InputError(f"'{token.typed[:60]}' is an unknown block: not in `blocks`. {suggest(name, self.names)}")
        self.names[name] = None
        return name


def _with_spares(problem: Problem) -> Problem:
    """The problem, with the fewest more blocks that it needs: 'red is clear' takes one to start on red."""
    names = [block.name for block in problem.blocks]
    spares = [colour for colour in COLOURS if colour not in map(look, problem.blocks)]
    refusals = []
    for count in range(min(MAX_SPARE_BLOCKS, MAX_BLOCKS - len(names)) + 1):
        larger = replace(problem, blocks=make_blocks([*names, *spares[:count]], problem.split))
        try:
            check_logic(larger)
            return larger
        except InputError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _read(text: str, blocks: Sequence[str], split: str, where: str) -> Problem:
    try:
        cast = _Cast(make_blocks(blocks, split))
        said = [
            replace(one, value=cast.name(one)) if one.kind == "block" else one for one in tokens(text, [*cast.names])
        ]
        scene = make_blocks([*cast.names], split)
        goal = read_formula(said)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    problem = Problem(slug(str(goal)), scene, goal, split=split, origin=Origin(where, where))
    if not blocks:
        return _with_spares(problem)
    check_logic(problem)
    return problem


def problem_from_sentence(text: str, blocks: Sequence[str] = (), split: str = "train") -> Problem:
    """The problem whose goal `text` states, among the named `blocks`; by default, those that the goal needs."""
    text = plain_text(text).strip()
    where = f"goal {text if len(text) <= 80 else text[:77] + '...'!r}"
    if len(text) > MAX_SENTENCE:
        raise InputError(f"{where}: it is longer than the limit of {MAX_SENTENCE:,} characters.")
    if "\n" in text:
        with suppress(InputError):  # a line is a sentence, unless one was merely wrapped
            return _read(text.replace("\n", ". "), blocks, split, where)
    return _read(text, blocks, split, where)
