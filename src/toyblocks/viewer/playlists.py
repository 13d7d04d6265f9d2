"""What there is to watch at a path: a dataset's episodes, an experiment's failures, or one file of rollouts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from toyblocks.dataset.layout import IMAGES, blaming
from toyblocks.dataset.reading.reader import Dataset, is_dataset
from toyblocks.dataset.videos import read_frames
from toyblocks.errors import InputError
from toyblocks.render.shots import Shot
from toyblocks.tasks.language.wording import describe
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.storage import read_rollouts


@dataclass(frozen=True, eq=False)
class Take:
    """One episode, ready to play."""

    rollout: Rollout
    task: str
    shot: Shot | None = None  # failures are never filmed
    videos: Mapping[str, Callable[[range], Iterator[np.ndarray]]] = field(default_factory=dict)  # "front", ...


@dataclass(frozen=True)
class Playlist:
    name: str
    length: int
    load: Callable[[int], Take]


def _dataset_playlist(root: Path) -> Playlist:
    dataset = Dataset(root)

    def load(index: int) -> Take:
        stored = dataset.stored_at(index)
        episode = dataset.restore(stored)
        videos = {key.removeprefix(IMAGES): partial(read_frames, root, stored.entry, key) for key in dataset.videos}
        return Take(episode.rollout, episode.task, episode.shot, videos)

    return Playlist("dataset", len(dataset), load)


def _rollout_playlist(name: str, paths: list[Path]) -> Playlist:
    places = []
    for path in paths:
        with blaming(path):
            places += [(path, position) for position, _ in enumerate(read_rollouts(path))]

    def load(index: int) -> Take:
        path, position = places[index]
        with blaming(path):
            (rollout,) = islice(read_rollouts(path), position, position + 1)
        return Take(rollout, describe(rollout.goal, rollout.scene.blocks))

    return Playlist(name, len(places), load)


def find_playlists(path: Path, failures: bool = False) -> list[Playlist]:
    """The playlists at `path`, none of them empty. With `failures`, those of its experiment alone."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and path.suffix == ".npz":
        found = [_rollout_playlist("rollouts", [path])]
    elif is_dataset(path) and not failures:
        found = [_dataset_playlist(path)]
    else:
        experiment = path.resolve().parent if is_dataset(path) else path
        found = [_dataset_playlist(path / "dataset")] if is_dataset(path / "dataset") and not failures else []
        if not found and not (experiment / "rollouts").is_dir():
            wanted = "rollouts/ folder" if failures else "dataset"
            raise InputError(
                f"There is no {wanted} at {path}. Give an experiment's folder, such as results/quickstart."
            )
        found.append(_rollout_playlist("failures", sorted(experiment.glob("rollouts/*/[!.]*.failed.npz"))))
    if not any(playlist.length for playlist in found):
        raise InputError(f"There is nothing to show: {path} has no {found[-1].name}.")
    return [playlist for playlist in found if playlist.length]
