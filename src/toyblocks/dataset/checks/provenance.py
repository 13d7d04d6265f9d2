"""Whether each episode's goal, task text and look fit its problem, its cameras and the experiment that is recorded."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from pydantic import ValidationError

from toyblocks.dataset import layout
from toyblocks.dataset.episodes import Episode
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.videos import picture_size, video_key
from toyblocks.poses import pose_to_transform
from toyblocks.render.cameras import Camera
from toyblocks.render.look.schema import Look
from toyblocks.render.shots import Track
from toyblocks.tasks.language.sentences import says
from toyblocks.tasks.language.wording import describe
from toyblocks.tasks.problem import NO_GOAL, Problem
from toyblocks.world.formulas import renamed

CAMERA_TOLERANCE = 1e-4  # absolute and relative: a camera on the wrist is placed by joint angles in float32
_RECORD_KEYS = {
    "toyblocks": ("version", "source_sha256"),
    "libraries": ("mujoco", "numpy"),
    "config": ("seed", "tasks", "backend", "render", "dataset"),
}
_LOOK_SECTIONS = ("environment", "key_lights", "fill_lights", "table", "blocks", "sensor", "cameras")


def _configured_videos(render: dict[str, Any]) -> set[str]:
    if not render["passes"]:
        return set()
    wanted = {"rgb": True, "depth": render["depth"], "mask": render["masks"]}
    return {video_key(camera, kind) for camera in render["cameras"] for kind in wanted if wanted[kind]}


def _drawn_look(values: dict[str, Any]) -> Look | None:
    """None if the values are no whole look. Its HDRI and its table's material may be the user's, and are left out."""
    if any(section not in values for section in _LOOK_SECTIONS):
        return None
    values = deepcopy(values)
    if not values["environment"].pop("source", None) or not values["table"].pop("material", None):
        return None
    try:
        return Look.model_validate(values)
    except ValidationError:
        return None


def _says_its_goal(episode: Episode) -> bool:
    scene = episode.scene
    is_plain = episode.task == describe(episode.goal, scene.blocks, start=scene)  # much faster than reading it
    return is_plain or says(episode.task, episode.goal, scene.blocks, start=scene)


def _same_camera(recorded: Track, expected: Track) -> bool:
    pairs = (
        (pose_to_transform(recorded.poses), pose_to_transform(expected.poses)),
        (recorded.intrinsics, expected.intrinsics),
        (recorded.distortion, expected.distortion),
    )
    return all(np.allclose(one, other, rtol=CAMERA_TOLERANCE, atol=CAMERA_TOLERANCE) for one, other in pairs)


class ProvenanceCheck:
    """Have it load its files, give it every episode, then ask for `total_faults`. A damaged file is not compared."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._problems: dict[str, Problem] | None = None
        self._problems_seen: set[str] = set()
        self._filmings: set[tuple[str, int]] | None = None  # each pass and copy
        self._size: tuple[int, int] | None = None
        if dataset.videos:
            self._size = picture_size(dataset.features[dataset.videos[0]])

    def _config_faults(self, config: dict[str, Any]) -> Iterator[str]:
        dataset = self._dataset
        render = config["render"]
        width, height = render["size"]
        agreements = {
            "dataset.action": config["dataset"]["action"] == dataset.format["action"],
            "fps": config.get("fps", dataset.fps) == dataset.fps,
            "render.cameras": _configured_videos(render) == set(dataset.videos),
            "render.size": self._size in (None, (width, height)),
        }
        for key, agrees in agreements.items():
            if not agrees:
                yield f"{key} in {layout.PROVENANCE} is not what the dataset has"
        self._size = self._size or (width, height)
        filmings = {(entry["name"], copy) for entry in render["passes"] for copy in range(entry["copies"])}
        self._filmings = filmings or {("", 0)}

    def load_record(self) -> Iterator[str]:
        if not self._dataset.is_annotated:
            return
        record = self._dataset.provenance
        with layout.blaming(self._dataset.root / layout.PROVENANCE):
            for section, keys in _RECORD_KEYS.items():
                if lacking := [key for key in keys if key not in record.get(section, {})]:
                    yield f"{layout.PROVENANCE} lacks {section}.{lacking[0]}"
                    return
            yield from self._config_faults(record["config"])
            passes = {entry["name"]: entry["look"] for entry in record["config"]["render"]["passes"]}
            if record["looks"] != passes:
                yield f"the looks in {layout.PROVENANCE} are not those of its passes"

    def load_problems(self) -> Iterator[str]:
        if not self._dataset.is_annotated:
            return
        problems = self._dataset.problems
        self._problems = {problem.name: problem for problem in problems}
        if len(self._problems) < len(problems):
            yield f"two problems in {layout.PROBLEMS} have one name"

    def checksum_faults(self) -> Iterator[str]:
        if not self._dataset.is_annotated or self._dataset.format["format_version"] == 1:
            return
        for name in (layout.PROVENANCE, layout.PROBLEMS):
            if layout.file_checksum(self._dataset.root / name) != self._dataset.format.get("checksums", {}).get(name):
                yield f"{name} is not as it was written"

    def _goal_faults(self, episode: Episode, problem: Problem) -> Iterator[str]:
        if len(problem.blocks) != len(episode.scene.blocks):
            yield f"its blocks are not those of its problem in {layout.PROBLEMS}"
            return
        # A pass may have swapped the blocks, but each keeps its slot.
        pictured_names = {block.name: name for block, name in zip(problem.blocks, episode.scene.names, strict=True)}
        picks_own_goals = problem.goal == NO_GOAL or problem.director
        if not picks_own_goals and renamed(problem.goal, pictured_names) != episode.goal:
            yield f"its goal is not that of its problem in {layout.PROBLEMS}"

    def _task_faults(self, episode: Episode, problem: Problem | None) -> Iterator[str]:
        if problem is not None and problem.task:
            if episode.task != problem.task:
                yield f"its task text is not the wording of its problem in {layout.PROBLEMS}"
            return
        # Without the problem, a text that the user worded can't be told from a false one.
        can_be_judged = problem is not None or self._dataset.format["format_version"] == 1
        if can_be_judged and not _says_its_goal(episode):
            yield "its task text does not say its goal"

    def _look_faults(self, episode: Episode) -> Iterator[str]:
        look = _drawn_look(episode.look)
        if look is None or not look.cameras.keys() >= episode.shot.cameras.keys():
            yield f"look in {layout.FACTS} is not a whole look with the episode's cameras"
            return
        if self._size is None:
            return
        for name, recorded in episode.shot.cameras.items():
            camera = Camera.in_scene(episode.scene, look.cameras[name], self._size)
            if not _same_camera(recorded, camera.track(episode.rollout.frames.arm)):
                yield f"camera {name} is not the one in the episode's look"

    def episode_faults(self, episode: Episode) -> Iterator[str]:
        problem = None
        if self._problems is not None:
            self._problems_seen.add(episode.rollout.problem)
            problem = self._problems.get(episode.rollout.problem)
            if problem is None:
                yield f"its problem is not in {layout.PROBLEMS}"
            else:
                yield from self._goal_faults(episode, problem)
        yield from self._task_faults(episode, problem)
        if self._filmings is not None and (episode.render_pass, episode.copy) not in self._filmings:
            yield f"its pass and copy are not among those in {layout.PROVENANCE}"
        yield from self._look_faults(episode)

    def total_faults(self) -> Iterator[str]:
        unseen = [name for name in self._problems or () if name not in self._problems_seen]
        if unseen and self._problems_seen:
            yield f"no episode is of the problem '{unseen[0]}' in {layout.PROBLEMS}"
