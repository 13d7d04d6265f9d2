"""A job: what the main process lays out, and what a stage's function is given."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.cores import Cores
from toyblocks.pipeline.layout import Piece
from toyblocks.pipeline.receipts import Product


@dataclass(frozen=True)
class Prerequisite:
    """A job that makes files which another reads."""

    pattern: str  # of those files
    receipt: str
    due: bool


@dataclass(frozen=True)
class Job:
    """One process's work. Paths are relative to the results folder."""

    name: str  # its rule's wildcards, and then a fingerprint: plans/stack_0000/0000.3fa2c1d4e5f6
    stage: str
    settings: dict[str, Any]
    pieces: tuple[Piece, ...]
    makes: tuple[Product, ...]
    reads: tuple[Product, ...] = ()
    prerequisites: tuple[Prerequisite, ...] = ()
    user_files: tuple[str, ...] = ()  # those that its settings name
    plugins: tuple[str, ...] = ()  # to activate
    due: bool = True
    gpu: bool = False
    megabytes: int = 0  # that one process needs, where its settings tell

    @property
    def fingerprint(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def receipt(self) -> str:
        return layout.job_receipt(self.name)

    @property
    def outputs(self) -> list[str]:
        return [output for product in self.makes for output in product.outputs]

    @property
    def episodes(self) -> int:
        return sum(len(piece.episodes) for piece in self.pieces)

    @property
    def size(self) -> float:
        """How much it handles, in episodes the length of a three-block tower, re-renders included."""
        once = sum(len(piece.episodes) * piece.weight for piece in self.pieces)
        return once * max(1, len(self.settings.get("takes", ())))

    def divided(self, count: int) -> list["Job"]:
        """A batch of shards as that many smaller ones, or as one for each shard if they are fewer."""
        count = min(count, len(self.makes))
        if count == 1:
            return [self]
        return [replace(self, pieces=self.pieces[n::count], makes=self.makes[n::count]) for n in range(count)]


@dataclass(frozen=True)
class Kernels:
    """What a run's jobs compile."""

    versions: dict[str, str] = field(default_factory=dict)  # for each stage that has kernels, a hash of their code
    devices: dict[str, str] = field(default_factory=dict)  # and where they run
    robot: dict[str, Any] | None = None  # as `Robot.to_json` gave it


@dataclass(frozen=True)
class Order:
    """A job, and how it shares the machine. It is stored, so that an edit made while the job waits can't reach it."""

    job: Job
    kernels: Kernels = field(default_factory=Kernels)
    jobs_per_gpu: int | None = None  # None where a scheduler hands out the GPUs
    cores: Cores | None = None  # likewise
    processes: int = 1  # among which a job divides its shards, to share the GPU that a scheduler gave it

    def write(self, folder: Path) -> None:
        path = _order_path(folder, self.job.fingerprint)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(order_type().dump_json(self))

    def stands(self, folder: Path) -> bool:
        """False once another run has taken the folder. A job can outlive a run that was killed."""
        return _order_path(folder, self.job.fingerprint).exists()

    @staticmethod
    def read(folder: Path, fingerprint: str) -> "Order":
        return order_type().validate_json(_order_path(folder, fingerprint).read_bytes())


def _order_path(folder: Path, fingerprint: str) -> Path:
    return folder / layout.ORDERS / f"{fingerprint}.json"


@cache
def order_type() -> TypeAdapter[Order]:
    return TypeAdapter(Order)


@dataclass(frozen=True)
class Work:
    """What a stage's function is given."""

    folder: Path  # the results, to read from
    out: Path  # to write to, under the names that the outputs will have in `folder`
    pieces: tuple[Piece, ...] = ()
    borrow_core: Callable[[], Any] | None = None  # see `Cores.borrow`
    count_episode: Callable[[bool], None] = lambda verified: None  # for the progress bar, as each one ends

    def problem(self, name: str) -> dict[str, Any]:
        """One of the experiment's problems, as `Problem.to_json` gave it."""
        return json.loads((self.folder / layout.PROBLEMS / f"{name}.json").read_bytes())


@dataclass(frozen=True)
class Report:
    """What a stage's function has to tell the user."""

    warning: str = ""
    verified: int | None = None  # episodes
