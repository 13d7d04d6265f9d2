"""From what the user calls a policy to an agent."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError
from toyblocks.evaluation.policies.agents import Agent, ExpertAgent, Replay
from toyblocks.evaluation.policies.levels import Acting, Ordering
from toyblocks.evaluation.policies.models import Model
from toyblocks.evaluation.policies.policy_files import checkpoint_folder, reference_folder
from toyblocks.evaluation.policies.python_policy import PythonModel, load_object
from toyblocks.evaluation.policies.remote import Server
from toyblocks.evaluation.suites.sources import Source
from toyblocks.experiment.evaluation import RunSettings, policy_kind


def with_its_oracle(policy: str | Any, settings: RunSettings) -> RunSettings:
    """The reference policy is a low level and nothing more, so it runs under the oracle high level unasked."""
    if isinstance(policy, str) and policy_kind(policy) == "checkpoint" and reference_folder(Path(policy)):
        if settings.oracle == "low":
            raise InputError(f"{policy} is a low-level policy, so it takes no oracle 'low'. Did you mean 'high'?")
        return settings.model_copy(update={"oracle": "high"})
    return settings


def _checkpoint(path: Path, source: Source, settings: RunSettings) -> Model:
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
    from toyblocks.evaluation.policies.checkpoint import Checkpoint

    return Checkpoint(folder, source.render.size)


def open_agent(policy: str | Any, source: Source, settings: RunSettings) -> Agent:
    """`policy` is as for `toyblocks eval --policy`, or a Python object itself."""
    kind = policy_kind(policy) if isinstance(policy, str) else ""
    settings = with_its_oracle(policy, settings)
    if (kind, settings.oracle) == ("expert", "low"):
        return Ordering(None, source)
    if built_in := {"expert": ExpertAgent, "noop": Agent, "replay": Replay}.get(kind):
        if settings.oracle != "none":
            raise InputError(f"'{policy}' is not a two-level policy, so it takes no oracle '{settings.oracle}'.")
        return built_in()
    model: Model
    if kind == "server":
        model = Server(policy, settings.timeout)
    elif kind == "checkpoint":
        model = _checkpoint(Path(policy), source, settings)
    else:
        model = PythonModel(load_object(policy) if kind else policy, policy_name(policy))
    if settings.oracle == "low":
        return Ordering(model, source)
    return Acting(model, source, settings.horizon, guided=settings.oracle == "high")


def policy_name(policy: str | Any) -> str:
    return policy if isinstance(policy, str) else getattr(policy, "__name__", type(policy).__name__)
