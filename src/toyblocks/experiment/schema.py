"""The one schema of the experiment file."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from toyblocks import plugins as plugin_loading
from toyblocks.config.backends import BackendSettings
from toyblocks.config.settings import Settings
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.errors import InputError
from toyblocks.experiment.evaluation import EvaluationSettings
from toyblocks.render.settings import RenderSettings
from toyblocks.robots import DEFAULT_ROBOT, load_robot
from toyblocks.robots.loading import ROBOT_FILE_SUFFIXES
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sources import TaskSettings
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.clock import DEFAULT_FPS, Fps
from toyblocks.world.glyphs import GlyphFaces


def _activated(reference: str) -> str:
    try:
        plugin_loading.activate([reference])
    except InputError as error:
        raise ValueError(str(error)) from error
    return reference


class Experiment(Settings):
    """Everything that decides a dataset. Every key but `tasks` has a default."""

    seed: int = Field(0, ge=0, lt=2**63)
    """Every random draw follows from it."""
    # Before `tasks`, which may use them.
    plugins: tuple[Annotated[str, AfterValidator(_activated)], ...] = ()
    """Facts and skills of your own that have no entry point, each as `module:object`. See [plug-ins](plugins.md)."""
    robot: str = Field(DEFAULT_ROBOT, min_length=1)
    """A [robot](robots.md) by its name or as `module:object`, or a robot file relative to the experiment file."""
    fps: Fps = DEFAULT_FPS
    """Control steps and recorded frames a second."""
    glyph_faces: GlyphFaces = "one"
    """Which faces of a block carry its glyph. With `two`, the face opposite has its small letter."""
    tasks: tuple[TaskSettings, ...] = Field(min_length=1)
    """Where the problems come from: generators, PDDL files, goal sentences and datasets."""
    episodes: int = Field(16, ge=1, le=1_000_000)
    """Verified episodes per problem."""
    shard_size: int = Field(16, ge=1, le=4096)
    """Episodes per shard, the unit of reruns. It never changes the data."""
    problems_per_job: int = Field(1, ge=1, le=1024)
    """Accepted, and ignored: [jobs are batched by themselves](running.md#jobs)."""
    hopeless_problems: Literal["stop", "skip"] = "stop"
    """If a problem can't deliver all of its episodes: `stop` before merging, or `skip` the problem."""
    physics: PhysicsSettings = PhysicsSettings()
    """What varies from scene to scene."""
    execution: ExecutionSettings = ExecutionSettings()
    """What happens when a skill fails."""
    backend: BackendSettings = BackendSettings()
    """Which engines do the work."""
    render: RenderSettings = Field(default_factory=RenderSettings)
    """Cameras, picture size and looks."""
    dataset: DatasetSettings = DatasetSettings()
    """How the episodes are written down."""
    evaluation: EvaluationSettings = EvaluationSettings()
    """Policies to evaluate on new scenes of these problems."""

    @field_validator("robot")
    @classmethod
    def _found(cls, robot: str, info: ValidationInfo) -> str:
        """With a file as an absolute path."""
        if not info.context:  # a stored configuration stays readable where its files are absent
            return robot
        if Path(robot).suffix.lower() in ROBOT_FILE_SUFFIXES and not plugin_loading.is_reference(robot):
            robot = str(Path(info.context["folder"], Path(robot).expanduser()).absolute())
        try:
            load_robot(robot)
        except InputError as error:
            raise ValueError(str(error)) from error
        return robot
