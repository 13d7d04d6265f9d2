"""A dataset as the source of another: its problems, and its rollouts as they were before they were filmed."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace

import pyarrow.parquet as pq

from toyblocks.dataset import layout
from toyblocks.dataset.columns import to_numpy
from toyblocks.dataset.episodes import column_checksums, with_blocks
from toyblocks.dataset.layout import DamagedFileError
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.storage.digests import digest
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.rollout import Rollout

_SIMULATED = ("observation.state", "command.joint_position", "robot.fingers", "scene.block_poses")


@dataclass(frozen=True)
class StoredEpisodes:
    """Where a problem's episodes are stored. It survives JSON."""

    dataset: str  # the folder
    problem: str  # its name there
    episodes: int  # as the experiment file counts them: scenes, in play
    digest: str  # changes if any of them does


def _order(facts: layout.Row) -> int:
    """`Rollout.order`, without restoring the rollout."""
    record = json.loads(facts["record"])
    return record["episode"] if record.get("chain") is None else record["chain"]


def stored_episodes(dataset: Dataset) -> dict[str, StoredEpisodes]:
    """By the name of their problem."""
    counts: dict[str, int] = defaultdict(int)
    digests: dict[str, str] = defaultdict(str)
    with layout.blaming(dataset.root / layout.FACTS):
        for facts in dataset.facts(["problem", "scene", "record", "checksums"]):
            name = facts["problem"]
            counts[name] = max(counts[name], _order(facts) + 1)
            checksums = json.loads(facts["checksums"])
            motion = [checksums[key] for key in _SIMULATED]
            digests[name] = digest(digests[name], facts["scene"], facts["record"], motion)
    if lacking := counts.keys() ^ {problem.name for problem in dataset.problems}:
        path = dataset.root / layout.PROBLEMS
        raise DamagedFileError(f"{path} and the episodes disagree about the problem '{min(lacking)}'.")
    folder = str(dataset.root.absolute())
    return {name: StoredEpisodes(folder, name, count, digests[name]) for name, count in counts.items()}


def _intact_rollout(dataset: Dataset, index: int) -> Rollout:
    stored = dataset.stored_at(index)
    with layout.blaming(dataset.root / layout.data_file(stored.entry)):
        found = column_checksums({key: to_numpy(stored.rows, key) for key in _SIMULATED})
        if not found.items() <= json.loads(stored.facts["checksums"]).items():
            raise ValueError(f"episode {index} is not as recorded")
    return dataset.restore(stored).rollout


def read_stored(source: StoredEpisodes, problem: Problem, orders: range) -> list[Rollout]:
    """The rollouts that deliver the episodes `orders`, each once however often it was filmed.

    They get the name and the blocks of `problem`, which undoes any swap, and keep their split.
    """
    dataset = Dataset(source.dataset)
    path = dataset.root / layout.FACTS
    with layout.blaming(path):
        columns = ["episode_index", "rollout", "record"]
        rows = pq.read_table(path, columns=columns, filters=[("problem", "=", source.problem)], partitioning=None)
        indices = {facts["rollout"]: facts["episode_index"] for facts in rows.to_pylist() if _order(facts) in orders}
    rollouts = [_intact_rollout(dataset, index) for index in indices.values()]
    rollouts.sort(key=lambda rollout: rollout.episode)
    return [replace(with_blocks(rollout, problem.blocks), problem=problem.name) for rollout in rollouts]
