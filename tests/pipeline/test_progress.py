"""What a run shows, from a results folder in which the test plays the jobs."""

import io

from toyblocks.pipeline.display.progress import StageProgress, showing_progress
from toyblocks.pipeline.jobs.job import Job, Report
from toyblocks.pipeline.jobs.runner import write_job_receipt
from toyblocks.pipeline.jobs.scratch import Scratch
from toyblocks.pipeline.layout import Piece


def jobs_of(stage, count):
    return [Job(f"{stage}.{stage}{number}", stage, {}, (Piece("p", "0000", 0, 8),), ()) for number in range(count)]


def test_a_stage_counts_verified_episodes_and_the_time_left_follows_its_pace(tmp_path):
    jobs = jobs_of("rollouts", 4)
    stage = StageProgress(tmp_path, "rollouts", jobs)

    def at(seconds):
        stage.look(seconds)
        return stage.describe(seconds)

    assert at(0) == "0/32 episodes, waiting"
    Scratch(tmp_path, jobs[0]).root.mkdir(parents=True)
    assert at(100) == "0/32 episodes, running"
    write_job_receipt(tmp_path, jobs[0], Report(verified=7))
    assert at(160) == "8/32 episodes, 7 verified, 3 min left"
    for job in jobs[1:]:
        write_job_receipt(tmp_path, job, Report(verified=8))
    assert at(190) == at(500) == "32/32 episodes, 31 verified, done in 90 s"


def test_a_simulation_counts_each_episode_as_it_ends(tmp_path):
    (job,) = jobs_of("rollouts", 1)
    stage = StageProgress(tmp_path, "rollouts", [job])
    scratch = Scratch(tmp_path, job)
    scratch.root.mkdir(parents=True)
    stage.look(0)
    for verified in (True, False, True, True):
        scratch.count(verified)
    stage.look(10)
    assert stage.describe(10) == "4/8 episodes, 3 verified, 10 s left"


def test_a_render_counts_each_episode_as_it_is_filmed(tmp_path):
    (job,) = jobs_of("renders", 1)
    stage = StageProgress(tmp_path, "renders", [job])
    shard = Scratch(tmp_path, job).root / "part/renders/one/0/p/0000"
    shard.mkdir(parents=True)
    for name in ("0.npz", "0.front.rgb.mp4", "1.npz", "2.front.rgb.mp4"):
        (shard / name).touch()
    stage.look(0)
    assert stage.describe(10) == "2/8 episodes, 30 s left"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_a_bar_for_each_stage_and_a_file_plain_lines(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    (rollouts,) = jobs_of("rollouts", 1)
    streams = [Terminal(), io.StringIO()]
    for stream in streams:
        with showing_progress({tmp_path: [*jobs_of("renders", 1), rollouts]}, stream):
            write_job_receipt(tmp_path, rollouts, Report(verified=8))
    bars, lines = (stream.getvalue() for stream in streams)
    assert all(part in bars for part in ("━", "Simulating", "8 verified", "Rendering", "waiting"))
    assert lines == "Simulating: 8/8 episodes, 8 verified, done in 0 s\n"
