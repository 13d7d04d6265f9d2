"""Importing once for all of a local run's jobs, which would each spend a second or so on it. Only on Linux.

The run starts a server, with a Unix socket for each stage in a private folder. A job's command connects to its stage's
socket. The server imports the stage and forks a worker, which takes on the command's arguments, environment and
standard streams. The command then only waits, and ends as the worker ended. If the command or the run is killed, so is
the worker.
"""

import atexit
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

#: The environment variable that tells jobs the folder of the sockets.
SOCKETS = "TOYBLOCKS_SOCKETS"
STDIN, STDOUT, STDERR = STREAMS = (0, 1, 2)


# The run's side.


def _listen(path: Path) -> socket.socket:
    with ExitStack() as on_failure:
        listener = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen()
        on_failure.pop_all()
    return listener


def _start_server(command: Sequence[str], folder: Path, stages: Iterable[str]) -> "subprocess.Popen[bytes]":
    folder.mkdir(mode=0o700)
    with ExitStack() as listeners:
        descriptors = [listeners.enter_context(_listen(folder / stage)).fileno() for stage in stages]
        # Nothing is written to its stdin. That pipe closes when this process ends, however it ends.
        return subprocess.Popen(
            [*command, *map(str, descriptors)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=descriptors,
        )


@contextmanager
def serving(command: Sequence[str], folder: Path, stages: Sequence[str]) -> Iterator[None]:
    """While the block runs, jobs of these stages are forked from `command`, which calls `serve`. `folder` is made."""
    os.environ.pop(SOCKETS, None)  # of a run that started this one
    with ExitStack() as running:
        if stages and sys.platform == "linux":
            # Some folders can't hold a socket, or have too long a path. Then each job starts by itself.
            with suppress(OSError):
                running.enter_context(_start_server(command, folder, stages))
                os.environ[SOCKETS] = str(folder)
                running.callback(os.environ.pop, SOCKETS, None)
        yield


# The side of a job's command.


def _end_with(status: int) -> NoReturn:
    """Exit with this status. A negative one is a signal, by which this process then dies too."""
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status)


def hand_over(stage: str, arguments: Sequence[str]) -> None:
    """Have a worker do this process's job, and exit as it does. Returns only if no server takes the stage."""
    folder = os.environ.pop(SOCKETS, None)
    if not folder:
        return
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(str(Path(folder, stage)))
        except OSError:
            return
        request = {"arguments": arguments, "environment": dict(os.environ), "directory": str(Path.cwd())}
        try:
            socket.send_fds(connection, [b"."], STREAMS)
            connection.sendall(f"{json.dumps(request)}\n".encode())
            status = int(connection.makefile().readline())
        except KeyboardInterrupt:
            status = -signal.SIGINT
        except (OSError, ValueError):
            sys.exit(f"error: A job of the rule '{stage}' lost the process that it was forked from. Run again.")
    _end_with(status)


# The server's side.


class Forked(NamedTuple):
    """What a worker starts with."""

    arguments: list[str]  # as given to `hand_over`
    printed: str  # while its stage was imported


class _Worker(NamedTuple):
    pid: int
    connection: socket.socket  # to the job's command


def _readable(descriptors: Iterable[int]) -> list[int]:
    """Wait until some of them can be read, or are closed at the other end."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll()]


def _preload(stage: Path, preload: Callable[[str], None]) -> str:
    """What `preload` prints for the stage of this socket."""
    output = stage.with_suffix(".log")
    # If it fails, so will the worker, which has a log and a user to tell.
    with suppress(Exception), output.open("w") as file:
        os.dup2(file.fileno(), STDOUT)
        os.dup2(file.fileno(), STDERR)
        preload(stage.name)
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
        return output.read_text(errors="replace")
    return ""


def _die_with(connection: socket.socket) -> None:
    """Have the kernel kill this process when the other end closes, whatever this one is doing then."""
    fcntl.fcntl(connection, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(connection, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(connection, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(BlockingIOError):  # which is raised if it is still open
        connection.recv(1, socket.MSG_DONTWAIT)
        sys.exit(1)


def _take_over(connection: socket.socket) -> list[str]:
    """Make this process stand in for the command at the other end, and return its arguments."""
    _, streams, _, _ = socket.recv_fds(connection, 1, len(STREAMS))
    with connection.makefile() as lines:
        request = json.loads(lines.readline())
    _die_with(connection)
    connection.detach()  # it stays open for as long as the process lives
    for theirs, ours in zip(streams, STREAMS, strict=True):
        os.dup2(theirs, ours)
        os.close(theirs)
    os.chdir(request["directory"])
    os.environ.clear()
    os.environ.update(request["environment"])
    return request["arguments"]


def _report_end(worker: _Worker) -> None:
    _, status = os.waitpid(worker.pid, 0)
    with worker.connection, suppress(OSError):  # the command may have been killed
        worker.connection.sendall(f"{os.waitstatus_to_exitcode(status)}\n".encode())


def _stop(workers: Iterable[_Worker]) -> NoReturn:
    for worker in workers:
        os.kill(worker.pid, signal.SIGKILL)
        _report_end(worker)
    os._exit(0)  # there is nothing to save, and unloading the libraries takes time


def serve(descriptors: Iterable[str], preload: Callable[[str], None]) -> Forked:
    """Fork a worker for each job until the run ends. It returns only in the workers.

    Args:
        descriptors: The arguments that `serving` added to its command.
        preload: Called with a stage's name, before its first worker is forked. It must start no thread.
    """
    # Ctrl-C ends the jobs' commands and the run, and the server ends after them.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    listeners = {number: socket.socket(fileno=number) for number in map(int, descriptors)}
    printed: dict[int, str] = {}  # by listener
    workers: dict[int, _Worker] = {}  # by a pipe that closes when the worker ends
    while True:
        ready = _readable([STDIN, *workers, *listeners])[0]
        if ready == STDIN:
            _stop(workers.values())
        if ready in workers:
            _report_end(workers.pop(ready))
            os.close(ready)
            continue
        connection, _ = listeners[ready].accept()
        if ready not in printed:
            printed[ready] = _preload(Path(listeners[ready].getsockname()), preload)
        ended, alive = os.pipe()
        pid = os.fork()
        if pid == 0:
            break
        os.close(alive)
        workers[ended] = _Worker(pid, connection)

    # From here on this is a worker, which keeps nothing of the server's open.
    for pipe in (ended, *workers):
        os.close(pipe)
    for other in (*listeners.values(), *(worker.connection for worker in workers.values())):
        other.close()
    signal.signal(signal.SIGINT, on_interrupt)
    return Forked(_take_over(connection), printed[ready])


def end_worker() -> NoReturn:
    """Exit with status 0. Python's own way frees every object, and so copies all the memory shared with the server."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
