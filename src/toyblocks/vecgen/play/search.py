"""A search episode: a strategy asks for turns, the planner carries them out, and the simulator says if it found."""

import operator
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toyblocks.errors import ToyBlocksError, suggest
from toyblocks.motion.queries import Asking
from toyblocks.tasks.strategies.registry import STRATEGIES, strategy_in_source
from toyblocks.tasks.strategies.view import Turn, Turns, View
from toyblocks.vecgen.episode import Episode, Failed, Label
from toyblocks.vecgen.play.goal_policy import turn_goal
from toyblocks.vecgen.play.sight import left_to_right, look_at
from toyblocks.vecgen.rollout import Rollout
from toyblocks.world.facts import holds
from toyblocks.world.formulas import blocks_in
from toyblocks.world.orientations import TURNS

TURNS_PER_BLOCK = 6  # the default budget: four to see every face, and two to bring one to the front

# How a search can end.
FOUND = "found"
GAVE_UP = "gave up"
OUT_OF_BUDGET = "ran out of budget"
TURN_FAILED = "failed to turn a block"


def _called_for_each_view(strategy: Callable[[View], Turn | None], view: View) -> Turns:
    while (turn := strategy(view)) is not None:
        view = yield turn


def _check_turn(turn: object, block_count: int) -> None:
    if not isinstance(turn, Turn) or operator.index(turn.block) not in range(block_count):
        raise ValueError(f"expected Turn(block, way) with a block below {block_count}, not {turn!r}")
    if turn.way not in TURNS:
        raise ValueError(f"'{turn.way}' is no way to turn. {suggest(str(turn.way), TURNS)}")


@dataclass(frozen=True)
class SearchDirector:
    """What the `search` generator stores in a problem."""

    file: str  # '' unless the strategy came from a file
    name: str  # in that file, or in the registry
    source: str  # that file's text
    options: dict[str, Any]
    budget: int | None

    def _place_of(self, error: Exception) -> str:
        """The last line of the strategy's own code that was running, as a message's beginning."""
        package = self.name.partition(":")[0].partition(".")[0]
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            path = frame.f_code.co_filename
            in_package = frame.f_globals.get("__name__", "").partition(".")[0] == package
            if path == self.file or (not self.file and in_package):
                return f"{Path(path).name}, line {line}: "
        return f"{self.file}: " if self.file else ""

    @contextmanager
    def _blaming_the_strategy(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ToyBlocksError(f"{self._place_of(error)}the strategy '{self.name}' failed: {cause}") from error

    def _start_strategy(self, view: View) -> Turns:
        strategy = strategy_in_source(self.file, self.source, self.name) if self.source else STRATEGIES[self.name]
        if isinstance(strategy, type):
            return _called_for_each_view(strategy(**self.options), view)
        turns = strategy(view, **self.options)
        if not isinstance(turns, Generator):
            raise TypeError(
                "it must be a function that yields turns, or a class whose instances return one when called"
            )
        return turns

    def _follow_strategy(self, episode: Episode) -> Asking[str]:
        """Returns how the strategy ended."""
        scene = episode.scene
        sought = blocks_in(episode.goal)
        letter = scene.blocks[scene.slot(sought[0])].glyph
        slots = left_to_right(scene)
        budget = self.budget or TURNS_PER_BLOCK * len(slots)
        turns = None
        for turns_left in range(budget, -1, -1):
            view = View(look_at(episode.recorder.scene, slots), letter, len(sought), turns_left)
            with self._blaming_the_strategy():
                try:
                    if turns is None:
                        turns = self._start_strategy(view)
                        turn = next(turns)
                    else:
                        turn = turns.send(view)
                except StopIteration:
                    return GAVE_UP
                _check_turn(turn, len(slots))
            if turns_left:
                yield from episode.achieve(turn_goal(episode.recorder.scene, slots[turn.block], turn.way))
        return OUT_OF_BUDGET

    def run(self, episode: Episode, label: Label) -> Asking[Rollout]:
        """Whatever the strategy believes, it has found only if the goal holds."""
        outcome = TURN_FAILED

        def script() -> Asking[None]:
            nonlocal outcome
            ending = yield from self._follow_strategy(episode)
            outcome = FOUND if holds(episode.goal, episode.recorder.scene) else ending
            if outcome != FOUND:
                raise Failed(f"the search {outcome}")

        rollout = yield from episode.record(label, script())
        return replace(rollout, outcome=outcome)
