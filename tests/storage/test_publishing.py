"""Output appears whole, and no file of the user's is lost, wherever it lies and whenever the process dies."""

import errno
import os
import signal
import sys
import warnings
from itertools import count

import pytest

from toyblocks.storage import publishing as module
from toyblocks.storage.files import full_disk_message
from toyblocks.storage.publishing import LEDGER, OwnFiles, publishing

OLD = {"README.md": "old card", "meta/info.json": "old info", "data/0": "old 0", "data/1": "old 1"}
NEW = {"README.md": "new card", "meta/info.json": "new info", "data/0": "new 0", "videos/0": "new video"}
#: An edit that keeps the size, two added files, and one where the new output has a folder.
THEIRS = {"README.md": "own card", "notes.txt": "notes", "data/mine": "my data", "videos": "my list of videos"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def publish(target, files, kept=None):
    with publishing(target, kept) as root:
        write(root, files)


def killed_at(step, work):
    """Do `work` in a process that gets SIGKILL just before its call number `step` to the file system. Did it?"""
    with warnings.catch_warnings(action="ignore"):  # about threads, whose locks the child does not use
        child = os.fork()
    if not child:
        steps = count()

        def audit(event, arguments):
            if event.startswith(("open", "os.", "shutil.", "ctypes.")) and event != "os.kill" and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(audit)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def test_users_files_keep_their_places_unless_they_are_in_the_way(tmp_path):
    target = tmp_path / "out"
    publish(target, OLD)
    write(target, THEIRS)
    publish(target, NEW)
    in_the_way = {"kept/README.md": "own card", "kept/videos": "my list of videos"}
    expected = NEW | {"notes.txt": "notes", "data/mine": "my data"} | in_the_way
    assert read(target) == expected
    write(target, {"README.md": "2nd card"})
    publish(target, NEW)
    assert read(target) == expected | {"kept/README.md~": "2nd card"}
    assert list(tmp_path.iterdir()) == [target]


def test_links_and_files_that_are_added_during_the_build_are_kept(tmp_path):
    target = tmp_path / "out"
    write(tmp_path, {"elsewhere/photo": "photo"})
    publish(target, OLD)
    with publishing(target, tmp_path / "kept") as root:
        write(root, NEW)
        write(target, {"late.txt": "late"})
        (target / "folder").symlink_to(tmp_path / "elsewhere")
        (target / "dangling").symlink_to("nowhere")
    assert read(target) == NEW
    assert (tmp_path / "kept/late.txt").read_text() == "late"
    assert (tmp_path / "kept/folder/photo").read_text() == "photo"
    assert (tmp_path / "kept/dangling").readlink().name == "nowhere"


def test_a_build_that_fills_the_disk_changes_nothing(tmp_path):
    publish(tmp_path / "out", OLD)
    with pytest.raises(RuntimeError) as failure, publishing(tmp_path / "out") as root:
        write(root, NEW)
        raise RuntimeError from OSError(errno.ENOSPC, "No space left on device")
    assert read(tmp_path) == {f"out/{name}": text for name, text in OLD.items()}
    assert "disk is full" in full_disk_message(failure.value)
    assert full_disk_message(FileNotFoundError(errno.ENOENT, "No such file")) is None


@pytest.mark.parametrize("can_exchange", [True, False])
def test_after_kill_9_at_any_step_the_folder_is_old_or_new_and_nothing_is_lost(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(module, "exchange", lambda first, second: False)
    seen = []
    for step in count():
        target = tmp_path / str(step) / "out"
        kept = target.with_name("kept")
        publish(target, OLD)
        write(target, THEIRS)
        killed = killed_at(step, lambda target=target, kept=kept: publish(target, NEW, kept))
        seen.append([OLD | THEIRS, NEW, {}].index(read(target)))
        assert set(THEIRS.values()) <= set(read(target.parent).values())

        publish(target, NEW, kept)
        assert (read(target), read(kept)) == (NEW, THEIRS)
        assert sorted(target.parent.iterdir()) == [kept, target]
        if not killed:
            break
    # Where folders can't be exchanged, there is none between two renames.
    assert set(seen) == ({0, 1} if can_exchange else {0, 1, 2})


def write_own(folder, files):
    own = OwnFiles(folder)
    for name, text in files.items():
        with own.writing(name) as partial:
            partial.write_text(text)
    return own


def test_files_written_one_by_one_follow_the_same_rule(tmp_path):
    write_own(tmp_path, OLD)
    write(tmp_path, THEIRS)
    OwnFiles(tmp_path).remove("data", "notes.txt")
    own = write_own(tmp_path, NEW)
    in_the_way = {"kept/README.md": "own card", "kept/videos": "my list of videos"}
    assert read(tmp_path) == NEW | {"notes.txt": "notes", "data/mine": "my data"} | in_the_way
    assert own.kept == [tmp_path / name for name in in_the_way]
    own.vacate("data")
    assert not (tmp_path / "data").exists()
    assert read(tmp_path / "kept/data") == {"mine": "my data"}


def test_after_kill_9_at_any_step_of_a_file_ours_are_still_told_from_the_users(tmp_path):
    for step in count():
        folder = tmp_path / str(step)
        write_own(folder, {"a": "old", "b": "old"})
        write(folder, {"b": "own"})
        killed = killed_at(step, lambda folder=folder: write_own(folder, {"a": "new", "b": "new"}))
        assert (folder / "a").read_text() in ("old", "new")
        write_own(folder, {"a": "third", "b": "third"})
        assert read(folder / "kept") == {"b": "own"}
        if not killed:
            break
    assert step > 5
