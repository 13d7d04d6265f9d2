"""From what the user calls a policy to an agent."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError
from toyblocks.evaluation.env.actions import ACTION_SPACES, DROID_VELOCITY
from toyblocks.evaluation.policies.agents import Agent, ExpertAgent, ReplayAgent
from toyblocks.evaluation.policies.droid_layout import DroidModel, camera_roles
from toyblocks.evaluation.policies.levels import HighLevelAgent, HighLevelModelAgent, LowLevelAgent
from toyblocks.evaluation.policies.models import Model
from toyblocks.evaluation.policies.policy_files import checkpoint_folder, reference_folder
from toyblocks.evaluation.policies.python_policy import PythonModel, load_object
from toyblocks.evaluation.policies.remote import Server
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.experiment.evaluation import RunSettings, policy_kind

BUILT_IN_AGENTS: Mapping[str, type[Agent]] = {"expert": ExpertAgent, "noop": Agent, "replay": ReplayAgent}


def policy_name(policy: str | Any) -> str:
    return policy if isinstance(policy, str) else getattr(policy, "__name__", type(policy).__name__)


def _kind(policy: str | Any) -> str:
    return policy_kind(policy) if isinstance(policy, str) else "object"


def with_its_oracle(policy: str | Any, settings: RunSettings) -> RunSettings:
    """The reference policy is a low level and nothing more, so it runs under the oracle high level unasked."""
    if _kind(policy) != "checkpoint" or not reference_folder(Path(policy)):
        return settings
    if settings.oracle == "low":
        raise InputError(f"{policy} is a low-level policy, so it takes no oracle 'low'. Did you mean 'high'?")
    return settings.model_copy(update={"oracle": "high"})


def _checkpoint(path: Path, benchmark: Benchmark, settings: RunSettings) -> Model:
    if reference := reference_folder(path):
        from toyblocks.learning.requirements import require_torch

        require_torch("The reference policy")
        from toyblocks.learning.models.policy import load_policy

        return PythonModel(load_policy(reference), str(reference))
    folder = checkpoint_folder(path)
    if settings.oracle != "none":
        raise InputError(
            "A LeRobot checkpoint has no input or output for action text and points, so it takes no oracle."
        )
    if not find_spec("lerobot"):
        raise InputError("A checkpoint needs LeRobot: use `./run --all toyblocks eval`, or install toyblocks[train].")
    from toyblocks.evaluation.policies.lerobot_checkpoint import LeRobotCheckpoint

    return LeRobotCheckpoint(folder, benchmark)


def _open_model(policy: str | Any, benchmark: Benchmark, settings: RunSettings) -> Model:
    kind = _kind(policy)
    if kind == "server":
        return Server(policy, settings.timeout)
    if kind == "checkpoint":
        return _checkpoint(Path(policy), benchmark, settings)
    return PythonModel(load_object(policy) if isinstance(policy, str) else policy, policy_name(policy))


def _require_same_rig(model: Model, benchmark: Benchmark) -> None:
    robot = model.traits.robot
    if robot not in (None, benchmark.robot.name):
        raise InputError(
            f"{model.name} is for the robot {robot!s:.60}, and these episodes have {benchmark.robot.name}."
            " Evaluate it on its own dataset, or on an experiment with that `robot`."
        )
    fps = model.traits.fps
    if fps is not None and fps != benchmark.clock.fps:
        raise InputError(
            f"{model.name} acts at {fps:g} Hz, and these episodes run at {benchmark.clock.fps}."
            f" Evaluate it on its own dataset, or on an experiment with `fps: {fps:g}`."
        )


def _model_agent(model: Model, benchmark: Benchmark, settings: RunSettings) -> Agent:
    _require_same_rig(model, benchmark)
    space = ACTION_SPACES[model.traits.action_space or benchmark.dataset.action]
    if settings.layout:
        model = DroidModel(model, benchmark)
        space = DROID_VELOCITY
    cameras = benchmark.cameras if model.traits.cameras is None else model.traits.cameras
    benchmark.require_cameras(cameras)
    if settings.oracle == "low":
        return HighLevelModelAgent(model, cameras)
    return LowLevelAgent(model, cameras, space, settings.horizon, under_oracle=settings.oracle == "high")


def _require_layout_fits(policy: str | Any, benchmark: Benchmark, settings: RunSettings) -> None:
    if _kind(policy) not in ("server", "object"):
        raise InputError(f"--layout {settings.layout} is for a server or a Python object, and {policy} is neither.")
    if settings.oracle != "none":
        raise InputError(f"--layout {settings.layout} has no keys for action text and points, so it takes no oracle.")
    camera_roles(benchmark)


def open_agent(policy: str | Any, benchmark: Benchmark, settings: RunSettings) -> Agent:
    """`policy` is as for `toyblocks eval --policy`, or a Python object itself."""
    kind = _kind(policy)
    settings = with_its_oracle(policy, settings)
    if settings.layout:
        _require_layout_fits(policy, benchmark, settings)
    if kind == "expert" and settings.oracle == "low":
        return HighLevelAgent(benchmark.cameras)
    if kind in BUILT_IN_AGENTS:
        if settings.oracle != "none":
            raise InputError(f"'{policy}' is not a two-level policy, so it takes no oracle '{settings.oracle}'.")
        return BUILT_IN_AGENTS[kind](benchmark.cameras)

    model = _open_model(policy, benchmark, settings)
    try:
        return _model_agent(model, benchmark, settings)
    except InputError:
        model.close()
        raise
