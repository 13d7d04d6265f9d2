"""What the variables of `forall` and `exists` range over."""

from collections.abc import Iterator, Mapping
from itertools import product

from toyblocks.errors import suggest
from toyblocks.tasks.pddl.objects import COLOUR_FACTS, KINDS, Objects, typed
from toyblocks.tasks.pddl.sexpr import Group, LineError, Word, words
from toyblocks.world import orientations
from toyblocks.world.blocks import COLOURS
from toyblocks.world.predicates import Predicate
from toyblocks.world.regions import KINDS as REGION_KINDS

_ANY_OF_ITS_KIND = ("", "object", "block", "cube", "region")


def _kinds_of_use(variable: str, body: Word | Group, predicates: Mapping[str, Predicate]) -> Iterator[str]:
    """The kind of each argument that the variable stands as."""
    if isinstance(body, Word):
        return
    predicate = predicates.get(body.head.replace("_", ""))
    kinds = predicate.arguments if predicate else ()
    if body.head in (*COLOUR_FACTS, "glyph"):
        kinds = ("", "glyph" if body.head == "glyph" else "colour")
    for kind, item in zip(kinds, body.items[1:], strict=False):
        if kind and isinstance(item, Word) and item.text == variable:
            yield kind
    for item in body.items:
        yield from _kinds_of_use(variable, item, predicates)


def _values(variable: Word, declared: str, used_as: str, objects: Objects) -> list[str]:
    if used_as == "colour":
        return list(COLOURS)
    if used_as == "glyph":
        return sorted({block.glyph.lower() for block in objects.blocks if block.glyph})
    if used_as in ("face", "orientation"):
        return list(orientations.FACES if used_as == "face" else orientations.NAMES)
    if declared in REGION_KINDS:
        return [region.name for region in objects.regions if region.kind == declared]
    if declared in _ANY_OF_ITS_KIND:
        return objects.named("region" if "region" in (used_as, declared) else "block")
    if declared in KINDS:
        return objects.named(KINDS[declared])
    if declared not in objects.types.values():
        hint = suggest(declared, ("block", "region", *REGION_KINDS, *filter(None, objects.types.values())))
        raise LineError(variable.line, f"no object has the type '{declared[:60]}'. {hint}")
    return [name for name, own in objects.types.items() if own == declared]


def bindings(quantified: Group, objects: Objects, predicates: Mapping[str, Predicate]) -> Iterator[dict[str, str]]:
    """Every way to give values to the variables of `(forall (?x - block) BODY)` or of `exists`."""
    form = f"'{quantified.head}' is written ({quantified.head} (?x - block) FORMULA)."
    if len(quantified.items) != 3 or not isinstance(variables := quantified.items[1], Group):
        raise LineError(quantified.line, form)
    ranges = {}
    for variable, declared in typed(words(Group(variables.line, [quantified.items[0], *variables.items]))):
        if not variable.text.startswith("?"):
            raise LineError(variable.line, f"a variable begins with '?', and '{variable.text[:60]}' doesn't. {form}")
        used_as = next(_kinds_of_use(variable.text, quantified.items[2], predicates), "")
        ranges[variable.text] = _values(variable, declared, used_as, objects)
    for values in product(*ranges.values()):
        yield dict(zip(ranges, values, strict=True))
