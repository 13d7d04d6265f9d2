"""What filming one episode leaves beside its videos, and how a folder of such shots is stored."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.errors import refuse_newer
from toyblocks.render import lenses
from toyblocks.render.look.cameras import FRONT
from toyblocks.storage.archives import intact, open_archive, write_archive
from toyblocks.storage.files import atomic_file
from toyblocks.world.blocks import Block

FORMAT_VERSION = 2
INDEX = "shots.json"  # written last, so a folder that has it is complete

#: The values in an instance mask. The block in slot n is FIRST_BLOCK + n; TABLE includes the robot's stand.
BACKDROP, TABLE, ROBOT, FIRST_BLOCK = range(4)
FIRST_REGION = 100  # the scene's region n, floor and walls, is FIRST_REGION + n
DEPTH_UNIT = 0.001  # m per step of stored depth, along the camera's z; 0 is the backdrop
MAX_DEPTH_STEPS = 4095  # twelve bits; what is further away is stored as this


@dataclass(frozen=True, eq=False)
class Clip:
    """An MP4 of one episode that starts on a keyframe and has no B-frames, so clips of a kind join by remuxing."""

    path: Path
    histogram: np.ndarray  # (channels, levels) int64 counts in sampled frames: (3, 256), or (1, 4096) for depth


@dataclass(frozen=True, eq=False)
class Track:
    """One camera over the T frames of an episode."""

    poses: np.ndarray  # (T, 7) float32, camera to base; x right, y down, z ahead
    intrinsics: np.ndarray  # (4,) float32 fx, fy, cx, cy; (0, 0) is the picture's top left corner
    clips: dict[str, Clip] = field(default_factory=dict)  # by kind: "rgb", "depth", "mask"; none without video
    distortion: np.ndarray = field(default_factory=lenses.no_distortion, kw_only=True)  # (5,) k1, k2, p1, p2, k3

    def project(self, points: np.ndarray) -> np.ndarray:
        """The pixels (T, 2) that show one point (T, 3) of the base frame in each frame."""
        local = lenses.in_camera_frame(points, self.poses.astype(float))
        return lenses.points_to_pixels(local, self.intrinsics, self.distortion)


@dataclass(frozen=True, eq=False)
class Shot:
    """One filming of the rollout that has the same `episode`."""

    episode: int
    blocks: tuple[Block, ...]  # in slot order, as pictured: a swap changes names, glyphs and colours
    look: dict[str, Any]  # the drawn look as JSON values
    visible: np.ndarray  # (T,) booleans: `points_camera` sees the acted block at the pixel of its centre
    cameras: dict[str, Track]  # the front camera is always among them, filmed or not
    points_camera: str = FRONT  # in whose picture points are given


def write_shot(folder: Path, shot: Shot) -> None:
    """Store a shot whose clips lie in `folder`."""
    files = {name: {kind: clip.path.name for kind, clip in track.clips.items()} for name, track in shot.cameras.items()}
    blocks = list(map(asdict, shot.blocks))
    header = {"blocks": blocks, "look": shot.look, "clips": files, "points_camera": shot.points_camera}
    arrays: dict[str, Any] = {"visible": shot.visible}
    for name, track in shot.cameras.items():
        arrays[f"{name}/poses"] = track.poses
        arrays[f"{name}/intrinsics"] = track.intrinsics
        arrays[f"{name}/distortion"] = track.distortion
        arrays |= {f"{name}/{kind}": clip.histogram for kind, clip in track.clips.items()}
    write_archive(folder / f"{shot.episode}.npz", header, arrays)


def write_index(folder: Path, episodes: Sequence[int]) -> None:
    """Mark the folder as complete, with the size of each of its files so that one cut short is noticed."""
    sizes = {path.name: path.stat().st_size for episode in episodes for path in sorted(folder.glob(f"{episode}.*"))}
    with atomic_file(folder / INDEX) as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, "episodes": list(episodes), "sizes": sizes}))


def _read_shot(folder: Path, episode: int) -> Shot:
    """Format 1 has no distortion and no `points_camera`."""
    with open_archive(folder / f"{episode}.npz") as (header, archive):
        cameras = {}
        for name, files in header["clips"].items():
            clips = {kind: Clip(folder / stored, archive[f"{name}/{kind}"]) for kind, stored in files.items()}
            distortion = archive.get(f"{name}/distortion", lenses.no_distortion())
            cameras[name] = Track(archive[f"{name}/poses"], archive[f"{name}/intrinsics"], clips, distortion=distortion)
        blocks = tuple(Block(**block) for block in header["blocks"])
        return Shot(episode, blocks, header["look"], archive["visible"], cameras, header.get("points_camera", FRONT))


def read_shots(folder: Path) -> Iterator[Shot]:
    """The shots that `render_shard` left in `folder`, one at a time, in the order of their rollouts."""
    with intact(folder):
        index = json.loads((folder / INDEX).read_text())
        refuse_newer(folder, index["format_version"], FORMAT_VERSION)
        for name, size in index["sizes"].items():
            if (folder / name).stat().st_size != size:
                raise ValueError(f"{name} should have {size} bytes")
        for episode in index["episodes"]:
            yield _read_shot(folder, episode)
