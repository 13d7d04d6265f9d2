"""An evaluation's episodes as a LeRobot dataset, with success as a label."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from toyblocks.dataset.export.destination import exporting
from toyblocks.dataset.export.recordings import Recording, write_recordings
from toyblocks.dataset.layout import EVALUATION_MARK
from toyblocks.evaluation.env.observations import Sensors
from toyblocks.evaluation.layout import record_paths
from toyblocks.evaluation.results.records import read_arrays
from toyblocks.evaluation.results.rollouts import read_case, read_whole_header
from toyblocks.evaluation.results.videos import as_frame
from toyblocks.evaluation.suites.cases import Case
from toyblocks.render.settings import VideoSettings
from toyblocks.render.shots import Clip
from toyblocks.render.video import open_clip
from toyblocks.storage.archives import intact
from toyblocks.world.scene import Scene


def _film(sensors: Sensors, case: Case, states: np.ndarray, cameras: Sequence[str], folder: Path) -> dict[str, Clip]:
    """A clip for each camera in `folder`, with a frame for each of `states`."""
    with ExitStack() as stack:
        writers = {}
        for camera in cameras:
            clip = open_clip(folder / f"{camera}.mp4", "rgb", case.size, VideoSettings(), case.scene.fps)
            writers[camera] = stack.enter_context(clip)
        for tick, state in enumerate(states):
            for camera, picture in sensors.pictures(cameras, state, tick).items():
                writers[camera].write(as_frame(picture))
    return {camera: writer.clip for camera, writer in writers.items()}


def _recordings(paths: Sequence[Path], scratch: Path) -> Iterator[Recording]:
    """Each one's clips lie in `scratch` until the next is asked for."""
    for path in paths:
        header = read_whole_header(path)
        result = header["result"]
        case = read_case(path, header)
        arrays = read_arrays(path)
        states = arrays["qpos"][:-1]
        sensors = Sensors(case)
        labels = ("suite", "episode", "problem", "outcome", "progress")
        yield Recording(
            state=np.array([sensors.state(state, tick) for tick, state in enumerate(states)]),
            action=arrays["actions"],
            task=case.task,
            success=result["success"],
            clips=_film(sensors, case, states, header["cameras"], scratch),
            extra={f"evaluation.{label}": np.full(len(states), result[label]) for label in labels},
        )


def export_evaluation(folder: Path, out: Path) -> int:
    """Film each episode in an evaluation's `folder` as its policy saw it, and write the dataset `out`.

    Returns the number of episodes.
    """
    paths = record_paths(folder)
    with intact(paths[0]):
        scene = Scene.from_json(read_whole_header(paths[0])["case"]["scene"])
    with exporting(out, EVALUATION_MARK) as root, TemporaryDirectory() as scratch:
        write_recordings(root, _recordings(paths, Path(scratch)), robot=scene.robot, fps=scene.fps)
        note = "These episodes are a policy's trials in `toyblocks eval`, failures included.\n"
        (root / EVALUATION_MARK).write_text(note)
    return len(paths)
