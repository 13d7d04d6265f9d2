"""The main process's care of a results folder: one run at a time, no leftovers, and nothing of the user's lost."""

import filecmp
import json
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from pydantic import TypeAdapter

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs import MESSAGES, Job
from toyblocks.storage.files import atomic_file
from toyblocks.storage.locks import try_lock

FORMAT_VERSION = 1
#: `toyblocks run` passes its INPUT in this variable, and runs Snakemake inside the results folder.
INPUT_VARIABLE = "TOYBLOCKS_INPUT"
JOBS = f"{layout.WORK}/jobs.json"
#: The names in a results folder that a run replaces or deletes in.
OWN_NAMES = sorted({output.split("/")[0] for outputs in layout.OUTPUTS.values() for output in outputs} - {layout.WORK})


def refuse_foreign(folder: Path) -> None:
    """Refuse a folder in which a run would replace files that no run made. Other files can stay where they are."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    if (folder / layout.RECORD).is_file():
        return
    for path in (folder / name for name in (*OWN_NAMES, layout.RECEIPTS, layout.WORK)):
        ours = {".partial-", "lock"}  # all that a run leaves if it is killed before it has marked the folder
        if path.is_dir() and not path.is_symlink() and all(entry.name[:9] in ours for entry in path.iterdir()):
            continue
        if path.exists(follow_symlinks=False):
            raise InputError(f"{path} was not made by ToyBlocks, and a run would replace it. Choose another --out.")


def claim(folder: Path, record: dict[str, Any]) -> TextIO:
    """Lock the folder for as long as the returned file is open, write down `record`, and clear away leftovers."""
    if not (lock := try_lock(folder / layout.WORK / "lock")):
        raise ToyBlocksError(f"Another run is building {folder.absolute()}. Wait for it, or stop it.")
    with atomic_file(folder / layout.RECORD) as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2) + "\n")
    for name in (layout.SCRATCH, MESSAGES):
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir(exist_ok=True)
    return lock


def prepare(folder: Path, jobs: Iterable[Job]) -> list[Path]:
    """Clear what killed jobs left of these jobs' outputs, and save what users added to them. Returns the copies."""
    kept = []
    for product in (product for job in jobs for product in job.makes):
        for partial in (folder / product.outputs[0]).parent.glob(".partial-*"):
            partial.unlink(missing_ok=True)
        for file in product.additions(folder):
            copy = folder / layout.KEPT / file.relative_to(folder)
            while copy.exists() and not filecmp.cmp(copy, file, shallow=False):
                copy = copy.with_name(f"{copy.name}~")
            with atomic_file(copy) as partial:
                shutil.copyfile(file, partial)
            kept.append(copy)
    return kept


def messages(folder: Path) -> list[str]:
    """What the jobs of this run had to say."""
    return sorted({path.read_text() for path in (folder / MESSAGES).iterdir()})


def write_jobs(folder: Path, jobs: list[Job]) -> None:
    """Store the jobs for the cluster's nodes, so that an edit made while they queue can't reach them."""
    shared = {id(job.settings): job.settings for job in jobs}
    entries = [replace(job, settings={"shared": str(id(job.settings))}) for job in jobs]
    with atomic_file(folder / JOBS) as partial:
        partial.write_bytes(TypeAdapter(tuple[dict, list[Job]]).dump_json((shared, entries)))


def read_jobs(folder: Path) -> list[Job]:
    """The jobs as `write_jobs` stored them."""
    shared, entries = TypeAdapter(tuple[dict, list[Job]]).validate_json((folder / JOBS).read_bytes())
    return [replace(job, settings=shared[job.settings["shared"]]) for job in entries]
