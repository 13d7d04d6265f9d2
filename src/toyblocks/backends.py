"""Which engines simulate, plan motions and run kernels."""

from dataclasses import dataclass
from typing import Literal

from toyblocks.errors import InputError
from toyblocks.settings import Settings


class BackendSettings(Settings):
    """`auto` is resolved once per experiment, before any job starts, and the choice is recorded with the results."""

    physics: Literal["auto", "mujoco", "warp"] = "auto"
    """The simulator: MuJoCo or MuJoCo Warp."""
    motion: Literal["auto", "native", "curobo"] = "auto"
    """The motion planner: our own or cuRobo."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where Warp kernels run: inverse kinematics, collision checks and rendering."""


@dataclass(frozen=True)
class Backends:
    """A choice of back ends with no `auto` left. The defaults are what `auto` stands for."""

    physics: str = "mujoco"
    motion: str = "native"
    device: str = "cpu"

    @property
    def uses_gpu(self) -> bool:
        """Whether plans, rollouts and renders need a GPU."""
        return self.device == "cuda"


def why_unavailable(kind: str, name: str) -> str:
    """Why back end `name` of `kind` (physics, motion or device) can't be used, or '' if it can."""
    return "" if name == getattr(Backends(), kind) else "this version of ToyBlocks does not include it"


def resolve(settings: BackendSettings) -> Backends:
    """The back ends that `settings` ask for."""
    asked = {kind: name for kind, name in settings if name != "auto"}
    for kind, name in asked.items():
        if reason := why_unavailable(kind, name):
            choice = getattr(Backends(), kind)
            raise InputError(f"backend.{kind}: '{name}' is not available: {reason}. Use '{choice}' or 'auto'.")
    return Backends(**asked)
