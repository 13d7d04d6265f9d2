"""The one schema of the experiment file."""

from typing import Literal

from pydantic import Field

from toyblocks.config.backends import BackendSettings
from toyblocks.config.settings import Settings
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.experiment.evaluation import EvaluationSettings
from toyblocks.render.settings import RenderSettings
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sources import TaskSettings
from toyblocks.vecgen.settings import ExecutionSettings


class Experiment(Settings):
    """Everything that decides a dataset. Every key but `tasks` has a default."""

    seed: int = Field(0, ge=0, lt=2**63)
    """Every random draw follows from it."""
    tasks: tuple[TaskSettings, ...] = Field(min_length=1)
    """Where the problems come from: generators, PDDL files and goal sentences."""
    episodes: int = Field(16, ge=1, le=1_000_000)
    """Verified episodes per problem."""
    shard_size: int = Field(16, ge=1, le=4096)
    """Episodes per shard, the unit of work and of reruns. It never changes the data."""
    problems_per_job: int = Field(1, ge=1, le=1024)
    """Neighbouring problems whose shards are planned and simulated in one batch. It never changes the data."""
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
