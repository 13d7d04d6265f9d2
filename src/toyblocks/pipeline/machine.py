"""Settings of the machine or cluster, given with `--config` or in the Slurm profile. None changes the data."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field, ValidationError

from toyblocks.config.settings import Settings
from toyblocks.errors import InputError, suggest


class MachineSettings(Settings):
    """Where and how jobs run."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    jobs_per_gpu: int = Field(1, ge=1, le=256)
    """How many jobs share each GPU. On a cluster they are the processes of one Slurm job."""
    gpu_environments: int = Field(256, ge=1, le=65536)
    """The fewest episodes in a plan or rollout job with a GPU, if so many are due."""
    account: str | None = None
    """The Slurm account to charge."""
    partition: str | None = None
    """The Slurm partition."""
    gpu_partition: str | None = None
    """The Slurm partition of the jobs that use a GPU, if it is another."""
    gpu_flag: Literal["gres", "gpus"] = "gres"
    """Whether a GPU is asked for with `--gres=gpu:1` or with `--gpus=1`."""
    gpu_model: str | None = Field(None, pattern=r"^[A-Za-z0-9_.]+$")
    """The kind of GPU to ask Slurm for, such as `h100`."""

    def slurm_resources(self, gpu: bool) -> dict[str, str | int | None]:
        """The Slurm plugin's resources for a job with or without a GPU. What is not set here is left to Snakemake."""
        resources: dict[str, str | int | None] = {}
        if self.account:
            resources["slurm_account"] = self.account
        if self.partition or self.gpu_partition:
            resources["slurm_partition"] = self.gpu_partition if gpu and self.gpu_partition else self.partition
        if self.gpu_flag == "gres":
            request = f"gpu:{self.gpu_model}:1" if self.gpu_model else "gpu:1"
            resources["gres"] = request if gpu else None
        else:
            resources["gpu"] = 1 if gpu else None
            resources["gpu_model"] = self.gpu_model if gpu else None
        return resources


def machine_settings(config: Mapping[str, Any]) -> MachineSettings:
    """The settings in Snakemake's `config`."""
    for key in config:
        if key not in MachineSettings.model_fields:
            hint = suggest(key, MachineSettings.model_fields)
            raise InputError(f"--config: unknown key '{key}'. {hint} What decides the data is in the experiment file.")
    try:
        return MachineSettings(**config)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--config: {first['loc'][0]}: {first['msg']}.") from error
