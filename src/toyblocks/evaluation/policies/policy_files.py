"""The files that a policy is made of, found without running any of it."""

import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path

from toyblocks.errors import InputError
from toyblocks.experiment.evaluation import policy_kind

#: Where `lerobot-train` puts the model, from each of the folders that a user might name.
_INSIDE = ("", "pretrained_model", "last/pretrained_model", "checkpoints/last/pretrained_model")
#: What `toyblocks train` saves.
_REFERENCE = ("policy.json", "policy.safetensors")


def reference_folder(path: Path) -> Path | None:
    """The folder of the reference policy at `path`, if that is one."""
    folder = path.parent if path.name in _REFERENCE else path
    return folder if any((folder / name).is_file() for name in _REFERENCE) else None


def checkpoint_folder(path: Path) -> Path:
    """The folder with the description and the weights."""
    if folder := reference_folder(path):
        return folder
    start = path.parent if path.name in ("config.json", "model.safetensors") else path
    for folder in (start / inside for inside in _INSIDE):
        if (folder / "config.json").is_file() and any(folder.glob("model*.safetensors")):
            return folder
    raise InputError(
        f"{path} is no checkpoint: that is a folder with config.json and model.safetensors,"
        " or one that `toyblocks train` has saved."
        " Pickled weights (.pt, .bin, .ckpt) are not read; load those in a policy server."
    )


def _files(policy: str) -> list[Path]:
    """A checkpoint's files, or an object's own module. A server has none."""
    kind, module = policy_kind(policy), policy.rpartition(":")[0]
    if kind == "checkpoint":
        return sorted(filter(Path.is_file, checkpoint_folder(Path(policy)).iterdir()))
    if kind != "object":
        return []
    if module.endswith(".py"):
        if not Path(module).expanduser().is_file():
            raise InputError(f"There is no file {module}.")
        return [Path(module).expanduser()]
    spec, folders = None, [str(Path.cwd()), *sys.path]
    for part in module.split("."):
        spec = PathFinder.find_spec(part, folders)
        folders = list(spec.submodule_search_locations or ()) if spec else []
    return [Path(spec.origin)] if spec and spec.origin else []


def policy_identity(policy: str, digest: Callable[[Path], str]) -> list[str]:
    """What tells the policy from any other, wherever its files lie. One that isn't there yet has only its name."""
    try:
        files = _files(policy)
    except InputError:
        return [policy]
    return [Path(policy).name, *map(digest, files)] if files else [policy]
