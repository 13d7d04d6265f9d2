"""From shards of rollouts and renders to episodes, in an order that does not depend on how they were sharded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from toyblocks.dataset.episodes import Episode, with_blocks
from toyblocks.dataset.layout import SPLITS, DamagedFileError, blaming, without_folders
from toyblocks.dataset.writing.wording import Wording
from toyblocks.errors import ToyBlocksError
from toyblocks.keys import keyed_rng
from toyblocks.render.shots import Shot, read_shots
from toyblocks.render.unfilmed import unfilmed_shot
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.storage import Listed, list_rollouts, read_rollouts

#: A rollout's place in the dataset: the number of its problem, and its episode.
type _Place = tuple[int, int]


@dataclass(frozen=True)
class ShardFiles:
    """One shard's verified rollouts, and the folder of each (pass, copy) that filmed them; none without video."""

    rollouts: Path
    renders: Mapping[tuple[str, int], Path] = field(default_factory=dict)


@dataclass(frozen=True)
class _Shard:
    """A shard that holds at least one rollout."""

    files: ShardFiles
    first: _Place
    last: _Place
    split_units: frozenset[str]


def split_unit(rollout: Rollout | Listed) -> str:
    """Names the rollouts that must stay in one split."""
    return f"{rollout.problem}/{rollout.order}"


def _rollouts(path: Path) -> Iterator[Rollout]:
    with blaming(path):
        yield from read_rollouts(path)


def _shows(shot: Shot, rollout: Rollout) -> bool:
    return (
        shot.episode == rollout.episode
        and len(shot.visible) == len(rollout.frames)
        and len(shot.blocks) == len(rollout.scene.blocks)
    )


class Sources:
    """Lists every shard on creation, so one that is cut short is found before anything is written."""

    def __init__(self, shards: Sequence[ShardFiles], wording: Wording, size: tuple[int, int]) -> None:
        self._wording = wording
        self._size = size
        self.slots = 0  # the most blocks in a scene
        self._problem_numbers: dict[str, int] = {}
        self._splits: dict[str, str] = {}  # by split unit
        self._shards = [shard for shard in map(self._survey, shards) if shard]
        if not self._shards:
            raise ToyBlocksError("No episode was verified, so there is nothing to merge.")
        self._shards.sort(key=lambda shard: shard.first)
        for before, after in pairwise(self._shards):
            if after.first <= before.last:
                names = f"{before.files.rollouts} and {after.files.rollouts}"
                raise ToyBlocksError(f"{names} overlap. Delete both and run again.")

    def hold_out(self, share: float, seed: int, problems: Sequence[Problem]) -> None:
        """Put this share of the training problems' rollouts in the validation split.

        Each draws a number of its own and the lowest go, so the choice barely changes as an experiment grows.
        Rollouts from another dataset that were held out there stay so, and count towards the share.
        """
        if not share:
            return
        for_training = {problem.name for problem in problems if problem.split == "train"}
        training = [unit for unit, split in self._splits.items() if split == "train"]
        held_out = [
            unit for unit, split in self._splits.items() if split != "train" and unit.rpartition("/")[0] in for_training
        ]
        wanted = max(1, round(share * (len(training) + len(held_out))))
        count = min(wanted - len(held_out), len(training) - 1)
        training.sort(key=lambda unit: keyed_rng(seed, unit, "validation").random())
        for unit in training[: max(count, 0)]:
            self._splits[unit] = "validation"

    def _survey(self, files: ShardFiles) -> _Shard | None:
        places = []
        units = set()
        with blaming(files.rollouts):
            listed = list_rollouts(files.rollouts)
        for rollout in listed:
            problem_number = self._problem_numbers.setdefault(rollout.problem, len(self._problem_numbers))
            places.append((problem_number, rollout.episode))
            units.add(split_unit(rollout))
            self._splits[split_unit(rollout)] = rollout.split
            self.slots = max(self.slots, rollout.block_count)
        if not places:
            return None
        return _Shard(files, places[0], places[-1], frozenset(units))

    def __iter__(self) -> Iterator[Episode]:
        """By split, problem, episode, pass and copy."""
        for split in SPLITS:
            for shard in self._shards:
                if any(self._splits[unit] == split for unit in shard.split_units):
                    yield from self._episodes(shard.files, split)

    def _pictured(self, rollout: Rollout, shot: Shot, render_pass: str = "", copy: int = 0) -> Episode:
        """The rollout in the words of its pictures: where the shot swapped blocks, every name follows."""
        rollout = with_blocks(rollout, shot.blocks)
        shot = replace(shot, look=without_folders(shot.look))
        return Episode(rollout, shot, self._wording.task(rollout, render_pass, copy), render_pass, copy)

    def _episodes(self, files: ShardFiles, split: str) -> Iterator[Episode]:
        shots_by_filming = {filming: read_shots(folder) for filming, folder in files.renders.items()}
        for rollout in _rollouts(files.rollouts):
            is_wanted = self._splits[split_unit(rollout)] == split
            in_split = replace(rollout, split=split)
            if is_wanted and not files.renders:
                yield self._pictured(in_split, unfilmed_shot(rollout, self._size))
            for filming, shots in shots_by_filming.items():
                shot = next(shots, None)
                if shot is None or not _shows(shot, rollout):
                    folder = files.renders[filming]
                    raise DamagedFileError(f"{folder} does not show {rollout.name}. Delete it and run again.")
                if is_wanted:
                    yield self._pictured(in_split, shot, *filming)
