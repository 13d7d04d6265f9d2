"""A job's outputs count only once it has finished, and they never cost a file of the user's."""

import errno
import os
import subprocess
import sys
from dataclasses import replace
from itertools import count

import pytest

from toyblocks.errors import ToyBlocksError
from toyblocks.pipeline import folder as results
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.cores import Cores
from toyblocks.pipeline.jobs.job import Job, Kernels, Order, Prerequisite, Report
from toyblocks.pipeline.jobs.runner import perform, write_job_receipt
from toyblocks.pipeline.layout import Piece
from toyblocks.pipeline.receipts import Product, State

from ...storage.test_publishing import killed_at, read, write

SOURCE = Product(("source",), "1")
OUTPUT = Product(("out", "out.txt"), "2")
JOB = Job("plans/p/0000.2", "plans", {}, (Piece("p", "0000", 0, 2),), (OUTPUT,), (SOURCE,))


def with_source(folder):
    write(folder / "scratch", {"source": "source"})
    SOURCE.publish(folder, folder / "scratch")
    return folder


@pytest.fixture
def folder(tmp_path):
    return with_source(tmp_path)


def files(text):
    return {"data": text, "README.md": text}


def make(work, text):
    write(work.out / "out", files(text))
    write(work.out, {"out.txt": text})


def run(folder, text="made", stage=make, job=JOB):
    Order(job).write(folder)
    return perform(Order(job), folder, {"text": text}, OUTPUT.outputs, stage)


def test_the_state_follows_the_files(folder):
    assert OUTPUT.state(folder) is State.ABSENT
    run(folder)
    assert OUTPUT.state(folder) is State.FINISHED
    assert replace(OUTPUT, fingerprint="3").state(folder) is State.STALE
    (folder / "out/README.md").write_text("an edited card")
    assert OUTPUT.state(folder) is State.FINISHED
    later = (folder / "receipts/out.receipt").stat().st_mtime + 1
    for text, state in [("made", State.FINISHED), ("mode", State.DAMAGED)]:
        (folder / "out/data").write_text(text)
        later += 1
        os.utime(folder / "out/data", (later, later))
        assert OUTPUT.state(folder) is state
    (folder / "out/data").write_text("ma")
    assert OUTPUT.state(folder) is State.DAMAGED
    (folder / "receipts/out.receipt").write_text('{"format_version": 2, "finger')
    assert OUTPUT.state(folder) is State.ABSENT


def test_a_rebuild_that_fills_the_disk_leaves_the_last_outputs(folder):
    def fill(work, text):
        make(work, text)
        raise OSError(errno.ENOSPC, "No space left on device")

    run(folder)
    before = read(folder)
    with pytest.raises(OSError, match="No space"):
        run(folder, "half", fill)
    assert read(folder) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda out: (out / "extra").touch(), "wrote extra, but does not declare it"),
        (lambda out: (out / "out.txt").unlink(), "declares out.txt, but did not write it"),
    ],
)
def test_a_job_writes_just_what_its_rule_declares(folder, change, message):
    with pytest.raises(ToyBlocksError, match=message):
        run(folder, stage=lambda work, text: make(work, text) or change(work.out))
    assert not (folder / "out").exists()


def test_a_job_that_outlives_its_run_publishes_nothing_once_the_next_run_has_begun(folder):
    def overtaken(work, text):
        write(work.out / "out", {"first half": text})
        results.claim(folder, {}).close()
        make(work, text)

    with pytest.raises(ToyBlocksError, match="Another run has taken"):
        run(folder, stage=overtaken)
    assert OUTPUT.state(folder) is State.ABSENT


def test_a_job_refuses_an_input_that_was_damaged_since_the_run_began(folder):
    (folder / "source").write_text("cut")
    with pytest.raises(ToyBlocksError, match="source was changed or damaged"):
        run(folder)


def test_after_kill_9_at_any_step_a_rerun_ends_with_new_outputs_and_just_the_users_files_kept(tmp_path):
    theirs = {"out/README.md": "own", "out/notes": "my notes", "out.txt": "own"}  # edits of the same size
    changed = replace(OUTPUT, fingerprint="3")
    job = replace(JOB, makes=(changed,))
    for step in count():
        folder = with_source(tmp_path / str(step))
        run(folder, "old")
        write(folder, theirs)
        old = read(folder / "out")
        killed = killed_at(step, lambda folder=folder: run(folder, "new", job=job))
        assert read(folder / "out") in (old, files("new"))
        if OUTPUT.state(folder) is State.FINISHED:
            assert read(folder / "out") == old
        if changed.state(folder) is not State.FINISHED:
            run(folder, "new", job=job)
        assert (read(folder / "out"), (folder / "out.txt").read_text()) == (files("new"), "new")
        assert read(folder / "kept") == theirs
        if not killed:
            break
    assert step > 30


SHARDS = tuple(Piece("p", f"{number}", number, number + 1) for number in range(4))
BATCH = Job("renders/p/0.1", "renders", {}, SHARDS, tuple(Product((piece.shard,), "1") for piece in SHARDS))


def film(work, failing=""):
    (piece,) = work.pieces
    if piece.shard == failing:
        raise OSError("out of film")
    (work.out / piece.shard).write_text(str(os.getpid()))
    work.count_episode(True)
    return Report(verified=1)


def test_a_batch_keeps_each_shard_that_it_finished_and_its_next_attempt_makes_the_rest(tmp_path):
    Order(BATCH).write(tmp_path)
    with pytest.raises(OSError, match="out of film"):
        perform(Order(BATCH), tmp_path, {"failing": "2"}, BATCH.outputs, film)
    assert [product.state(tmp_path) for product in BATCH.makes] == 2 * [State.FINISHED] + 2 * [State.ABSENT]
    report, _ = perform(Order(BATCH), tmp_path, {"failing": "0"}, BATCH.outputs, film)
    assert report.verified == 2
    assert all(product.state(tmp_path) is State.FINISHED for product in BATCH.makes)


@pytest.mark.filterwarnings("ignore:.*fork")  # about pytest's threads
def test_a_jobs_processes_divide_its_shards_and_a_failure_of_one_is_the_jobs(tmp_path):
    order = Order(BATCH, processes=2)
    order.write(tmp_path)
    with pytest.raises(OSError, match="out of film"):
        perform(order, tmp_path, {"failing": "3"}, BATCH.outputs, film)
    assert [product.state(tmp_path) for product in BATCH.makes] == 3 * [State.FINISHED] + [State.ABSENT]
    perform(order, tmp_path, {}, BATCH.outputs, film)
    assert str(os.getpid()) not in {(tmp_path / output).read_text() for output in BATCH.outputs}


def test_the_logs_of_superseded_jobs_go_unless_they_were_edited(folder):
    jobs = [replace(JOB, name=f"plans/p/0000.{number}") for number in range(3)]
    logs = [folder / layout.job_log(job.name) for job in jobs]
    for job in jobs:
        write(folder, {layout.job_log(job.name): "what it printed"})
        run(folder, job=job)
        write_job_receipt(folder, job, Report())
    logs[1].write_text("my annotations")
    results.forget_superseded_jobs(folder)
    assert [log.exists() for log in logs] == [False, True, True]
    assert [(folder / job.receipt).exists() for job in jobs] == [False, False, True]


def test_nodes_get_a_job_as_the_main_process_laid_it_out(tmp_path):
    settings = {"takes": [["one", 0]], "seed": 2**62, "size": 0.1 + 0.2}
    job = replace(JOB, settings=settings, prerequisites=(Prerequisite("problems", "receipt", True),), gpu=True)
    order = Order(job, Kernels({"plans": "1"}, {"plans": "cuda"}), 2, Cores(tmp_path, 4), processes=3)
    with results.claim(tmp_path, {}):
        order.write(tmp_path)
    assert Order.read(tmp_path, job.fingerprint) == order


@pytest.mark.parametrize(
    ("imports", "absent"),
    [
        ("toyblocks.cli; toyblocks.cli.application()", "numpy pydantic"),
        ("toyblocks.pipeline.launch, toyblocks.pipeline.graph.experiments", "warp mujoco av pyarrow scipy trimesh"),
        ("toyblocks.pipeline.stages.simulation, toyblocks.pipeline.stages.renders", "torch lerobot snakemake"),
        ("toyblocks.pipeline.stages.merged, toyblocks.pipeline.stages.annotated", "torch lerobot snakemake"),
    ],
)
def test_processes_import_only_what_they_need(imports, absent):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {imports}; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & set(absent.split())
