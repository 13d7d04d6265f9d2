"""From what the user calls a policy to an agent."""

from collections.abc import Mapping
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError
from toyblocks.evaluation.env.actions import ACTION_SPACES, DROID_VELOCITY
from toyblocks.evaluation.policies.agents import Agent, ExpertAgent, ReplayAgent
from toyblocks.evaluation.policies.droid_layout import DroidModel, camera_roles
from toyblocks.evaluation.policies.high_levels import HighLevel, ModelHighLevel, PlannerHighLevel
from toyblocks.evaluation.policies.levels import HighLevelAgent, HighLevelModelAgent, LowLevelAgent
from toyblocks.evaluation.policies.models import Model
from toyblocks.evaluation.policies.policy_files import checkpoint_folder, high_level_folder, reference_folder
from toyblocks.evaluation.policies.python_policy import PythonModel, load_object
from toyblocks.evaluation.policies.remote import Server
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.experiment.evaluation import RunSettings, policy_kind
from toyblocks.learning.requirements import require_torch

EXPERT = "expert"
BUILT_IN_AGENTS: Mapping[str, type[Agent]] = {EXPERT: ExpertAgent, "noop": Agent, "replay": ReplayAgent}


def policy_name(policy: str | Any) -> str:
    return policy if isinstance(policy, str) else getattr(policy, "__name__", type(policy).__name__)


def _kind(policy: str | Any) -> str:
    return policy_kind(policy) if isinstance(policy, str) else "object"


def _saved_level(policy: str | Any) -> str | None:
    """`low` or `high` for a folder that `toyblocks train` has saved."""
    if _kind(policy) != "checkpoint":
        return None
    if high_level_folder(Path(policy)):
        return "high"
    return "low" if reference_folder(Path(policy)) else None


def with_its_oracle(policy: str | Any, settings: RunSettings) -> RunSettings:
    """What `toyblocks train` saves is one level, so it runs with the other's oracle unless it is given a partner.

    As either of two levels, `expert` stands for that level's oracle.
    """
    level = _saved_level(policy)
    if settings.high == EXPERT and settings.oracle != "low":
        settings = settings.model_copy(update={"oracle": "high", "high": None})
    if level == settings.oracle or (level == "high" and settings.high):
        other = "as the policy under the oracle 'low', or as --high" if level == "high" else "under the oracle 'high'"
        raise InputError(f"{policy} is a {level}-level policy. Run it {other}.")
    if settings.high:
        oracle = "low" if _kind(policy) == EXPERT else "none"
        if settings.oracle not in ("none", oracle):
            raise InputError(
                f"--policy and --high are both levels, so there is none for the oracle '{settings.oracle}'."
            )
        return settings.model_copy(update={"oracle": oracle})
    if level:
        return settings.model_copy(update={"oracle": "high" if level == "low" else "low"})
    return settings


def _trained_level(path: Path) -> Model | None:
    """The model that `toyblocks train` has saved at `path`, if it has."""
    if folder := high_level_folder(path):
        require_torch("A learned high level")
        from toyblocks.learning.high.policy import load_high_level

        return PythonModel(load_high_level(folder), str(folder))
    if folder := reference_folder(path):
        require_torch("The reference policy")
        from toyblocks.learning.models.policy import load_policy

        return PythonModel(load_policy(folder), str(folder))
    return None


def _checkpoint(path: Path, benchmark: Benchmark, settings: RunSettings) -> Model:
    if model := _trained_level(path):
        return model
    folder = checkpoint_folder(path)
    if settings.oracle != "none" or settings.high:
        raise InputError(
            f"{path} is a LeRobot checkpoint, which has no input or output for action text and points."
            " So it takes no oracle, and is no level of a two-level policy."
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


def _cameras(model: Model, benchmark: Benchmark) -> tuple[str, ...]:
    cameras = benchmark.cameras if model.traits.cameras is None else model.traits.cameras
    benchmark.require_cameras(cameras)
    return cameras


def _low_level_agent(model: Model, high_level: HighLevel, benchmark: Benchmark, settings: RunSettings) -> Agent:
    space = ACTION_SPACES[model.traits.action_space or benchmark.dataset.action]
    if settings.layout:
        model = DroidModel(model, benchmark)
        space = DROID_VELOCITY
    return LowLevelAgent(model, _cameras(model, benchmark), space, settings.horizon, high_level)


def _require_high_level(high: str | Any) -> None:
    if _kind(high) in BUILT_IN_AGENTS:
        raise InputError(f"'{high}' gives no commands, so it is no high level. Did you mean '{EXPERT}'?")
    if _saved_level(high) == "low":
        raise InputError(f"{high} is a low-level policy. A high level comes from `toyblocks train --level high`.")


def _require_layout_fits(policy: str | Any, benchmark: Benchmark, settings: RunSettings) -> None:
    if _kind(policy) not in ("server", "object"):
        raise InputError(f"--layout {settings.layout} is for a server or a Python object, and {policy} is neither.")
    if settings.oracle != "none" or settings.high:
        raise InputError(
            f"--layout {settings.layout} has no keys for action text and points, so it takes no oracle and no --high."
        )
    camera_roles(benchmark)


def _built_in_agent(name: str, benchmark: Benchmark, settings: RunSettings) -> Agent:
    if name == EXPERT and settings.oracle == "low":
        return HighLevelAgent(benchmark.cameras)
    if settings.oracle != "none" or settings.high:
        partner = "--high" if settings.high else f"oracle '{settings.oracle}'"
        raise InputError(f"'{name}' is not a two-level policy, so it takes no {partner}.")
    return BUILT_IN_AGENTS[name](benchmark.cameras)


def open_agent(policy: str | Any, benchmark: Benchmark, settings: RunSettings, high: str | Any = None) -> Agent:
    """`policy` is as for `toyblocks eval --policy`, or a Python object itself. `high` is that of `settings.high`."""
    settings = with_its_oracle(policy, settings)
    if settings.layout:
        _require_layout_fits(policy, benchmark, settings)
    if settings.high:
        high = settings.high if high is None else high
        _require_high_level(high)
        if settings.oracle == "low":
            policy = high
    if _kind(policy) in BUILT_IN_AGENTS:
        return _built_in_agent(policy, benchmark, settings)

    with ExitStack() as on_failure:

        def opened(level: str | Any) -> Model:
            model = _open_model(level, benchmark, settings)
            on_failure.callback(model.close)
            _require_same_rig(model, benchmark)
            return model

        model = opened(policy)
        agent: Agent
        if settings.oracle == "low":
            agent = HighLevelModelAgent(model, _cameras(model, benchmark))
        elif settings.high:
            commander = opened(high)
            high_level = ModelHighLevel(commander, _cameras(commander, benchmark))
            agent = _low_level_agent(model, high_level, benchmark, settings)
        else:
            planner = PlannerHighLevel() if settings.oracle == "high" else HighLevel()
            agent = _low_level_agent(model, planner, benchmark, settings)
        on_failure.pop_all()
    return agent
