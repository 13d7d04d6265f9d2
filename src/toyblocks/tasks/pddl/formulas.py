"""A PDDL problem's formulas, in our dialect or that of another tool.

They come out ground: quantifiers are written out, and what no action can change, such as a colour, is settled.
"""

from collections.abc import Iterable, Mapping, Sequence

from toyblocks.errors import suggest
from toyblocks.tasks.pddl.objects import COLOUR_FACTS, EMPTY_HAND_FACTS, KINDS, Objects, look_word
from toyblocks.tasks.pddl.quantifiers import bindings
from toyblocks.tasks.pddl.sexpr import Group, LineError, Word, conjuncts, words
from toyblocks.tasks.vocabulary import joined, parts_of
from toyblocks.world import orientations
from toyblocks.world.blocks import COLOURS
from toyblocks.world.facts.support import Clear, Holding, On, OnTable
from toyblocks.world.formulas import And, Fact, Formula, Not, Or
from toyblocks.world.predicates import FACTS, Predicate

MAX_GROUND_FORMULAS = 50_000  # with every quantifier written out

TRUE = And(())
FALSE = Or(())

#: PDDLGym lists the moves that are allowed among the facts of the start.
_ACTION_FACTS = ("pickup", "putdown", "stack", "unstack", "pick", "place", "puton", "putontable")
_LOGIC = ("and", "or", "not", "imply", "forall", "exists")
_FACE_NUMBERS = {str(number): face for number, face in enumerate(orientations.FACES, start=1)}

type Bound = Mapping[str, str]  # the value of each variable


def _truth(value: bool) -> Formula:
    return TRUE if value else FALSE


def _negated(formula: Formula) -> Formula:
    return _truth(formula == FALSE) if formula in (TRUE, FALSE) else Not(formula)


def _combined(kind: type[And] | type[Or], parts: Iterable[Formula]) -> Formula:
    parts = list(parts)
    deciding = FALSE if kind is And else TRUE
    return deciding if deciding in parts else joined(kind, parts)


class _Reader:
    def __init__(self, objects: Objects, section: Group) -> None:
        self._objects = objects
        self._is_goal = section.head == ":goal"
        heads = [fact.head for fact in conjuncts(section)]
        self._holds_a_block = Holding.name in heads and not self._is_goal
        self._count = 0
        # Without underscores, so that `ontable` is `on_table`.
        self._predicates = {
            name.replace("_", ""): predicate
            for predicate in FACTS.values()
            for name in (*predicate.aliases, predicate.name)
        }

    def formula(self, item: Word | Group, bound: Bound, denied: bool = False) -> Formula:
        """`denied` tells whether the item stands under an odd number of `not`."""
        self._count += 1
        if self._count > MAX_GROUND_FORMULAS:
            raise LineError(item.line, f"the quantifiers make more than the limit of {MAX_GROUND_FORMULAS:,} cases.")
        if isinstance(item, Word):
            raise LineError(item.line, f"expected a fact in brackets, such as (on a b), but found '{item.text[:60]}'.")
        sets_a_cost = item.head == "=" and any(isinstance(inner, Group) for inner in item.items[1:2])
        if not item.items or sets_a_cost:
            return TRUE
        if not item.head:
            raise LineError(item.line, "'((' has no meaning: write (and (...) (...)) to join facts.")
        if item.head in ("forall", "exists"):
            cases = bindings(item, self._objects, self._predicates)
            parts = (self.formula(item.items[2], {**bound, **case}, denied) for case in cases)
            return _combined(And if item.head == "forall" else Or, parts)
        if item.head in _LOGIC:
            return self._connective(item, bound, denied)
        return self._atom(item, bound, denied)

    def _connective(self, group: Group, bound: Bound, denied: bool) -> Formula:
        operands = group.items[1:]
        wanted = {"not": 1, "imply": 2}.get(group.head)
        if (wanted and len(operands) != wanted) or (group.head == "or" and not operands):
            count = wanted or "at least 1"
            raise LineError(group.line, f"'{group.head}' takes {count} formula(s), but has {len(operands)}.")
        if wanted is None:
            kind = And if group.head == "and" else Or
            return _combined(kind, (self.formula(operand, bound, denied) for operand in operands))
        first = _negated(self.formula(operands[0], bound, not denied))
        if group.head == "not" or first == TRUE:
            return first
        return _combined(Or, (first, self.formula(operands[1], bound, denied)))

    def _atom(self, group: Group, bound: Bound, denied: bool) -> Formula:
        typed_args = words(group)
        for word in typed_args:
            if word.text.startswith("?") and word.text not in bound:
                raise LineError(word.line, f"no 'forall' or 'exists' around it has the variable '{word.text[:60]}'.")
        args = [Word(bound.get(word.text, word.text), word.line) for word in typed_args]
        settled = self._settled(group, args)
        if settled is not None:
            return _truth(settled)
        predicate = self._predicates.get(group.head.replace("_", ""))
        if predicate is None:
            hint = suggest(group.head, [*FACTS, *_LOGIC, "colour", "glyph"])
            raise LineError(group.line, f"unknown fact '{group.head[:60]}'. {hint}")
        fact = self._fact(predicate, group, args)
        if self._is_goal and not predicate.in_goals:
            if denied:
                return FALSE
            raise LineError(group.line, f"({fact.name} ...) is no goal: the gripper is empty at the end.")
        has_variable = any(word.text in bound for word in typed_args)
        return FALSE if has_variable and len(set(fact.blocks)) < len(fact.blocks) else fact

    def _settled(self, group: Group, args: Sequence[Word]) -> bool | None:
        """The truth of a fact that doesn't depend on the scene; None for any other."""
        head = group.head.replace("_", "")
        kinds = [self._objects.kinds.get(arg.text) for arg in args]
        if head in ("=", *COLOUR_FACTS, "glyph"):
            if len(args) != 2:
                raise LineError(group.line, f"'{head}' takes 2 arguments, but has {len(args)} here.")
            first, second = args
            if head == "=":
                return self._equal(first, second)
            return self._has_look(first, second, is_colour=head != "glyph")
        if head in EMPTY_HAND_FACTS or head == "handfull":
            return self._holds_a_block == (head == "handfull")
        if head == Clear.name and kinds == ["table"]:
            return True
        if head in self._predicates:
            return None
        if head == "gripperatinit" or (head in _ACTION_FACTS and not self._is_goal):
            return True
        if head in ("block", "region", "zone", "bin") or group.head in KINDS:  # a type, given as a fact
            return self._has_type(group.head, args[0]) if len(args) == 1 and kinds[0] else None
        return None

    def _has_type(self, declared: str, name: Word) -> bool:
        kind = self._objects.kinds[name.text]
        if kind == "region":
            return declared in ("region", *(one.kind for one in self._objects.regions if one.name == name.text))
        # Some domains count the table among the blocks, so that `on` can take it.
        return kind == KINDS.get(declared, declared) or (kind, declared) == ("table", "block")

    def _equal(self, first: Word, second: Word) -> bool:
        constants = (*COLOURS, *orientations.FACES, *orientations.NAMES)
        for word in (first, second):
            if word.text not in self._objects.kinds and word.text not in constants and not self._is_glyph(word.text):
                self._argument(word, "block")
        return first.text == second.text

    def _is_glyph(self, text: str) -> bool:
        return any(block.glyph.lower() == text for block in self._objects.blocks)

    def _has_look(self, subject: Word, value: Word, is_colour: bool) -> bool:
        wanted = look_word(value, is_colour)
        for region in self._objects.regions:
            if region.name == subject.text:
                return is_colour and region.colour == wanted
        name = self._argument(subject, "block")
        block = next(block for block in self._objects.blocks if block.name == name)
        return wanted == (block.colour if is_colour else block.glyph.lower())

    def _fact(self, predicate: Predicate, group: Group, args: Sequence[Word]) -> Fact:
        kinds = self._objects.kinds
        if predicate.name == Holding.name:
            args = [arg for arg in args if kinds.get(arg.text) != "gripper"]
        if predicate.name in (On.name, OnTable.name) and len(args) == 2 and kinds.get(args[1].text) == "table":
            predicate = FACTS[OnTable.name]
            args = args[:1]
        if len(args) != len(predicate.arguments):
            form = " ".join((predicate.name, *map(str.upper, predicate.arguments)))
            raise LineError(
                group.line, f"'{predicate.name}' is written ({form}), but has {len(args)} argument(s) here."
            )
        return Fact(predicate.name, tuple(map(self._argument, args, predicate.arguments)))

    def _argument(self, word: Word, wanted: str) -> str:
        text = word.text
        if wanted in ("block", "region"):
            kind = self._objects.kinds.get(text)
            if kind != wanted:
                cause = f"is a {kind}, not a {wanted}" if kind else f"is an unknown {wanted}: not in :objects"
                choices = self._objects.named(wanted)
                hint = suggest(text, choices) if choices else "List one there as 'blue_bin - bin' or 'red_zone - zone'."
                raise LineError(word.line, f"'{text[:60]}' {cause}. {hint}")
        elif wanted == "face":
            text = _FACE_NUMBERS.get(text, text)
            if text not in orientations.FACES:
                raise LineError(word.line, f"unknown face '{text[:60]}'. {suggest(text, orientations.FACES)}")
        elif text not in orientations.NAMES:
            raise LineError(word.line, f"unknown orientation '{text[:60]}'. They are o1 to o24.")
        return text


def read_conjuncts(section: Group, objects: Objects) -> tuple[Formula, ...]:
    """The formulas of `:init` or `:goal`, all of which must hold, without those that always do."""
    reader = _Reader(objects, section)
    found: list[Formula] = []
    for item in section.items[1:]:
        formula = reader.formula(item, {})
        if formula == FALSE:
            head = item.head if isinstance(item, Group) else ""
            raise LineError(item.line, f"({head} ...) can never be true of these objects.")
        found += parts_of(formula, And)
    return tuple(dict.fromkeys(found))
