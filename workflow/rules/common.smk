# The words that the rules are written in. Most return a function of a job's wildcards.
import json
import logging
import math
import os
import shlex
import sys
from pathlib import Path

from toyblocks.pipeline import layout
from toyblocks.pipeline.session import STUDIES, Session, yaml_files

session = Session(workflow, config)
result = session.path
# On a full disk, each line that Snakemake can't log would print a traceback.
logging.raiseExceptions = False
# pyperplan logs to the root logger, which then gets a handler that repeats each line of Snakemake's.
logging.basicConfig(handlers=[logging.NullHandler()], force=True)

#: The stage that makes the files of each pattern.
MAKERS = {pattern: name for name, stage in layout.STAGES.items() for pattern in stage.outputs}
#: Beyond this many of a user's files, a job lists their folders.
MOST_USER_FILES = 8
SCRIPTS = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parent / "scripts"
#: Where Snakemake finds modules, and so the jobs should.
SEARCH_PATH = os.pathsep.join(os.path.abspath(folder) for folder in sys.path if os.path.isdir(folder))


wildcard_constraints:
    experiment="[^/]+",
    problem="[^/]+",
    render_pass="[^/]+",
    shard=r"\d+",
    copy_index=r"\d+",
    policy=r"[\w-]+",
    suite=r"\w+",
    test=r"[\w-]+",
    comparison=r"[\w-]+",
    fingerprint="[0-9a-f]+",


def as_input(folder, job):
    """Receipts decide what is due, and modification times don't: a finished job's receipt is never newer."""
    path = str(folder / job.receipt)
    return path if job.due else ancient(path)


def made(*patterns):
    """Input: the receipts of the jobs that write those files of these patterns which a job reads."""
    firsts = {layout.STAGES[MAKERS[pattern]].outputs[0] for pattern in patterns}

    def receipts(wildcards):
        earlier = session.job(wildcards).prerequisites
        return [as_input(session.folder(wildcards), one) for one in earlier if one.pattern in firsts]

    return receipts


def user_files(wildcards):
    """Input: the user's files that a job's settings name. Their content is part of its fingerprint."""
    paths = session.job(wildcards).user_files
    if len(paths) > MOST_USER_FILES:
        paths = sorted({os.path.dirname(path) for path in paths})
    # Snakemake would take a brace for a wildcard.
    return [ancient(path) for path in paths if os.path.isabs(path) and os.path.exists(path) and "{" not in path]


def training_data(wildcards):
    """Input: a policy's dataset. A finished policy does not need that to be there still."""
    job = session.job(wildcards)
    if not (session.is_main and job.due):
        return []
    experiment = {"experiment": job.settings["data"]}
    return [*up_to_date(layout.DATASET)(experiment), *summary_if_cheap(experiment)]


def files(*patterns):
    """Param: the files of these patterns that a job writes, for each of its shards."""

    def paths(wildcards):
        job = session.job(wildcards)
        places = [layout.STAGES[job.stage].outputs.index(pattern) for pattern in patterns]
        written = [product.outputs[place] for product in job.makes for place in places]
        return f"writes={json.dumps(written)}"

    return paths


def setting(name):
    """Param: one of a job's settings. graph/experiments.py and graph/studies.py take them from the user's file."""
    return lambda wildcards: f"{name}={json.dumps(session.job(wildcards).settings[name])}"


def literally(text):
    """With its braces doubled, which Snakemake would fill in."""
    return text.replace("{", "{{").replace("}", "}}")


def job_command():
    """Shell: call the stage's function in src/toyblocks/pipeline/stages/ with the rule's params.

    `script:` can't start a Python whose path has a space in it.
    """
    in_conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
    python = "python" if in_conda else sys.executable
    program = literally(shlex.join([python, "-P", str(SCRIPTS / "job.py")]))
    folders = literally(shlex.quote(SEARCH_PATH))
    return f"printf '%s\\n' {{params:q}} | {program} {{output:q}} {{log:q}} {folders}"


RUN_STAGE = job_command()
#: On a workstation, the jobs that RUN_STAGE starts are forked from this command, which imports for them all.
SERVER = [sys.executable, "-P", str(SCRIPTS / "server.py"), SEARCH_PATH]


def growing(base, per_episode=0.0):
    """Resource: an amount of memory or time, which doubles on each retry."""

    def amount(wildcards, attempt):
        return math.ceil((base + per_episode * session.job(wildcards).size) * 2 ** (attempt - 1))

    return amount


def for_each_process(megabytes, per_episode=0.0):
    """Resource: the same for the memory of a job that may be several processes. `megabytes` may be a function of it."""

    def amount(wildcards, attempt):
        job = session.job(wildcards)
        each = megabytes(job) if callable(megabytes) else megabytes
        return growing(each * session.processes(job), per_episode)(wildcards, attempt)

    return amount


def for_training(amount):
    """Resource: an amount that follows from the settings of a policy's job, and doubles on each retry."""
    return lambda wildcards, attempt: int(amount(session.job(wildcards).settings) * 2 ** (attempt - 1))


def placement():
    """Resources: the account, the partition, and a GPU if the job uses one."""

    def resource(name):
        return lambda wildcards: session.machine.slurm_resources(session.job(wildcards).gpu)[name]

    return {name: resource(name) for name in session.machine.slurm_resources(gpu=True)}


def one_or_with_gpu(count):
    """Threads. On a workstation a GPU job takes at least its share of the cores, so that no more start than fit."""

    def threads(wildcards):
        job = session.job(wildcards)
        return max(count * session.processes(job), session.gpu_share) if job.gpu else 1

    return threads


def simulate_together(wildcards):
    """Group: on a cluster a batch's plans and its rollouts are one job, unless only one of them needs a GPU."""
    return "simulate_on_gpu" if session.job(wildcards).gpu else "simulate"


def environment(wildcards):
    """Conda: the locked environment, for `--sdm conda`."""
    return f"../../envs/{'cuda' if session.job(wildcards).gpu else 'cpu'}.lock.yaml"


def maker_of(pattern, wildcards):
    return session.maker(session.folder(wildcards), MAKERS[pattern], pattern.format(**wildcards))


def up_to_date(*patterns, **fixed):
    """Input: each of these files if it is up to date, and otherwise the receipt of the job that will make it."""

    def paths(wildcards):
        wildcards = dict(wildcards.items()) | fixed
        folder = session.folder(wildcards)
        found = []
        for pattern in patterns:
            job = maker_of(pattern, wildcards)
            found.append(as_input(folder, job) if job and job.due else ancient(str(folder / pattern)))
        return found

    return paths


def summary_if_cheap(wildcards):
    """Input: the summary comes with the dataset, but deleted shards are not made again for its sake alone."""
    dataset = maker_of(layout.DATASET, wildcards)
    summary = maker_of(layout.SUMMARY, wildcards)
    if summary and not (dataset and dataset.due) and any(one.due for one in summary.prerequisites):
        return []
    return up_to_date(layout.SUMMARY)(wildcards)


def written_by_its_job(pattern, beside=lambda wildcards: []):
    """Input of a target: the receipt of the job that writes it, and what `beside` gives. If any is due, OUT_OF_DATE."""

    def paths(wildcards):
        job = maker_of(pattern, wildcards)
        found = [as_input(session.folder(wildcards), job)] if job else []
        found += beside(wildcards)
        return found if all(map(os.path.exists, found)) else [*found, OUT_OF_DATE]

    return paths


def older_and_newer():
    """Two temporary files, the second newer than the first."""
    older = session.temporary / "out_of_date"
    older.touch()
    os.utime(older, (1, 1))
    newer = session.temporary / "now"
    newer.touch()
    return str(older), str(newer)


OUT_OF_DATE, NOW = older_and_newer()
