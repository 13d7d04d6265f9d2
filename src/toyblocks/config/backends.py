"""Which engines simulate, plan motions and run kernels."""

from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from toyblocks.config.settings import Settings
from toyblocks.errors import InputError

CUROBO_COMMIT = "a35a708"
NO_GPU = (
    "no NVIDIA GPU is visible. Check nvidia-smi and CUDA_VISIBLE_DEVICES, submit the run to a cluster's GPU nodes"
    " with `--profile slurm`, or use 'cpu'"
)


class BackendSettings(Settings):
    """`auto` is resolved once per experiment, before any job starts, and the choice is recorded with the results."""

    physics: Literal["auto", "mujoco", "warp"] = "auto"
    """The simulator: MuJoCo, or MuJoCo Warp on `device`. `auto` is `mujoco`."""
    motion: Literal["auto", "native", "curobo"] = "auto"
    """Who plans free moves: our own planner, or cuRobo, which needs `device: cuda`. `auto` is `native`."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where Warp kernels run: inverse kinematics, collision checks, rendering and MuJoCo Warp. `auto` is `cpu`."""
    plan_device: Literal["cpu", "cuda"] | None = None
    """The device of the stage that plans, if it is not `device`."""
    render_device: Literal["cpu", "cuda"] | None = None
    """The device of the stage that renders, if it is not `device`."""
    deterministic: bool = False
    """Have MuJoCo Warp add numbers up in a fixed order, so that a run on a GPU repeats. MuJoCo always does."""


@dataclass(frozen=True)
class Backends:
    """A choice of back ends with no `auto` left.

    The defaults are what `auto` stands for, on every machine: the others have not run on a GPU.
    """

    physics: str = "mujoco"
    motion: str = "native"
    device: str = "cpu"
    plan_device: str | None = None  # None is `device`
    render_device: str | None = None
    deterministic: bool = False  # MuJoCo Warp's option

    def for_stage(self, stage: str) -> "Backends":
        """With the device of the workflow's `plans`, `rollouts` or `renders` as the only one."""
        own = {"plans": self.plan_device, "rollouts": None, "renders": self.render_device}[stage]
        alone = replace(self, device=own or self.device, plan_device=None, render_device=None)
        return replace(alone, deterministic=self.deterministic and stage == "rollouts")

    def to_json(self) -> dict[str, Any]:
        """Without the options that are not set."""
        return {key: value for key, value in asdict(self).items() if value}

    @property
    def uses_gpu(self) -> bool:
        """Whether `device` is one. A stage may have its own: see `for_stage`."""
        return self.device == "cuda"

    @property
    def replays_exactly(self) -> bool:
        """Whether an episode's actions repeat it bit for bit, alone and on a CPU. Those from a GPU are only close."""
        return self.physics == "mujoco" or self.device == "cpu"


#: What `auto` stands for.
AUTO = Backends()


def why_no_curobo() -> str:
    """Why cuRobo can't be imported, or ''. It is not imported to find out, as that loads torch."""
    spec = find_spec("curobo")
    folders = (spec and spec.submodule_search_locations) or ()
    if not any((Path(folder) / "batch_motion_planner.py").is_file() for folder in folders):
        cause = "the `curobo` that is installed has no batch planner" if spec else "cuRobo is not installed"
        return (
            f"{cause}. Install commit {CUROBO_COMMIT} of github.com/NVlabs/curobo by its own instructions"
            " (the packages of that name on PyPI are placeholders), or use 'native'"
        )
    return "" if find_spec("torch") else "cuRobo needs torch, which `./run --all` installs"


def resolve(settings: BackendSettings) -> Backends:
    """The back ends that `settings` ask for. This machine's GPUs play no part: it may be a login node."""
    backends = Backends(**{kind: name for kind, name in settings if name != "auto"})
    if backends.physics != "warp":
        backends = replace(backends, deterministic=False)  # it changes nothing, so it must rerun nothing
    if backends.motion == "curobo":
        if reason := why_no_curobo():
            raise InputError(f"backend.motion: {reason}.")
        if not backends.uses_gpu:
            raise InputError("backend.motion: 'curobo' runs on a GPU only. Add `device: cuda`, or use 'native'.")
    return backends
