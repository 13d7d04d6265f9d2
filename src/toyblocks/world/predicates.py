"""What a kind of fact has to say about itself. Ours are in `facts/`; another package adds one as a plug-in."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from toyblocks.plugins import Registry, subclasses_in
from toyblocks.world import orientations

if TYPE_CHECKING:
    from toyblocks.world.blocks import Block
    from toyblocks.world.formulas import Condition, Fact, Formula
    from toyblocks.world.glyphs import GlyphFaces
    from toyblocks.world.scene import Scene

ARGUMENT_KINDS = ("block", "region", "face", "orientation")
#: Words that join or quantify facts in a goal, or that are settled while it is read.
RESERVED_NAMES = ("and", "or", "not", "imply", "forall", "exists", "colour", "glyph")

#: What carries a block, if no block does. No block can have these names.
TABLE = "<table>"
HAND = "<hand>"

SQUARE_ANGLE = np.radians(15)  # within which a block stands square


@dataclass(frozen=True)
class English:
    """Templates in which {0} and {1} are the arguments, {up} and {front} are faces, and {orientation} is such as o2.

    Task text is written from them, and sentences are read by them.
    """

    statement: str  # with " is " or " has ", where its denial goes
    command: str
    undo: str = ""  # the command that makes the fact false, if there is a natural one
    also: tuple[str, ...] = ()  # more ways in which people type it
    also_undo: tuple[str, ...] = ()  # and more ways to say that it is to be false


class Offset(NamedTuple):
    """Along `axis` (0 is x, 1 is y), the centre of `further` is at least `least` edges beyond that of `nearer`."""

    axis: int
    further: str
    nearer: str
    least: float


class Predicate(ABC):
    """A kind of fact, such as `on`: its arguments, measurement and English, and what it means to sampler and planner.

    A subclass needs `name`, `arguments`, `english` and `holds`. The sampler then draws starts until the fact is as
    it should be, and the planner looks for a skill whose PDDL action has it as an effect. The rest is optional.
    """

    name: ClassVar[str]
    #: One of ARGUMENT_KINDS for each argument. Blocks come first.
    arguments: ClassVar[tuple[str, ...]]
    english: ClassVar[English]
    #: Its other names in PDDL files.
    aliases: ClassVar[tuple[str, ...]] = ()

    #: False if it describes states only.
    in_goals: ClassVar[bool] = True
    #: Whether its two blocks can change places.
    symmetric: ClassVar[bool] = False
    #: Whether it is an atom of its own to the planner, which ends when one of its blocks is moved.
    #: If not, `supports`, `uncovered` or `orientations` say all that it means.
    is_relation: ClassVar[bool] = True
    #: Whether it says that its first block stands on its second.
    stacks: ClassVar[bool] = False
    #: Whether it has a `slack`.
    positional: ClassVar[bool] = False
    #: If its first block must touch its second on the table: the ways (x, y) from the second in which it may lie.
    sides: ClassVar[tuple[tuple[int, int], ...]] = ()
    #: Whether, as a goal, it is true only of a block within SQUARE_ANGLE of square.
    needs_square: ClassVar[bool] = False
    #: Whether, as a goal, it is true only of a block that no other hides.
    needs_view: ClassVar[bool] = False

    @abstractmethod
    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        """Whether the fact is true: by the tolerances of a goal if `strict`, else by the wider ones of a state."""

    def slack(self, fact: Fact, scene: Scene, centres: np.ndarray, strict: bool) -> np.ndarray:
        """(S,) the metres by which the fact holds, if the scene's N blocks stood at each of `centres` (S, N, 3).

        It is negative where the fact is false. Only `positional` facts have it.
        """
        raise NotImplementedError

    def supports(self, fact: Fact) -> Mapping[str, str]:
        """What the fact says carries a block: another block, TABLE or HAND."""
        return {}

    def uncovered(self, fact: Fact) -> tuple[str, ...]:
        """The blocks on which the fact says that nothing stands."""
        return ()

    def offsets(self, fact: Fact, wanted: bool) -> tuple[Offset, ...]:
        """What follows for the blocks' order along x and y if the fact is true (`wanted`) or false.

        Contradictions are found from these before any job, and starts are drawn within them.
        """
        return ()

    def spelt_out(self, fact: Fact, wanted: bool, names: Sequence[str]) -> Formula | None:
        """The fact (`wanted`) or its negation in terms of other facts about the blocks `names`, if it needs that."""
        return None

    def conflict(self, fact: Fact, others: Collection[Condition]) -> str | None:
        """Why the fact can't hold with the `others`, if it is for a reason that the methods above don't give."""
        return None


class PositionPredicate(Predicate):
    """A fact that depends on where blocks stand. From its `slack` the planner works out where to put them."""

    positional = True

    @abstractmethod
    def slack(self, fact: Fact, scene: Scene, centres: np.ndarray, strict: bool) -> np.ndarray: ...

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        return bool(self.slack(fact, scene, scene.poses[None, :, :3], strict)[0] > 0)


class OrientationPredicate(Predicate):
    """A fact about how one block is turned. The planner reaches it by quarter turns."""

    is_relation = False

    @abstractmethod
    def orientations(self, fact: Fact, block: Block, glyph_faces: GlyphFaces) -> frozenset[int]:
        """The orientations, 0 to 23, in which the fact is true of `block`."""

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        slot = scene.slot(fact.args[0])
        nearest, off_square = orientations.nearest(scene.poses[slot, 3:])
        if int(nearest) not in self.orientations(fact, scene.blocks[slot], scene.glyph_faces):
            return False
        if not strict:
            return True
        angle = float(off_square) if self.needs_square else orientations.tilt(scene.poses[slot])
        return angle < SQUARE_ANGLE

    def why_never(self, fact: Fact, block: Block) -> str:
        """The message for a fact that is true in no orientation."""
        return f"{fact} is true in none of the 24 orientations"


def _adopt(value: Any) -> Predicate:
    """The one instance of a subclass of Predicate, once it is known to be whole."""
    if not (isinstance(value, type) and issubclass(value, Predicate)):
        raise TypeError("it should be a subclass of toyblocks.Predicate.")
    for attribute in ("name", "arguments", "english"):
        if not hasattr(value, attribute):
            raise TypeError(f"it has no '{attribute}'.")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", value.name) or value.name in RESERVED_NAMES:
        raise ValueError(f"'{value.name}' can't name a fact. Use small letters, digits and _, and no word of PDDL's.")
    kinds = tuple(value.arguments)
    blocks = kinds.count("block")
    if not blocks or set(kinds[:blocks]) != {"block"} or not set(kinds) <= set(ARGUMENT_KINDS):
        raise ValueError(f"its 'arguments' should be a tuple of {', '.join(ARGUMENT_KINDS)}, the blocks first.")
    if not isinstance(value.english, English):
        raise TypeError("its 'english' should be a toyblocks.English.")
    return value()


def _built_in() -> dict[str, Predicate]:
    defined = subclasses_in("toyblocks.world.facts", Predicate)  # type: ignore[type-abstract]
    return {kind.name: _adopt(kind) for kind in defined if "name" in vars(kind)}


#: Every kind of fact, by name.
FACTS: Registry[Predicate] = Registry("fact", _built_in, _adopt, base=Predicate)
