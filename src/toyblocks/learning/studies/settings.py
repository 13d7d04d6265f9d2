"""A study file: which reference policies are trained on one experiment's dataset, and what they are tested on."""

from typing import Literal

from pydantic import Field

from toyblocks.config.settings import Name, Settings
from toyblocks.experiment.evaluation import MAX_SECONDS
from toyblocks.learning.settings import TrainSettings
from toyblocks.tasks.sources import TaskSettings


class Study(Settings):
    """`config/studies/<name>.yaml`, which `snakemake results/<name>` carries out."""

    data: str
    """The experiment whose dataset is trained on. Its physics and cameras are those of the tests too."""
    training: TrainSettings = TrainSettings()
    """What all the policies have in common."""
    policies: dict[Name, TrainSettings] = Field(min_length=1, max_length=1000)
    """By name: the keys in which each differs from `training`."""
    tests: dict[Name, TaskSettings] = Field(min_length=1, max_length=100)
    """By name: an entry as in an experiment's `tasks`. Each of its problems is tried in one new scene."""
    seed: int = Field(1, ge=0, lt=2**63)
    """Picks the tests' problems and scenes."""
    time_limit: float | None = Field(None, gt=0, le=MAX_SECONDS)
    """Simulated seconds per test episode. By default as in `toyblocks eval`."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where policies that see images are trained and run. The others always use a CPU."""
    workers: int = Field(0, ge=0, le=1024)
    """Processes that decode video for each of those."""

    def training_of(self, policy: str) -> TrainSettings:
        return self.training.model_copy(update=self.policies[policy].model_dump(exclude_unset=True))
