"""Which block or region each mention in a sentence means."""

from collections.abc import Sequence

from toyblocks.errors import InputError, suggest
from toyblocks.tasks.language.words import ORDINALS, Token
from toyblocks.tasks.vocabulary import listed, make_blocks
from toyblocks.world.blocks import COLOURS, Block
from toyblocks.world.regions import RegionSpec

_INTRODUCING = ("a", "an", "any", "one", "another")  # articles that bring in a block not spoken of yet


def look(block: Block) -> str:
    """'red', 'A' or '7'."""
    return block.glyph or block.colour


class Cast:
    """A mention means one of the `given` blocks or, if there are none, a new one. Ask in the order of the text."""

    def __init__(self, given: Sequence[Block], split: str = "train") -> None:
        self.names = [block.name for block in given]
        self.regions: list[RegionSpec] = []
        self._given = tuple(given)
        self._split = split
        self._introduced: dict[str, int] = {}  # by look: how many have been spoken of

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self._given or make_blocks(self.names, self._split)

    def mentioned(self, token: Token) -> tuple[str, ...]:
        """The names of the blocks that a block token stands for."""
        word = token.value.replace("gray", "grey")
        if token.is_group:
            return self._group(word, token)
        if word not in COLOURS and len(word) > 1:
            return (self._named(token.value, token),)
        if token.ordinal:
            return (self._numbered(word, ORDINALS.index(token.ordinal), token),)
        if token.article in _INTRODUCING:
            return (self._numbered(word, self._introduced.get(word, 0), token),)
        alike = self._alike(word)
        if len(alike) > 1 and token.article in ("", "the"):
            if token.value not in alike:
                raise InputError(f"'{token.typed}' could be {listed(alike, 'or')}. Use one of those names.")
            self._introduced.setdefault(word, 1)
            return (token.value,)
        return (self._numbered(word, 0, token),)

    def letters(self, token: Token) -> tuple[str, ...]:
        """The names of the blocks that spell the token's word, in reading order."""
        word = token.value
        return tuple(self._numbered(letter, word[:index].count(letter), token) for index, letter in enumerate(word))

    def region(self, token: Token) -> str:
        """The name of the region that a region token stands for."""
        colour = token.value.replace("gray", "grey")
        if colour:
            region = RegionSpec(f"{colour}_{token.variety}", token.variety)
            if region not in self.regions:
                self.regions.append(region)
            return region.name
        earlier = [region for region in self.regions if region.kind == token.variety]
        if len(earlier) != 1:
            raise InputError(f"which {token.variety} is '{token.typed}'? Say 'the blue {token.variety}'.")
        return earlier[0].name

    def _alike(self, word: str) -> list[str]:
        return [block.name for block in self._given if look(block).lower() == word]

    def _numbered(self, word: str, index: int, token: Token) -> str:
        """Block number `index` among those that look like `word`."""
        self._introduced[word] = max(self._introduced.get(word, 0), index + 1)
        alike = self._alike(word)
        if not alike:
            return self._named(f"{word}_{index + 1}" if index else word, token)
        if index >= len(alike):
            raise InputError(f"'{token.typed}' needs {index + 1} blocks of one look, and `blocks` has {len(alike)}.")
        return alike[index]

    def _group(self, word: str, token: Token) -> tuple[str, ...]:
        if word and token.count:
            is_all = token.typed.startswith(("both", "all", "the"))
            if is_all and len(self._alike(word)) > token.count:
                raise InputError(f"'{token.typed}' doesn't fit `blocks`, which has {len(self._alike(word))} of them.")
            first = 0 if is_all else self._introduced.get(word, 0)
            return tuple(self._numbered(word, first + index, token) for index in range(token.count))
        members = self._alike(word) if word else [block.name for block in self._given]
        if not members or token.count not in (0, len(members)):
            raise InputError(
                f"which are '{token.typed}'? Name them, as in 'both red blocks', or list them in `blocks`."
            )
        self._introduced[word] = len(members)
        return tuple(members)

    def _named(self, name: str, token: Token) -> str:
        if name not in self.names:
            if self._given:
                hint = suggest(name, self.names)
                raise InputError(f"'{token.typed[:60]}' is an unknown block: not in `blocks`. {hint}")
            self.names.append(name)
        return name
