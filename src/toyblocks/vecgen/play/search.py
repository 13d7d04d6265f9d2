"""A search episode: a strategy asks for turns, the planner carries them out, and the simulator says if it found."""

import importlib.abc
import importlib.util
import operator
import sys
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from toyblocks.errors import ToyBlocksError, suggest
from toyblocks.motion.queries import Asking
from toyblocks.vecgen.episode import Episode, Failed, Label
from toyblocks.vecgen.play import strategies
from toyblocks.vecgen.play.goal_policy import turn_goal
from toyblocks.vecgen.play.sight import Turn, View, left_to_right, look_at
from toyblocks.vecgen.rollout import Rollout
from toyblocks.world.facts import holds
from toyblocks.world.formulas import blocks_in
from toyblocks.world.orientations import TURNS

TURNS_PER_BLOCK = 6  # the default budget: four to see every face, and two to bring one to the front
FOUND, GAVE_UP, OUT_OF_BUDGET = "found", "gave up", "ran out of budget"


class _Text(importlib.abc.SourceLoader):
    """Imports a user's file from the copy of it that the problem holds."""

    def __init__(self, file: str, source: str) -> None:
        self._file, self._source = file, source

    def get_filename(self, name: str) -> str:
        return self._file

    def get_data(self, path: str) -> bytes:
        return self._source.encode()


@cache
def _imported(file: str, source: str) -> Any:
    loader = _Text(file, source)
    spec = importlib.util.spec_from_loader(f"toyblocks_strategy_{file.removesuffix('.py')}", loader)
    module = importlib.util.module_from_spec(spec)  # type: ignore[arg-type]
    sys.modules[module.__name__] = module  # dataclasses look their module up
    loader.exec_module(module)
    return module


def _stepped(strategy: Callable[[View], Turn | None], view: View) -> strategies.Strategy:
    while (turn := strategy(view)) is not None:
        view = yield turn


@dataclass(frozen=True)
class SearchDirector:
    """What the `search` generator stores in a problem. `source` is '' for a built-in strategy."""

    file: str
    name: str
    source: str
    options: dict[str, Any]
    budget: int | None

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.file]
            place = f"{self.file}, line {lines[-1]}" if lines else self.file or "ToyBlocks"
            raise ToyBlocksError(
                f"{place}: the strategy '{self.name}' failed: {type(error).__name__}: {error}"
            ) from error

    def _begin(self, view: View) -> strategies.Strategy:
        strategy = getattr(_imported(self.file, self.source) if self.source else strategies, self.name)
        turns = (
            _stepped(strategy(**self.options), view) if isinstance(strategy, type) else strategy(view, **self.options)
        )
        if not isinstance(turns, Generator):
            raise TypeError(
                "it must be a function that yields turns, or a class whose instances return one when called"
            )
        return turns

    def _script(self, episode: Episode) -> Asking[str]:
        """Returns how the strategy ended."""
        scene, sought = episode.scene, blocks_in(episode.goal)
        order, letter = left_to_right(scene), scene.blocks[scene.slot(sought[0])].glyph
        turns = None
        for left in range(self.budget or TURNS_PER_BLOCK * len(order), -1, -1):
            view = View(look_at(episode.recorder.scene, order), letter, len(sought), left)
            with self._blamed():
                try:
                    turn = turns.send(view) if turns else next(turns := self._begin(view))
                except StopIteration:
                    return GAVE_UP
                if not isinstance(turn, Turn) or operator.index(turn.block) not in range(len(order)):
                    raise ValueError(f"expected Turn(block, way) with a block below {len(order)}, not {turn!r}")
                if turn.way not in TURNS:
                    raise ValueError(f"'{turn.way}' is no way to turn. {suggest(str(turn.way), TURNS)}")
            if left:
                yield from episode.achieve(turn_goal(episode.recorder.scene, order[turn.block], turn.way))
        return OUT_OF_BUDGET

    def run(self, episode: Episode, label: Label) -> Asking[Rollout]:
        """Whatever the strategy believes, it has found only if the goal holds."""
        outcome = ""

        def script() -> Asking[None]:
            nonlocal outcome
            ending = yield from self._script(episode)
            outcome = FOUND if holds(episode.goal, episode.recorder.scene) else ending
            if outcome != FOUND:
                raise Failed(f"the search {outcome}")

        rollout = yield from episode.record(label, script())
        return replace(rollout, outcome=outcome or "failed to turn a block")
