"""A job's outputs count only once it has finished."""

import errno
import subprocess
import sys

import pytest

from toyblocks.errors import ToyBlocksError
from toyblocks.pipeline import folder as results
from toyblocks.pipeline import stages
from toyblocks.pipeline.jobs import Assignment, Job
from toyblocks.pipeline.layout import Piece
from toyblocks.pipeline.receipts import Product, State
from toyblocks.tasks.language.sentences import problem_from_sentence

SOURCE, OUTPUT = Product(("source",), "1"), Product(("out",), "2")
JOB = Job("plans", {"text": "made"}, (Piece("p", "0000", 0, 2),), (OUTPUT,), (SOURCE,), ("source",), due=True)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "source").write_text("source")
    SOURCE.vouch(tmp_path)
    return tmp_path


def make(folder, pieces, text):
    (folder / "out").mkdir(exist_ok=True)
    for name in ("data", "README.md"):
        (folder / "out" / name).write_text(text)


def test_the_state_follows_the_files(folder):
    assert OUTPUT.state(folder) is State.ABSENT
    Assignment(JOB, folder).perform(make)
    assert OUTPUT.state(folder) is State.FINISHED
    assert Product(("out",), "3").state(folder) is State.STALE
    (folder / "out/README.md").write_text("an edited card")
    assert OUTPUT.state(folder) is State.FINISHED
    (folder / "out/data").write_text("ma")
    assert OUTPUT.state(folder) is State.DAMAGED
    (folder / "receipts/out.receipt").write_text('{"format_version": 1, "finger')
    assert OUTPUT.state(folder) is State.ABSENT


def test_a_rebuild_that_fills_the_disk_leaves_nothing_that_counts(folder):
    def fill(folder, pieces, text):
        make(folder, pieces, "half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Assignment(JOB, folder).perform(make)
    with pytest.raises(OSError, match="No space"):
        Assignment(JOB, folder).perform(fill)
    assert OUTPUT.state(folder) is State.ABSENT


def test_a_folder_appears_whole_or_not_at_all(tmp_path):
    good = problem_from_sentence("the red block is on the green block").to_json()
    with pytest.raises(KeyError):
        stages.problems(tmp_path, [], problems=[good, {"name": "broken"}])
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_job_refuses_an_input_that_was_damaged_since_the_run_began(folder):
    (folder / "source").write_text("cut")
    with pytest.raises(ToyBlocksError, match="source was changed or damaged"):
        Assignment(JOB, folder).perform(make)


def test_what_users_add_is_kept_and_what_crashes_leave_is_not(folder):
    Assignment(JOB, folder).perform(make)
    (folder / ".partial-1234-out").write_text("half")
    for card in ("my card", "my second card"):
        (folder / "out/README.md").write_text(card)
        results.prepare(folder, [JOB])
    assert {path.read_text() for path in (folder / "kept/out").iterdir()} == {"my card", "my second card"}
    assert not list(folder.glob(".partial-*"))


def test_nodes_get_the_jobs_as_the_main_process_laid_them_out(tmp_path):
    jobs = [JOB, Job("merged", {"takes": [["one", 0]], "seed": 2**62}, (), (SOURCE,), (), (), due=False, gpu=True)]
    results.write_jobs(tmp_path, jobs)
    assert results.read_jobs(tmp_path) == jobs


@pytest.mark.parametrize(
    ("imports", "absent"),
    [
        ("toyblocks.cli; toyblocks.cli.application()", "numpy pydantic"),
        ("toyblocks.pipeline.driver, toyblocks.pipeline.schedule", "warp mujoco av pyarrow scipy trimesh"),
        ("toyblocks.pipeline.shards, toyblocks.render.stage, toyblocks.dataset.writing.merge", "torch lerobot"),
        ("toyblocks.pipeline.outcome, toyblocks.dataset.writing.annotate", "torch lerobot"),
    ],
)
def test_processes_import_only_what_they_need(imports, absent):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {imports}; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & set(absent.split())
