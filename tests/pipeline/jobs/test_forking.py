"""A forked job behaves as a process of its own would, and never outlives its command or its run."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest

from toyblocks.pipeline.jobs.forking import SOCKETS, serving
from toyblocks.pipeline.jobs.job import Job
from toyblocks.pipeline.jobs.preloading import forkable_stages

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked only on Linux")

#: Its workers run the code that they are given.
SERVER = """
import os, signal, sys, time
from toyblocks.pipeline.jobs.forking import end_worker, serve

preloaded = []

def preload(stage):
    preloaded.append(stage)
    print("importing", stage)
    if stage == "broken":
        raise ImportError

forked = serve(sys.argv[1:], preload)
exec(forked.arguments[0])
end_worker()
"""
COMMAND = """
import sys
from toyblocks.pipeline.jobs.forking import hand_over

hand_over(sys.argv[1], sys.argv[2:])
print("by itself")
"""
#: It never lets go of the interpreter, so nothing in Python could stop it.
BUSY = "print(os.getpid(), os.getppid(), flush=True); sum(range(10**10)); print('finished')"
SERVER_COMMAND = [sys.executable, "-c", SERVER]


@pytest.fixture
def sockets(tmp_path_factory):
    return tmp_path_factory.mktemp("run") / "sockets"


@pytest.fixture
def server(sockets):
    with ExitStack() as running:
        running.enter_context(serving(SERVER_COMMAND, sockets, ["plans", "broken"]))
        yield running


def command(code, stage="plans"):
    return [sys.executable, "-c", COMMAND, stage, code]


def run(code, stage="plans", **options):
    return subprocess.run(command(code, stage), capture_output=True, text=True, **options)


@contextmanager
def busy_job(**options):
    """Its command, and the process ids of its worker and of the server. Its output ends when the worker has ended."""
    with subprocess.Popen(command(BUSY), stdout=subprocess.PIPE, text=True, **options) as job:
        try:
            yield job, *map(int, job.stdout.readline().split())
        finally:
            job.kill()


def test_a_worker_has_the_streams_the_environment_and_the_folder_of_its_command(server, tmp_path):
    code = "print(input(), os.environ['COLOUR'], os.getcwd()); sys.exit('it failed')"
    done = run(code, input="typed", cwd=tmp_path, env=os.environ | {"COLOUR": "grün"})
    assert (done.returncode, done.stdout, done.stderr) == (1, f"typed grün {tmp_path}\n", "it failed\n")


@pytest.mark.parametrize(
    ("code", "status"),
    [("", 0), ("sys.exit(2)", 2), ("os.kill(os.getpid(), 9)", -9), ("os.kill(os.getpid(), 15)", -15)],
)
def test_a_command_ends_as_its_worker_did(server, code, status):
    assert run(code).returncode == status


def test_a_worker_runs_its_exit_handlers(server):
    assert run("import atexit; atexit.register(print, 'last words')").stdout == "last words\n"


def test_a_stage_is_imported_once_and_no_job_sees_what_another_did(server):
    code = "print(preloaded, repr(forked.printed)); preloaded.append('left over')"
    assert [run(code).stdout for _ in range(2)] == 2 * ["['plans'] 'importing plans\\n'\n"]


def test_a_stage_that_fails_to_import_is_left_to_its_worker(server):
    assert run("sys.exit(3)", stage="broken").returncode == 3
    assert run("").returncode == 0


def test_a_worker_counts_only_its_own_time_and_the_run_counts_all(server):
    spent = 0.3
    before = os.times()
    run(f"while time.process_time() < {spent}: pass")
    assert float(run("print(time.process_time())").stdout) < spent
    server.close()
    after = os.times()
    assert after.children_user + after.children_system >= before.children_user + before.children_system + spent


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_command_takes_its_worker_along_and_no_other(server, number):
    # A shell's background jobs ignore Ctrl-C, and so would their children.
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with busy_job(**interruptible) as (job, _, _), busy_job() as (other, _, _):
        job.send_signal(number)
        assert job.stdout.read() == ""
        assert job.wait() == -number
        assert run("").returncode == 0
        assert other.poll() is None


def test_kill_9_of_the_run_alone_ends_its_workers(sockets):
    code = f"""
from pathlib import Path
from toyblocks.pipeline.jobs.forking import serving
with serving({SERVER_COMMAND!r}, Path({str(sockets)!r}), ["plans"]):
    print("serving", flush=True)
    input()
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as main:
        main.stdout.readline()
        with busy_job(env=os.environ | {SOCKETS: str(sockets)}) as (job, _, _):
            main.kill()
            assert job.stdout.read() == ""
            assert job.wait() == -signal.SIGKILL


def test_without_the_server_a_job_under_way_fails_and_later_ones_start_by_themselves(server):
    with busy_job(stderr=subprocess.PIPE) as (job, worker_pid, server_pid):
        os.kill(server_pid, signal.SIGKILL)
        os.waitid(os.P_PID, server_pid, os.WEXITED | os.WNOWAIT)
        os.kill(worker_pid, signal.SIGKILL)
        assert "lost the process that it was forked from" in job.stderr.read()
        assert job.wait() == 1
    assert run("").stdout == "by itself\n"


def test_only_its_owner_reaches_the_server_and_only_for_its_stages(server, sockets):
    assert sockets.stat().st_mode & 0o077 == 0
    assert run("", stage="trials").stdout == "by itself\n"
    server.close()
    assert SOCKETS not in os.environ


def test_jobs_start_by_themselves_where_no_socket_can_be_made_and_on_macos(sockets, monkeypatch):
    with serving(SERVER_COMMAND, sockets.with_name("long" * 30), ["plans"]):
        assert run("").stdout == "by itself\n"
    monkeypatch.setattr(sys, "platform", "darwin")
    with serving(SERVER_COMMAND, sockets, ["plans"]):
        assert SOCKETS not in os.environ


def test_gpu_jobs_and_policies_are_not_forked():
    job = Job("plans/p/0.1", "plans", {}, (), ())
    jobs = [job, replace(job, stage="renders"), replace(job, stage="renders", gpu=True), replace(job, stage="trials")]
    assert forkable_stages(jobs) == ["plans"]


def test_preloading_starts_no_thread_and_looks_up_no_plug_in():
    code = """
import json, os
from toyblocks import plugins
from toyblocks.pipeline.jobs.preloading import FORKABLE, preload

asked = []
plugins.Registry._find_references = lambda registry: asked.append(registry.kind) or {}
for stage in FORKABLE:
    preload(stage)
print(json.dumps([len(os.listdir("/proc/self/task")), asked]))
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert json.loads(output.splitlines()[-1]) == [1, []]
