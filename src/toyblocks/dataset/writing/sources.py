"""From shards of rollouts and renders to episodes, in an order that does not depend on how they were sharded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from toyblocks.dataset.episodes import Episode
from toyblocks.dataset.layout import SPLITS, DamagedFileError, blaming, without_folders
from toyblocks.errors import ToyBlocksError
from toyblocks.keys import keyed_rng
from toyblocks.render.shots import Shot, read_shots
from toyblocks.render.unfilmed import unfilmed_shot
from toyblocks.tasks.language.wording import describe
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.storage import read_rollouts
from toyblocks.world.formulas import Fact, renamed


@dataclass(frozen=True)
class ShardFiles:
    """One shard's verified rollouts, and the folder of each (pass, copy) that filmed them; none without video."""

    rollouts: Path
    renders: Mapping[tuple[str, int], Path] = field(default_factory=dict)


def split_unit(rollout: Rollout) -> str:
    """Names the rollouts that must stay in one split."""
    return f"{rollout.problem}/{rollout.order}"


def pictured(rollout: Rollout, shot: Shot, render_pass: str = "", copy: int = 0) -> Episode:
    """The rollout in the words of its pictures: where the shot swapped blocks, every name follows."""
    names = {old: block.name for old, block in zip(rollout.scene.names, shot.blocks, strict=True)}
    attempts = tuple(
        replace(tried, state=tuple(fact for old in tried.state if isinstance(fact := renamed(old, names), Fact)))
        for tried in rollout.attempts
    )
    goal, scene = renamed(rollout.goal, names), replace(rollout.scene, blocks=shot.blocks)
    rollout = replace(rollout, goal=goal, scene=scene, attempts=attempts)
    shot = replace(shot, look=without_folders(shot.look))
    return Episode(rollout, shot, describe(goal, shot.blocks), render_pass, copy)


def _rollouts(path: Path) -> Iterator[Rollout]:
    with blaming(path):
        yield from read_rollouts(path)


class Sources:
    """Reads every rollout once on creation, so a damaged shard is found before anything is written."""

    def __init__(self, shards: Sequence[ShardFiles], validation: float, seed: int, size: tuple[int, int]) -> None:
        self._size = size
        self.slots = 0  # the most blocks in a scene
        problems: dict[str, int] = {}
        spans, splits = [], {}
        for shard in shards:
            places, units = [], set()
            for rollout in _rollouts(shard.rollouts):
                places.append((problems.setdefault(rollout.problem, len(problems)), rollout.episode))
                units.add(split_unit(rollout))
                splits[split_unit(rollout)] = rollout.split
                self.slots = max(self.slots, len(rollout.scene.blocks))
            if places:
                spans.append((places[0], places[-1], shard, units))
        if not spans:
            raise ToyBlocksError("No episode was verified, so there is nothing to merge.")
        spans.sort(key=lambda span: span[0])
        for (_, last, before, _), (first, _, after, _) in pairwise(spans):
            if first <= last:
                raise ToyBlocksError(f"{before.rollouts} and {after.rollouts} overlap. Delete both and run again.")
        self._shards = [(shard, units) for _, _, shard, units in spans]
        self._splits = splits | dict.fromkeys(_held_out(splits, validation, seed), "validation")

    def __iter__(self) -> Iterator[Episode]:
        """By split, problem, episode, pass and copy."""
        for split in SPLITS:
            for shard, units in self._shards:
                if any(self._splits[unit] == split for unit in units):
                    yield from self._episodes(shard, split)

    def _episodes(self, shard: ShardFiles, split: str) -> Iterator[Episode]:
        films = {key: read_shots(folder) for key, folder in shard.renders.items()}
        for rollout in _rollouts(shard.rollouts):
            wanted = self._splits[split_unit(rollout)] == split
            if wanted and not films:
                yield pictured(replace(rollout, split=split), unfilmed_shot(rollout, self._size))
            for key, shots in films.items():
                shot = next(shots, None)
                expected = (rollout.episode, len(rollout.frames), len(rollout.scene.blocks))
                if shot is None or (shot.episode, len(shot.visible), len(shot.blocks)) != expected:
                    raise DamagedFileError(
                        f"{shard.renders[key]} does not show {rollout.name}. Delete it and run again."
                    )
                if wanted:
                    yield pictured(replace(rollout, split=split), shot, *key)


def _held_out(splits: Mapping[str, str], share: float, seed: int) -> list[str]:
    """Each unit draws a number of its own and the lowest go, so the choice barely changes as an experiment grows."""
    if not share:
        return []
    training = [unit for unit, split in splits.items() if split == "train"]
    count = min(max(1, round(share * len(training))), len(training) - 1)
    return sorted(training, key=lambda unit: keyed_rng(seed, unit, "validation").random())[:count]
