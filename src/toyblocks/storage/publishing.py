"""Putting finished output in its place, so that it appears whole and no file of the user's is lost.

The rule: a file is ours only if we wrote it and its content is unchanged. Anything else is the user's. It is never
deleted or overwritten: it stays where it is, or it is moved to a folder `kept/`.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from toyblocks.storage.digests import content_hash
from toyblocks.storage.files import atomic_file, exchange, flush, partial_path

#: Lists the files that we wrote into a folder. Each line is a JSON pair: a file's path in the folder, and its hash.
LEDGER = ".toyblocks-files"
KEPT = "kept"
#: Files that Snakemake and our ledger leave in a folder. They are nobody's work.
BOOKKEEPING = (LEDGER, ".snakemake_timestamp")

#: A file's path within a folder, or "." for a file by itself, and the SHA-256 of its content.
type Version = tuple[str, str]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def contents(path: Path) -> Iterator[Path]:
    """The files and symbolic links under a folder, in order, or `path` itself if it is one. No link is followed."""
    if _is_folder(path):
        for entry in sorted(path.iterdir()):
            if entry.name not in BOOKKEEPING:
                yield from contents(entry)
    elif os.path.lexists(path):
        yield path


def versions(path: Path) -> list[Version]:
    """The version of each file under `path`."""
    return [(file.relative_to(path).as_posix(), content_hash(file)) for file in contents(path)]


def _is_ours(path: Path, name: str, ours: Collection[Version]) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    try:
        return (name, content_hash(path)) in ours
    except PermissionError:
        return False


def _obstacle(root: Path, name: Path) -> Path | None:
    """The file that stands where `root / name` needs a folder, if there is one."""
    for parent in reversed(name.parents):
        if os.path.lexists(root / parent) and not (root / parent).is_dir():
            return root / parent
    return None


def _is_free(root: Path, name: Path) -> bool:
    return not os.path.lexists(root / name) and not _obstacle(root, name)


def _move(path: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, place)


def set_aside(path: Path, wanted: Path) -> Path:
    """Move `path` to `wanted`, and return where it went. Any part of that name that is taken gets a `~`."""
    place = Path(wanted.anchor)
    for part in wanted.parent.relative_to(place).parts:
        while os.path.lexists(place / part) and not (place / part).is_dir():
            part += "~"
        place /= part
    place /= wanted.name
    while os.path.lexists(place):
        place = place.with_name(f"{place.name}~")
    _move(path, place)
    return place


def _remove_empty_folders(folder: Path) -> None:
    if not _is_folder(folder):
        return
    for parent, _, names in folder.walk(top_down=False):
        for name in set(names) & set(BOOKKEEPING):
            (parent / name).unlink()
        with suppress(OSError):  # it holds a file of the user's
            parent.rmdir()


def _clear(old: Path, ours: Collection[Version], kept: Path, heir: Path | None) -> list[Path]:
    """Take a replaced output apart, and return the files that went to `kept`. See `replace` for the arguments."""
    moved = []
    # A program that has the folder open can still add to it.
    while files := list(contents(old)):
        in_the_way = []
        for file in files:
            name = file.relative_to(old)
            if _is_ours(file, name.as_posix(), ours):
                file.unlink()
            elif heir and _is_free(heir, name):
                _move(file, heir / name)
            else:
                in_the_way.append(name)
        # Last, so that what was kept before has its place again.
        moved += [set_aside(old / name, kept / name) for name in in_the_way]
    _remove_empty_folders(old)
    return moved


def _previous(target: Path) -> Path:
    """Where an output lies for the moments before and after it is at `target`."""
    return target.with_name(f".{target.name}.previous")


def _recover(target: Path, ours: Collection[Version], kept: Path, heir: Path | None) -> list[Path]:
    """Finish what a process left undone when it was killed in `replace`."""
    previous = _previous(target)
    if not os.path.lexists(previous):
        return []
    if not os.path.lexists(target):
        previous.rename(target)
        return []
    return _clear(previous, ours, kept, heir)


def replace(
    finished: Path, target: Path, ours: Collection[Version], kept: Path, heir: Path | None = None
) -> list[Path]:
    """Put the file or folder `finished` in the place of `target` in one step. Returns the files that went to `kept`.

    The old output is looked through only once it is out of reach, so a file that is added at any moment is found.

    Args:
        finished: It has to be on the file system of `target`.
        ours: The versions that we wrote: those in `finished`, and those in `target`.
        kept: Stands for `target` in the paths of the user's files.
        heir: A folder that takes each of the user's files for which it has room, before `kept` does.
    """
    for file in contents(finished):
        flush(file)
    moved = _recover(target, ours, kept, heir)
    previous = _previous(target)
    if not os.path.lexists(target):
        finished.rename(target)
        return moved
    finished.rename(previous)
    if not exchange(previous, target):
        previous.rename(finished)
        target.rename(previous)
        finished.rename(target)
    return moved + _clear(previous, ours, kept, heir)


def _read_ledger(folder: Path) -> set[Version]:
    listed = set()
    with suppress(FileNotFoundError, NotADirectoryError):
        for line in (folder / LEDGER).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a line that a full disk cut short
                name, sha256 = json.loads(line)
                listed.add((name, sha256))
    return listed


def _ledger_lines(listed: Iterable[Version]) -> str:
    # The line end comes first, to end a line that was cut short.
    return "".join(f"\n{json.dumps(version)}" for version in sorted(listed))


@contextmanager
def publishing(target: Path, kept: Path | None = None) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of the folder `target` in one step if the block succeeds.

    The user's files in the old folder go under `kept`. Without it they keep their places in the new folder, and only
    those that are in the way go to its `kept/`.
    """
    target = target.resolve()
    # The name is fixed, so that each build clears away what a killed one left.
    partial = target.with_name(f".{target.name}.partial")
    heir = None if kept else target
    kept = kept or target / KEPT
    _recover(target, _read_ledger(_previous(target)), kept, heir)
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        (partial / LEDGER).write_text(_ledger_lines(versions(partial)))
        flush(partial / LEDGER)
        replace(partial, target, _read_ledger(target), kept, heir)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


class OwnFiles:
    """The files that we write one by one into a folder that the user may write to as well.

    Names are paths within the folder. Hold a lock on the folder while you use this.

    Attributes:
        kept: Where the user's files went that were in the way.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kept: list[Path] = []
        self._ours = _read_ledger(folder)

    def owns(self, name: str | Path) -> bool:
        """Whether we wrote this file, and it is unchanged."""
        return _is_ours(self.folder / name, Path(name).as_posix(), self._ours)

    def _set_aside(self, path: Path) -> None:
        self.kept.append(set_aside(path, self.folder / KEPT / path.relative_to(self.folder)))

    def _make_parents(self, name: str | Path) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if obstacle := _obstacle(self.folder, Path(name)):
            self._set_aside(obstacle)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)

    def place(self, finished: Path, name: str | Path) -> None:
        """Rename the file `finished` to `name`, in place of our last version of it."""
        target = self.folder / name
        version = (Path(name).as_posix(), content_hash(finished))
        self._make_parents(name)
        flush(finished)
        with (self.folder / LEDGER).open("a") as ledger:
            ledger.write(_ledger_lines([version]))
        self._ours.add(version)
        if os.path.lexists(target) and not self.owns(name):
            self._set_aside(target)
        finished.replace(target)

    def place_all(self, scratch: Path) -> None:
        """`place` each file of the folder `scratch`, under its name there."""
        for file in list(contents(scratch)):
            self.place(file, file.relative_to(scratch))

    @contextmanager
    def writing(self, name: str | Path) -> Iterator[Path]:
        """Yield a path to write to, which becomes the file `name` only if the block succeeds."""
        self._make_parents(name)
        partial = partial_path(self.folder / name)
        try:
            yield partial
            self.place(partial, name)
        finally:
            partial.unlink(missing_ok=True)

    def remove(self, *names: str | Path) -> None:
        """Delete our files of these names, and in folders of these names. The user's stay."""
        for name in names:
            for file in list(contents(self.folder / name)):
                if self.owns(file.relative_to(self.folder)):
                    file.unlink()
            _remove_empty_folders(self.folder / name)
        if self._ours:
            self._ours = {version for version in self._ours if (self.folder / version[0]).exists()}
            with atomic_file(self.folder / LEDGER) as partial:
                partial.write_text(_ledger_lines(self._ours))

    def vacate(self, *names: str | Path) -> None:
        """Leave nothing under these names: our files are deleted, and the user's go to `kept/`."""
        self.remove(*names)
        for name in names:
            for file in list(contents(self.folder / name)):
                self._set_aside(file)
            _remove_empty_folders(self.folder / name)
