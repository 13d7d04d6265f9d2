"""Names and formulas in the one spelling that problems use, whichever way they were written."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace

from toyblocks.errors import InputError
from toyblocks.robots import MAX_BLOCKS
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.world.blocks import GLYPHS, Block, blocks_from_names, named_look
from toyblocks.world.formulas import And, Formula, Or

MAX_NAME = 60  # characters


def spelling(name: str) -> str:
    """Letter case, and `-` against `_`, make no difference to a name."""
    return unicodedata.normalize("NFC", name.strip().lower()).replace("-", "_")


def slug(text: str) -> str:
    """`text` as part of a file name that is safe on every system and in every shell."""
    without_accents = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "_", without_accents)[:MAX_NAME].strip("_") or "problem"


def listed(items: Iterable[object], word: str = "and") -> str:
    """'a, b and c'."""
    *most, last = map(str, items)
    return f"{', '.join(most)} {word} {last}" if most else last


def check_block_names(names: Sequence[str]) -> None:
    """Refuse too many blocks, a name that is unsafe or taken, and the same name twice."""
    if len(names) > MAX_BLOCKS:
        raise InputError(f"{len(names)} blocks are more than fit on the table. The limit is {MAX_BLOCKS}.")
    for name in names:
        if not re.fullmatch(rf"[^\W_]\w{{0,{MAX_NAME - 1}}}", name):
            raise InputError(f"{name[:MAX_NAME]!r} cannot name a block. Use up to {MAX_NAME} letters, digits, _ and -.")
        if name == "table":
            raise InputError("'table' cannot name a block: it is the table.")
        if names.count(name) > 1:
            raise InputError(f"the block '{name}' is listed twice. Name a second one of that look '{name}_2'.")


def make_blocks(names: Sequence[str], split: str = "train") -> tuple[Block, ...]:
    """The blocks of these names. One that gives no look gets a free glyph, from the split's pool while that lasts."""
    names = [spelling(name) for name in names]
    check_block_names(names)
    blocks = blocks_from_names(names)
    taken = {block.glyph for block in blocks if named_look(block.name)}
    free = (glyph for glyph in dict.fromkeys(POOLS[split] + GLYPHS) if glyph not in taken)
    return tuple(block if named_look(block.name) else replace(block, glyph=next(free)) for block in blocks)


def parts_of(formula: Formula, kind: type[And] | type[Or]) -> tuple[Formula, ...]:
    """What the formula joins with `kind`, at any depth; itself, if it is something else."""
    if not isinstance(formula, kind):
        return (formula,)
    return tuple(inner for part in formula.parts for inner in parts_of(part, kind))


def joined(kind: type[And] | type[Or], parts: Iterable[Formula]) -> Formula:
    """`kind` of the parts, with no repeats, no nesting of the same kind and no wrapper around a single part."""
    flat = tuple(dict.fromkeys(parts_of(kind(tuple(parts)), kind)))
    return flat[0] if len(flat) == 1 else kind(flat)
