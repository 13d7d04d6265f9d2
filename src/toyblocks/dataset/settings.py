"""The `dataset` section of the experiment file."""

from typing import Literal

from pydantic import Field

from toyblocks.config.settings import Settings

type ActionSpace = Literal["joint_position", "joint_delta", "tool_pose", "tool_delta"]


class DatasetSettings(Settings):
    """How the episodes are written down. None of it changes a rollout or a render."""

    action: ActionSpace = "joint_position"
    """Which `command.*` column fills `action`. All four are stored whichever is chosen."""

    validation: float = Field(0.0, ge=0, lt=1)
    """The share of the training rollouts that is held out as the validation split, each with all its renders."""

    paraphrases: bool = False
    """Word each episode's task in one of many ways, but for those held out for evaluation. A `task:` stays as it is."""

    language: bool = True
    """Write sub-tasks in LeRobot's language columns."""

    license: str = Field("", pattern=r"^[a-z0-9.+-]*$", max_length=60)
    """The licence that the dataset card names, as a Hugging Face identifier such as `cc-by-4.0`."""

    data_file_mb: float = Field(100.0, gt=0, le=4000)
    """A Parquet file is closed once its rows take this many megabytes in memory."""

    video_file_mb: float = Field(200.0, gt=0, le=4000)
    """A video file is closed once it holds this many megabytes."""

    @property
    def merging(self) -> "DatasetSettings":
        """These settings with those that only annotation reads at their defaults: all that `merge` depends on."""
        return DatasetSettings(**self.model_dump(exclude={"action", "language", "license"}))
