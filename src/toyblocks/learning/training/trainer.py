"""Training either level of the reference policy."""

from functools import partial
from pathlib import Path
from typing import Literal

from toyblocks.learning.high.course import HighCourse
from toyblocks.learning.models.checkpoints import RunDescription
from toyblocks.learning.samples.demonstrations import open_labelled, require_cameras
from toyblocks.learning.settings import TrainSettings
from toyblocks.learning.training.image_course import ImageCourse
from toyblocks.learning.training.loop import Report, fit
from toyblocks.learning.training.pose_course import PoseCourse


def train(
    dataset: Path,
    out: Path,
    settings: TrainSettings,
    *,
    level: Literal["low", "high"] = "low",
    device: str = "auto",
    workers: int = 0,
    report: Report = lambda progress: None,
) -> RunDescription:
    """Train in the folder `out`, or go on with the run that is there. `workers` are processes that make batches."""
    opened = open_labelled(dataset)
    opened.load_plugins()  # its labels may name a plug-in's skills
    if level == "low" and settings.input == "poses":
        return fit(lambda _: PoseCourse(opened, settings), out, device=device, workers=workers, report=report)
    require_cameras(opened, [opened.points_camera])  # before `out` is made
    if level == "high":
        return fit(partial(HighCourse, opened, settings), out, device=device, workers=workers, report=report)
    return fit(partial(ImageCourse, opened, settings), out, device=device, workers=workers, report=report)
