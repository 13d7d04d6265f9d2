"""A trained policy's folder: JSON and safetensors, so that loading one runs none of its author's code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from toyblocks.config.settings import Settings
from toyblocks.errors import InputError, refuse_newer
from toyblocks.learning.settings import Design, TrainSettings
from toyblocks.storage.publishing import OwnFiles

FORMAT_VERSION = 2  # of the files, and of what the network's inputs and outputs mean
STATE = "training.safetensors"
LARGEST_DESCRIPTION = 1 << 24  # bytes; it may hold the whole description of a user's robot
LONGEST_CAUSE = 200  # characters of a library's message that are passed on


class TrainingProgress(Settings):
    step: int = 0
    cpu_seconds: float = 0.0
    losses: tuple[tuple[int, float], ...] = ()
    """Steps, each with the mean loss since the one before."""
    held_out: tuple[tuple[int, dict[str, float]], ...] = ()
    """Steps, each with the `loss` and other measures of the saved weights on scenes that they are not trained on."""


class RunDescription(Settings):
    """What the JSON file of any trained network holds. A subclass adds its design, and names the files."""

    description_file: ClassVar[str]
    weights_file: ClassVar[str]

    format_version: int = FORMAT_VERSION
    training: TrainSettings
    demonstrations: int
    frames: int
    data_checksum: int
    progress: TrainingProgress = TrainingProgress()

    def has_design_of(self, other: Self) -> bool:
        """Whether training can go on from one to the other."""
        shared = set(RunDescription.model_fields)
        return self.model_dump(exclude=shared) == other.model_dump(exclude=shared)


class Description(RunDescription):
    """The content of policy.json."""

    description_file = "policy.json"
    weights_file = "policy.safetensors"

    design: Design

    def has_design_of(self, other: Self) -> bool:
        # The checksum covers the robot, which format 1 did not record.
        return self.design.model_dump(exclude={"robot"}) == other.design.model_dump(exclude={"robot"})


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


def _parsed[D: RunDescription](kind: type[D], text: str | bytes, path: Path) -> D:
    values: dict[str, Any] = json.loads(text)
    refuse_newer(path, values["format_version"], FORMAT_VERSION)
    return kind.model_validate(values)


def read_description[D: RunDescription](folder: Path, kind: type[D]) -> D:
    path = folder / kind.description_file
    with reading(path), path.open("rb") as file:
        return _parsed(kind, file.read(LARGEST_DESCRIPTION), path)


def read_state[D: RunDescription](folder: Path, kind: type[D]) -> tuple[D, dict[str, Tensor]]:
    """What training goes on from. It is one file, so a run that is killed while saving can't leave it at odds."""
    with reading(folder / STATE), safe_open(folder / STATE, "pt") as file:
        return _parsed(kind, file.metadata()["description"], folder / STATE), load_file(folder / STATE)


def write_checkpoint(
    folder: Path, description: RunDescription, weights: Mapping[str, Tensor], state: Mapping[str, Tensor]
) -> None:
    text = description.model_dump_json(indent=1) + "\n"
    contents = {
        STATE: save(dict(state), {"description": text}),
        description.weights_file: save(dict(weights)),
        description.description_file: text.encode(),
    }
    own_files = OwnFiles(folder)
    for name, content in contents.items():
        with own_files.writing(name) as partial:
            partial.write_bytes(content)
