"""What there is to watch at a path: a dataset, an experiment's failures, a file of rollouts, or an evaluation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from toyblocks.dataset import layout
from toyblocks.dataset.layout import IMAGES, blaming
from toyblocks.dataset.reading.reader import Dataset, is_dataset
from toyblocks.dataset.videos import read_frames
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.evaluation.layout import is_evaluation, record_paths
from toyblocks.render.shots import Shot
from toyblocks.storage.archives import open_archive
from toyblocks.tasks.language.wording import describe
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.storage import read_rollouts


@dataclass(frozen=True, eq=False)
class Take:
    """One episode, ready to play."""

    rollout: Rollout
    task: str
    shot: Shot | None = None  # failures are never filmed
    videos: Mapping[str, Callable[[range], Iterator[np.ndarray]]] = field(default_factory=dict)  # by camera


@dataclass(frozen=True)
class Entry:
    """An episode's line in the list."""

    index: int
    task: str
    seconds: float
    retries: int
    split: str


@dataclass(frozen=True)
class Playlist:
    name: str
    entries: Sequence[Entry]
    load: Callable[[int], Take]
    is_outdated: Callable[[], bool] = lambda: False  # its files have been replaced since it was made

    @property
    def length(self) -> int:
        return len(self.entries)


def _stamp(path: Path) -> tuple[int, int] | None:
    if not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


def _dataset_playlist(root: Path) -> Playlist:
    opened_at = _stamp(root / layout.INFO)
    dataset = Dataset(root)
    with blaming(root / layout.ENTRIES):
        lengths = pq.read_table(root / layout.ENTRIES, columns=["length"])["length"].to_pylist()
        facts = dataset.facts(["task", "retries", "split"])
        entries = [
            Entry(index, row["task"], length / dataset.fps, row["retries"], row["split"])
            for index, (row, length) in enumerate(zip(facts, lengths, strict=True))
        ]

    def load(index: int) -> Take:
        stored = dataset.stored_at(index)
        episode = dataset.restore(stored)
        videos = {key.removeprefix(IMAGES): partial(read_frames, root, stored.entry, key) for key in dataset.videos}
        return Take(episode.rollout, episode.task, episode.shot, videos)

    return Playlist("dataset", entries, load, lambda: _stamp(root / layout.INFO) != opened_at)


def _task(rollout: Rollout) -> str:
    return describe(rollout.goal, rollout.scene.blocks, rollout.scene)


def _unreadable(index: int, path: Path) -> Entry:
    """The line of a damaged file. Opening it says what is wrong, and the others still play."""
    return Entry(index, f"{path.name} can't be read", 0, 0, "")


def _rollout_playlist(name: str, paths: list[Path]) -> Playlist:
    opened_at = list(map(_stamp, paths))
    places = []
    entries: list[Entry] = []
    for path in paths:
        try:
            with blaming(path):
                for position, rollout in enumerate(read_rollouts(path)):
                    seconds = rollout.scene.clock.seconds(len(rollout.frames))
                    entries.append(Entry(len(entries), _task(rollout), seconds, rollout.retries, rollout.split))
                    places.append((path, position))
        except ToyBlocksError:
            entries.append(_unreadable(len(entries), path))
            places.append((path, sum(earlier == path for earlier, _ in places)))

    def load(index: int) -> Take:
        path, position = places[index]
        with blaming(path):
            (rollout,) = islice(read_rollouts(path), position, position + 1)
        return Take(rollout, _task(rollout))

    return Playlist(name, entries, load, lambda: list(map(_stamp, paths)) != opened_at)


def _file_playlist(path: Path) -> Playlist:
    with blaming(path), open_archive(path) as (header, _):
        holds_rollouts = "rollouts" in header
    if not holds_rollouts:
        raise InputError(
            f"{path} is intact, but holds no rollouts. Give a file under rollouts/, a dataset or an evaluation."
        )
    return _rollout_playlist("rollouts", [path])


def _evaluation_playlist(folder: Path, failures: bool) -> Playlist:
    # Imported here, as they bring the simulator and the renderer along.
    from toyblocks.evaluation.results.records import read_result
    from toyblocks.evaluation.results.rollouts import read_evaluated
    from toyblocks.viewer.refilming import policy_views

    all_paths = record_paths(folder)
    opened_at = list(map(_stamp, all_paths))
    paths = []
    entries: list[Entry] = []
    for path in all_paths:
        try:
            result, _ = read_result(path)
        except ToyBlocksError:
            paths.append(path)
            entries.append(_unreadable(len(entries), path))
            continue
        if failures and result.success:
            continue
        failed_tries = sum(tries - successes for successes, tries in result.skills.values())
        paths.append(path)
        entries.append(Entry(len(entries), result.task, result.seconds, failed_tries, result.suite))

    def load(index: int) -> Take:
        episode = read_evaluated(paths[index])
        return Take(episode.rollout, episode.result.task, videos=policy_views(paths[index]))

    name = "failures" if failures else "evaluation"
    return Playlist(name, entries, load, lambda: list(map(_stamp, record_paths(folder))) != opened_at)


def _experiment_playlists(path: Path, failures: bool) -> list[Playlist]:
    experiment = path.resolve().parent if is_dataset(path) else path
    found = [_dataset_playlist(path / "dataset")] if is_dataset(path / "dataset") and not failures else []
    if not found and not (experiment / "rollouts").is_dir():
        wanted = "rollouts/ folder" if failures else "dataset"
        raise InputError(f"There is no {wanted} at {path}. Give an experiment's folder, such as results/quickstart.")
    return [*found, _rollout_playlist("failures", sorted(experiment.glob("rollouts/*/[!.]*.failed.npz")))]


def find_playlists(path: Path, failures: bool = False) -> list[Playlist]:
    """The playlists at `path`, none of them empty. With `failures`, only those of episodes that failed."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and path.suffix == ".npz":
        found = [_file_playlist(path)]
    elif is_evaluation(path):
        failed = _evaluation_playlist(path, failures=True)
        found = [failed] if failures else [_evaluation_playlist(path, failures=False), failed]
    elif is_dataset(path) and not failures:
        found = [_dataset_playlist(path)]
    else:
        found = _experiment_playlists(path, failures)
    if not any(playlist.length for playlist in found):
        raise InputError(f"There is nothing to show: {path} has no {found[-1].name}.")
    return [playlist for playlist in found if playlist.length]
