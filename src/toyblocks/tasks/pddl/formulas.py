"""A PDDL problem's objects and formulas, in our dialect or that of another tool."""

from collections.abc import Iterator, Mapping

from toyblocks.errors import suggest
from toyblocks.tasks.pddl.sexpr import Group, LineError, Word
from toyblocks.tasks.vocabulary import joined, spelling
from toyblocks.world import orientations
from toyblocks.world.formulas import SIGNATURES, And, Fact, Formula, Not, Or

#: What an object is, by its type or, if it has none, by its name.
_KINDS = {
    **dict.fromkeys(("table", "workspace_table", "surface"), "table"),
    **dict.fromkeys(("gripper", "robot", "hand", "arm"), "gripper"),
    **dict.fromkeys(("orientation", "ori", "face", "direction"), "constant"),
}
_BLOCK_TYPES = ("block", "cube", "box", "letter", "digit", "number", "colour", "color", "item", "thing", "obj")

#: Facts by their names without underscores, so that `ontable` is `on_table`.
_FACTS = {name.replace("_", ""): name for name in SIGNATURES if name != "holding"}
#: True of every start and every end, so they say nothing.
_GRIPPER_FACTS = ("handempty", "armempty", "gripperempty", "emptyhand", "gripperatinit")
_CHOICES = {"orientation": orientations.NAMES, "face": orientations.FACES}
_FACE_NUMBERS = {str(number): face for number, face in enumerate(orientations.FACES, start=1)}


def words(group: Group) -> list[Word]:
    """What follows the group's head, which must be plain words."""
    for item in group.items[1:]:
        if isinstance(item, Group):
            raise LineError(item.line, f"unexpected '(' inside ({group.head[:60]} ...). Is a ')' missing before it?")
    return [Word(spelling(item.text), item.line) for item in group.items[1:] if isinstance(item, Word)]


def _typed(objects: Group) -> Iterator[tuple[Word, Word | None]]:
    waiting: list[Word] = []
    remaining = iter(words(objects))
    for word in remaining:
        if word.text.startswith("_"):  # "- block", or "-block"
            kind = Word(word.text[1:], word.line) if word.text != "_" else next(remaining, None)
            if kind is None:
                raise LineError(word.line, "a type must follow '-', as in 'a b - block'.")
            yield from ((name, kind) for name in waiting)
            waiting = []
        elif word.text.endswith("_"):
            raise LineError(word.line, f"put a space before the '-' after '{word.text[:-1][:60]}'.")
        else:
            waiting.append(word)
    yield from ((name, None) for name in waiting)


def _kinds_by_use(init: Group) -> dict[str, str]:
    """Untyped files show what is no block by how they use it: (table t), (on_table a t), (handempty r)."""
    kinds = {}
    for group in init.items:
        if isinstance(group, Group) and len(group.items) > 1 and isinstance(last := group.items[-1], Word):
            head = group.head.replace("_", "")
            if head in _KINDS or head in _GRIPPER_FACTS:
                kinds[last.text] = _KINDS.get(head, "gripper")
            elif head == "ontable" and len(group.items) == 3 and len(last.text) > 1:
                kinds[last.text] = "table"
    return kinds


def read_objects(objects: Group, init: Group) -> dict[str, str]:
    """Each object's kind, in the file's order: block, table, gripper or constant."""
    kinds: dict[str, str] = {}
    by_use = _kinds_by_use(init)
    for name, kind in _typed(objects):
        if name.text in kinds:
            raise LineError(name.line, f"the object '{name.text[:60]}' is listed twice.")
        if kind is None or kind.text == "object":
            kinds[name.text] = by_use.get(name.text) or _KINDS.get(name.text, "block")
        elif kind.text in _KINDS:
            kinds[name.text] = _KINDS[kind.text]
        elif any(word in kind.text for word in _BLOCK_TYPES):
            kinds[name.text] = "table" if name.text == "table" else "block"
        else:
            hint = suggest(kind.text, ("block", "table", "gripper"))
            raise LineError(kind.line, f"unknown type '{kind.text[:60]}'. {hint}")
    return {"table": "table", "workspace_table": "table"} | kinds


def _argument(word: Word, wanted: str, kinds: Mapping[str, str]) -> str:
    if wanted == "block":
        if kinds.get(word.text) == "block":
            return word.text
        blocks = [name for name, kind in kinds.items() if kind == "block"]
        cause = (
            f"is a {kinds[word.text]}, not a block" if word.text in kinds else "is an unknown block: not in :objects"
        )
        raise LineError(word.line, f"'{word.text[:60]}' {cause}. {suggest(word.text, blocks)}")
    text = _FACE_NUMBERS.get(word.text, word.text) if wanted == "face" else word.text
    if text not in _CHOICES[wanted]:
        hint = "They are o1 to o24." if wanted == "orientation" else suggest(text, _CHOICES[wanted])
        raise LineError(word.line, f"unknown {wanted} '{text[:60]}'. {hint}")
    return text


def _fact(group: Group, kinds: Mapping[str, str]) -> Fact:
    name = _FACTS.get(group.head.replace("_", ""))
    if group.head == "holding":
        raise LineError(group.line, "(holding ...) is not supported: the gripper is empty at the start and at the end.")
    if group.head in ("forall", "exists", "when"):
        raise LineError(group.line, f"'{group.head}' is not supported. Write the cases out with 'and' and 'or'.")
    if name is None:
        hint = suggest(group.head, [*_FACTS.values(), "and", "or", "not"])
        raise LineError(group.line, f"unknown fact '{group.head[:60]}'. {hint}")
    args = words(group)
    if name in ("on", "on_table") and len(args) == 2 and kinds.get(args[1].text) == "table":
        name, args = "on_table", args[:1]
    if len(args) != len(SIGNATURES[name]):
        form = " ".join((name, *map(str.upper, SIGNATURES[name])))
        raise LineError(group.line, f"'{name}' is written ({form}), but has {len(args)} argument(s) here.")
    return Fact(name, tuple(_argument(arg, kind, kinds) for arg, kind in zip(args, SIGNATURES[name], strict=True)))


def _says_nothing(group: Group, kinds: Mapping[str, str]) -> bool:
    """Facts that other domains need and that always hold here: an empty hand, a type, a cost, room on the table."""
    args = [kinds.get(item.text) if isinstance(item, Word) else item.head for item in group.items[1:]]
    return (
        not group.items
        or group.head.replace("_", "") in _GRIPPER_FACTS
        or args == ["block" if group.head == "block" else _KINDS.get(group.head, "")]
        or (group.head, args[:1]) in (("clear", ["table"]), ("=", ["total_cost"]))
    )


def _formula(item: Word | Group, kinds: Mapping[str, str]) -> Formula:
    if isinstance(item, Word):
        raise LineError(item.line, f"expected a fact in brackets, such as (on a b), but found '{item.text[:60]}'.")
    if _says_nothing(item, kinds):
        raise LineError(item.line, f"({item.head} ...) is always true here, so it cannot stand inside 'or' or 'not'.")
    if not item.head:
        raise LineError(item.line, "'((' has no meaning: write (and (...) (...)) to join facts.")
    if item.head not in ("and", "or", "not", "imply"):
        return _fact(item, kinds)
    parts = read_conjuncts(item, kinds) if item.head == "and" else [_formula(part, kinds) for part in item.items[1:]]
    wanted = {"not": 1, "imply": 2}.get(item.head)
    if not parts or len(parts) != (wanted or len(parts)):
        raise LineError(item.line, f"'{item.head}' takes {wanted or 'at least 1'} formula(s), but has {len(parts)}.")
    if wanted:
        return Not(parts[0]) if item.head == "not" else joined(Or, (Not(parts[0]), parts[1]))
    return joined(And if item.head == "and" else Or, parts)


def read_conjuncts(group: Group, kinds: Mapping[str, str]) -> list[Formula]:
    """The formulas after the group's head, all of which must hold, without those that say nothing."""
    found = []
    for item in group.items[1:]:
        if isinstance(item, Group) and item.head == "and":
            found += read_conjuncts(item, kinds)
        elif isinstance(item, Word) or not _says_nothing(item, kinds):
            found.append(_formula(item, kinds))
    return found
