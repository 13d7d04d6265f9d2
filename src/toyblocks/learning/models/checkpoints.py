"""A trained policy's folder: JSON and safetensors, so that loading one runs none of its author's code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from toyblocks.config.settings import Settings
from toyblocks.errors import InputError, refuse_newer
from toyblocks.learning.settings import Design, TrainSettings
from toyblocks.storage.publishing import OwnFiles

FORMAT_VERSION = 2  # of the files, and of what the network's inputs and outputs mean
DESCRIPTION = "policy.json"
WEIGHTS = "policy.safetensors"
STATE = "training.safetensors"
LARGEST_DESCRIPTION = 1 << 24  # bytes; it may hold the whole description of a user's robot
LONGEST_CAUSE = 200  # characters of a library's message that are passed on


class TrainingProgress(Settings):
    step: int = 0
    cpu_seconds: float = 0.0
    losses: tuple[tuple[int, float], ...] = ()
    """Steps, each with the mean loss since the one before."""


class Description(Settings):
    """The content of policy.json."""

    format_version: int = FORMAT_VERSION
    design: Design
    training: TrainSettings
    demonstrations: int
    frames: int
    data_checksum: int
    progress: TrainingProgress = TrainingProgress()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while `path` is loaded into an error that names it."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing, so this is no folder that `toyblocks train` has saved.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "its content"
        raise InputError(f"{path}: {place}: {fault['msg']}.") from error
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:LONGEST_CAUSE]
        raise InputError(f"{path} is cut short, damaged or from another policy ({cause}).") from error


def _parsed(text: str | bytes, path: Path) -> Description:
    values: dict[str, Any] = json.loads(text)
    refuse_newer(path, values["format_version"], FORMAT_VERSION)
    return Description.model_validate(values)


def read_description(folder: Path) -> Description:
    with reading(folder / DESCRIPTION), (folder / DESCRIPTION).open("rb") as file:
        return _parsed(file.read(LARGEST_DESCRIPTION), folder / DESCRIPTION)


def read_state(folder: Path) -> tuple[Description, dict[str, Tensor]]:
    """What training goes on from. It is one file, so a run that is killed while saving can't leave it at odds."""
    with reading(folder / STATE), safe_open(folder / STATE, "pt") as file:
        return _parsed(file.metadata()["description"], folder / STATE), load_file(folder / STATE)


def write_checkpoint(
    folder: Path, description: Description, weights: Mapping[str, Tensor], state: Mapping[str, Tensor]
) -> None:
    text = description.model_dump_json(indent=1) + "\n"
    contents = {
        STATE: save(dict(state), {"description": text}),
        WEIGHTS: save(dict(weights)),
        DESCRIPTION: text.encode(),
    }
    own_files = OwnFiles(folder)
    for name, content in contents.items():
        with own_files.writing(name) as partial:
            partial.write_bytes(content)
