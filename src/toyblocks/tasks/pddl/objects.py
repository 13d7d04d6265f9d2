"""A PDDL problem's objects: blocks, regions, and the tables and grippers that other tools list."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from toyblocks.errors import InputError, suggest
from toyblocks.tasks.pddl.sexpr import Group, LineError, Word, conjuncts, words
from toyblocks.tasks.vocabulary import make_blocks
from toyblocks.world.blocks import COLOURS, GLYPHS, Block, named_look
from toyblocks.world.regions import KINDS as REGION_KINDS
from toyblocks.world.regions import RegionSpec, region_named

#: What an object is, by its type or, if it has none, by its name.
KINDS = {
    **dict.fromkeys(("table", "workspace_table", "surface"), "table"),
    **dict.fromkeys(("gripper", "robot", "hand", "arm"), "gripper"),
    **dict.fromkeys(("orientation", "ori", "face", "direction"), "constant"),
}
#: Without underscores, as all of these are compared.
EMPTY_HAND_FACTS = ("handempty", "armempty", "gripperempty", "emptyhand")
COLOUR_FACTS = ("colour", "color")

_REGION_TYPES = (*REGION_KINDS, "region")
_BLOCK_TYPES = ("block", "cube", "box", "letter", "digit", "number", "colour", "color", "item", "thing", "obj")
#: Parts of a name or a type that say nothing of a block's look.
_PLAIN_WORDS = re.compile(f"(?:object|blk|{'|'.join(_BLOCK_TYPES)})(?:s|ed)?")


@dataclass(frozen=True)
class Objects:
    blocks: tuple[Block, ...]
    regions: tuple[RegionSpec, ...]
    kinds: Mapping[str, str]  # by name: block, region, table, gripper or constant
    types: Mapping[str, str]  # by name, as declared

    def named(self, kind: str) -> list[str]:
        return [name for name, own in self.kinds.items() if own == kind]


def typed(listed: Sequence[Word]) -> Iterator[tuple[Word, str]]:
    """Each name of a list such as `a b - block c`, with its type or ''."""
    waiting: list[Word] = []
    remaining = iter(listed)
    for word in remaining:
        if word.text.startswith("_"):  # "- block", or "-block"
            kind = word.text[1:] or next(remaining, Word("", word.line)).text
            if not kind:
                raise LineError(word.line, "a type must follow '-', as in 'a b - block'.")
            yield from ((name, kind) for name in waiting)
            waiting = []
        elif word.text.endswith("_"):
            raise LineError(word.line, f"put a space before the '-' after '{word.text[:-1][:60]}'.")
        else:
            waiting.append(word)
    yield from ((name, "") for name in waiting)


def _flat_facts(group: Group) -> Iterator[Group]:
    """The groups of plain words, at any depth."""
    inner = [item for item in group.items if isinstance(item, Group)]
    if len(group.items) > 1 and not inner:
        yield group
    for item in inner:
        yield from _flat_facts(item)


def _kinds_by_use(sections: Sequence[Group]) -> dict[str, str]:
    """Untyped files show what is no block by how they use it: (table t), (on_table a t), (handempty r), (in a r)."""
    kinds = {}
    for fact in _flat_facts(Group(1, list(sections))):
        head = fact.head.replace("_", "")
        *others, last = (word.text for word in words(fact))
        if head in KINDS or head in EMPTY_HAND_FACTS or head in ("handfull", "gripperatinit"):
            kinds[last] = KINDS.get(head, "gripper")
        elif head == "ontable" and others and len(last) > 1:
            kinds[last] = "table"
        elif head == "in" and set(last.split("_")) & set(REGION_KINDS):
            kinds[last] = "region"
    return kinds


def _kind(name: Word, declared: str, by_use: Mapping[str, str]) -> str:
    if declared in ("", "object"):
        return by_use.get(name.text) or KINDS.get(name.text, "block")
    if declared in KINDS:
        return KINDS[declared]
    if declared in _REGION_TYPES:
        return "region"
    if any(word in declared for word in _BLOCK_TYPES):
        return "table" if name.text == "table" else "block"
    hint = suggest(declared, ("block", *REGION_KINDS, "table", "gripper"))
    raise LineError(name.line, f"unknown type '{declared[:60]}'. {hint}")


def look_word(word: Word, is_colour: bool) -> str:
    """The colour, or the glyph in lower case, that `word` names."""
    text = word.text.replace("gray", "grey")
    if is_colour and text not in COLOURS:
        raise LineError(word.line, f"'{text[:60]}' is no colour here. {suggest(text, COLOURS)}")
    if not is_colour and text not in list(GLYPHS.lower()):
        raise LineError(word.line, f"'{text[:60]}' is no glyph. A glyph is one letter or digit.")
    return text


def _given_looks(types: Mapping[str, str], init: Group) -> dict[str, str]:
    """The looks that types such as `block_red`, and facts such as (colour b1 red), give to blocks by name."""
    looks = {}
    for name, declared in types.items():
        if block := named_look(declared):
            looks[name] = block.colour
    for fact in conjuncts(init):
        if fact.head in (*COLOUR_FACTS, "glyph") and len(fact.items) == 3:
            subject, value = words(fact)
            looks[subject.text] = look_word(value, is_colour=fact.head != "glyph")
    return {name: look for name, look in looks.items() if look and not named_look(name)}


def _blocks(names: Sequence[str], looks: Mapping[str, str], split: str) -> tuple[Block, ...]:
    make_blocks(names, split)  # refuses bad names
    # Under a name that gives its look, a block keeps the others from taking its glyph.
    stand_ins = [f"{looks[name]}_0{slot}" if name in looks else name for slot, name in enumerate(names)]
    return tuple(replace(block, name=name) for name, block in zip(names, make_blocks(stand_ins, split), strict=True))


def warn_of_unknown_colours(blocks: Sequence[Block], where: str, types: Mapping[str, str] | None = None) -> None:
    """Say so where a block gets a glyph although its name or type has a word that may be meant as a colour."""
    for block in blocks:
        described = f"{block.name} {(types or {}).get(block.name, '')}"
        unknown = re.findall(r"[^\W\d_]{3,}", _PLAIN_WORDS.sub(" ", described))
        if unknown and block.glyph and not named_look(block.name):
            cause = f"'{unknown[0]}' is no colour here, so the block '{block.name}' has the glyph {block.glyph}"
            logging.getLogger(__name__).warning("%s: %s. The colours are %s.", where, cause, ", ".join(COLOURS))


def _regions(names: Sequence[str], types: Mapping[str, str]) -> tuple[RegionSpec, ...]:
    by_look: dict[str, RegionSpec] = {}
    for name in names:
        if not re.fullmatch(r"[^\W_]\w{0,59}", name):
            raise InputError(f"{name[:60]!r} cannot name a region. Use up to 60 letters, digits, _ and -.")
        region = region_named(name, types[name] if types[name] in REGION_KINDS else "")
        look = f"{region.colour} {region.kind}"
        if by_look.setdefault(look, region) != region:
            raise InputError(f"no picture tells '{by_look[look].name}' from '{name}': each is a {look}.")
    return tuple(by_look.values())


def read_objects(section: Group, init: Group, goal: Group, split: str, source: str) -> Objects:
    """The objects of the `:objects` section. Where it gives no types, `init` and `goal` show them."""
    by_use = _kinds_by_use((init, goal))
    kinds: dict[str, str] = {}
    types: dict[str, str] = {}
    for name, declared in typed(words(section)):
        if name.text in kinds:
            raise LineError(name.line, f"the object '{name.text[:60]}' is listed twice.")
        kinds[name.text] = _kind(name, declared, by_use)
        types[name.text] = declared
    objects = Objects((), (), {"table": "table", "workspace_table": "table"} | kinds, types)
    looks = _given_looks(types, init)
    try:
        blocks = _blocks(objects.named("block"), looks, split)
        regions = _regions(objects.named("region"), types)
    except InputError as error:
        raise LineError(section.line, str(error)) from None
    if not blocks:
        raise LineError(section.line, ":objects lists no block.")
    without_look = [block for block in blocks if block.name not in looks]
    warn_of_unknown_colours(without_look, f"{source}, line {section.line}", types)
    return replace(objects, blocks=blocks, regions=regions)
