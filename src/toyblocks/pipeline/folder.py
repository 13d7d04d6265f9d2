"""The main process's care of a results folder: one run at a time, and no leftovers."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.pipeline import layout
from toyblocks.pipeline.receipts import read_receipt
from toyblocks.storage.digests import content_hash
from toyblocks.storage.files import PARTIAL, atomic_file
from toyblocks.storage.locks import HeldLock, try_lock

FORMAT_VERSION = 1
LOCK = f"{layout.WORK}/lock"


def _own_names() -> list[str]:
    """The names in an experiment's results folder under which a run replaces files."""
    outputs = (output for stage in layout.EXPERIMENT_STAGES.values() for output in stage.outputs)
    return [*sorted({output.split("/")[0] for output in outputs}), layout.RECEIPTS, layout.WORK]


def _holds_only_leftovers(path: Path) -> bool:
    """Whether it is a folder with no more than a run leaves that is killed before it has written its record."""
    if path.is_symlink() or not path.is_dir():
        return False
    return all(entry.name == Path(LOCK).name or entry.name.startswith(PARTIAL) for entry in path.iterdir())


def refuse_foreign(folder: Path) -> None:
    """Refuse a folder in which a run would replace files that no run made. Other files can stay where they are."""
    for path in (folder, folder / layout.LOGS):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is not a folder. Choose another --out.")
    if (folder / layout.RECORD).is_file():
        return
    for path in (folder / name for name in _own_names()):
        if path.exists(follow_symlinks=False) and not _holds_only_leftovers(path):
            raise InputError(f"{path} was not made by ToyBlocks, and a run would replace it. Choose another --out.")


def claim(folder: Path, record: dict[str, Any]) -> HeldLock:
    """Lock the folder, write down `record`, and clear away what the last run left."""
    lock = try_lock(folder / LOCK)
    if not lock:
        raise ToyBlocksError(f"Another run is building {folder.absolute()}. Wait for it, or stop it.")
    with atomic_file(folder / layout.RECORD) as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2) + "\n")
    # The orders go first: a job of a killed run that loses its scratch folder must not publish what is left.
    for name in (layout.ORDERS, layout.SCRATCH, layout.MESSAGES):
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir(exist_ok=True)
    return lock


def clear_scratch(folder: Path) -> None:
    """Once no job is running: delete what the killed ones were building. Ctrl-C kills a forked job outright."""
    for path in (folder / layout.SCRATCH).glob("*"):
        shutil.rmtree(path, ignore_errors=True)


def messages(folder: Path) -> list[str]:
    """What the jobs of this run had to say, each thing once."""
    texts = {path.read_text().rstrip() for path in (folder / layout.MESSAGES).glob("*")}
    return sorted(texts - {""}, reverse=True)  # errors last


def forget_superseded_jobs(folder: Path) -> None:
    """Delete the receipts and logs of the jobs whose outputs have all been made again. An edited log stays."""
    receipts = folder / layout.RECEIPTS
    outputs = (path.relative_to(receipts).with_suffix("") for path in receipts.rglob("*.receipt"))
    current = {(read_receipt(folder, str(output)) or {}).get("job") for output in outputs}
    for name in set(_finished_jobs(folder)) - current:
        receipt = folder / layout.job_receipt(name)
        log = folder / layout.job_log(name)
        with suppress(OSError, ValueError, LookupError, TypeError):  # then it is no receipt of ours
            written = json.loads(receipt.read_bytes())["log_sha256"]
            if log.is_file() and content_hash(log) == written:
                log.unlink()
            receipt.unlink()


def _finished_jobs(folder: Path) -> Iterable[str]:
    root = folder / layout.JOB_RECEIPTS
    return (path.relative_to(root).as_posix().removesuffix(".json") for path in root.rglob("*.json"))
