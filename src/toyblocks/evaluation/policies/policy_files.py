"""The files that a policy is made of, found without running any of it."""

import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path

from toyblocks.errors import InputError
from toyblocks.experiment.evaluation import policy_kind
from toyblocks.storage.publishing import LEDGER

# What `lerobot-train` saves: a configuration, with all the weights or with those of a LoRA adapter.
LEROBOT_CONFIG = "config.json"
LEROBOT_WEIGHTS = "model*.safetensors"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
#: Where it puts them, from each of the folders that a user might name.
_MODEL_FOLDERS = ("", "pretrained_model", "last/pretrained_model", "checkpoints/last/pretrained_model")

#: What `toyblocks train` saves.
_REFERENCE_FILES = ("policy.json", "policy.safetensors")
_HIGH_LEVEL_FILES = ("high.json", "high.safetensors")


def _folder_with(names: tuple[str, ...], path: Path) -> Path | None:
    folder = path.parent if path.name in names else path
    return folder if any((folder / name).is_file() for name in names) else None


def reference_folder(path: Path) -> Path | None:
    """The folder of the reference policy at `path`, if that is one."""
    return _folder_with(_REFERENCE_FILES, path)


def high_level_folder(path: Path) -> Path | None:
    """The folder of what `toyblocks train --level high` has saved at `path`, if that is one."""
    return _folder_with(_HIGH_LEVEL_FILES, path)


def checkpoint_folder(path: Path) -> Path:
    """The folder with the description and the weights. `path` may be one of those files, or a folder above them."""
    if folder := reference_folder(path) or high_level_folder(path):
        return folder
    names_a_file = any(path.match(name) for name in (LEROBOT_CONFIG, LEROBOT_WEIGHTS, ADAPTER_WEIGHTS))
    for inside in _MODEL_FOLDERS:
        folder = (path.parent if names_a_file else path) / inside
        has_weights = any(folder.glob(LEROBOT_WEIGHTS)) or (folder / ADAPTER_WEIGHTS).is_file()
        if has_weights and (folder / LEROBOT_CONFIG).is_file():
            return folder
    raise InputError(
        f"{path} is no checkpoint: that is a folder with config.json and model.safetensors or {ADAPTER_WEIGHTS},"
        " or one that `toyblocks train` has saved."
        " Pickled weights (.pt, .bin, .ckpt) are not read; load those in a policy server."
    )


def _module_files(module: str) -> list[Path]:
    """The one file of `module`, a path or a dotted name; none if it can't be found."""
    if module.endswith(".py"):
        path = Path(module).expanduser()
        return [path] if path.is_file() else []
    spec = None
    folders = [str(Path.cwd()), *sys.path]
    for part in module.split("."):
        spec = PathFinder.find_spec(part, folders)
        folders = list(spec.submodule_search_locations or ()) if spec else []
    return [Path(spec.origin)] if spec and spec.origin else []


def _files(policy: str) -> list[Path]:
    """A checkpoint's files, or an object's own module. A server has none."""
    kind = policy_kind(policy)
    if kind == "checkpoint":
        files = checkpoint_folder(Path(policy)).iterdir()
        return sorted(path for path in files if path.is_file() and path.name != LEDGER)
    if kind == "object":
        module, _, _ = policy.rpartition(":")
        return _module_files(module)
    return []


def policy_identity(policy: str, digest: Callable[[Path], str]) -> list[str]:
    """What tells the policy from any other, wherever its files lie. One that isn't there yet has only its name."""
    try:
        files = _files(policy)
    except InputError:
        return [policy]
    return [Path(policy).name, *map(digest, files)] if files else [policy]
