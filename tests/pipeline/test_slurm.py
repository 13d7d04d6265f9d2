"""The Slurm profile on a real one-node cluster. It needs root, so it runs only with TOYBLOCKS_TEST_SLURM=1."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import yaml

from toyblocks.dataset.checks.check import check

pytestmark = pytest.mark.skipif(not os.environ.get("TOYBLOCKS_TEST_SLURM"), reason="set TOYBLOCKS_TEST_SLURM=1")

# The node's GPU can't compute. This stand-in has the CPU's simulation claim one, so that real requests reach Slurm.
STAND_IN = """
from toyblocks.config.backends import Backends
class Claiming(Backends):
    uses_gpu = True
Backends.for_stage = lambda self, stage: Backends() if stage == "renders" else Claiming()
include: {snakefile!r}
"""

# Runs the users' command, cancels its first job once that is running, and then lists every job.
SESSION = """
{python} -m snakemake --profile slurm results/towers/dataset >&2 &
workflow=$!
until squeue --noheader --states RUNNING | grep -q . || ! kill -0 $workflow; do sleep 0.2; done
scancel 1
wait $workflow && scontrol --oneliner show job
"""


def test_a_cluster_builds_the_dataset_on_two_kinds_of_node_with_a_shared_gpu_and_a_cancelled_job(project, checkout):
    (project.root / "Snakefile").write_text(STAND_IN.format(snakefile=str(checkout / "Snakefile")))
    (project.root / "profiles").symlink_to(checkout / "profiles")
    profile = yaml.safe_load((checkout / "slurm/config.yaml").read_text())
    profile["config"] |= {"partition": "main", "gpu_partition": "gpu", "gpu_model": "fake", "jobs_per_gpu": 2}
    profile |= {"cores": 2, "slurm-init-seconds-before-status-checks": 1, "seconds-between-status-checks": 1}
    (project.root / "slurm").mkdir()
    (project.root / "slurm/config.yaml").write_text(yaml.safe_dump(profile))

    session = [checkout / "slurm/one-node", "bash", "-c", SESSION.format(python=shlex.quote(sys.executable))]
    done = subprocess.run(["timeout", "900", *session], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert check(project.results / "dataset") == []

    # Plans and rollouts share a job, as do annotation and the summary; the problems are written on the login node.
    cancelled, simulate, render, merge, finish = (
        dict(re.findall(r"(\w+)=(\S+)", line)) for line in done.stdout.splitlines()
    )
    assert cancelled["JobState"] == "CANCELLED"
    assert (cancelled["MinMemoryNode"], simulate["MinMemoryNode"]) == ("3016M", "6032M")
    assert simulate["TimeLimit"] > cancelled["TimeLimit"]
    assert (simulate["JobState"], simulate["Partition"]) == ("COMPLETED", "gpu")
    assert (simulate["TresPerNode"], simulate["NumCPUs"]) == ("gres:gpu:fake:1", "2")
    for job in (render, merge, finish):
        assert (job["JobState"], job["Partition"], job.get("TresPerNode")) == ("COMPLETED", "main", None)
