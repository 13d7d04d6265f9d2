"""Where things lie in a results folder. The rules in workflow/rules/ name the same patterns."""

import re
from dataclasses import dataclass

PROBLEMS = "problems"
PLANS = "plans/{problem}/{shard}.json"
ROLLOUTS = "rollouts/{problem}/{shard}.npz"
FAILURES = "rollouts/{problem}/{shard}.failed.npz"
RENDERS = "renders/{render_pass}/{copy_index}/{problem}/{shard}"
MERGED = "merged"
#: The names of the problems that the merged folder holds.
MERGED_PROBLEMS = f"{MERGED}/problems.json"
DATASET = "dataset"
SUMMARY = "summary.json"
REPORT = "report.html"
TRIALS = "trials/{policy}/{suite}/{shard}"
EVALUATION = "evaluation/{policy}"
COMPARISON = "evaluation/report.html"

POLICY = "policies/{policy}"
POLICY_TEST = "tests/{policy}/{test}"
STUDY_COMPARISON = "comparisons/{comparison}"
STUDY_TABLES = ("table.md", "table.csv", "demonstrations.svg", "skills.svg")

LOGS = "logs"
RECEIPTS = "receipts"
#: A job's receipt is its rule's output. It lists the files that the job wrote.
JOB_RECEIPTS = f"{RECEIPTS}/jobs"
#: The resolved settings and back ends of the latest run. It also marks a folder as ours.
RECORD = f"{RECEIPTS}/experiment.json"

#: Holds nothing of value between runs, but for policies that are still being trained.
WORK = ".work"
#: Each job builds its outputs in a folder here, from which they are renamed into place.
SCRATCH = f"{WORK}/scratch"
#: What each job of this run is to do.
ORDERS = f"{WORK}/orders"
#: A job's last words go here, for the main process to repeat when the run ends.
MESSAGES = f"{WORK}/messages"


@dataclass(frozen=True)
class Stage:
    """What one rule makes."""

    module: str  # of the package `stages`, with a function of the stage's name
    outputs: tuple[str, ...]
    activity: str  # labels its progress bar
    shard_by_shard: bool = False  # whether a job calls the function, and publishes, for one shard at a time


EXPERIMENT_STAGES = {
    "problems": Stage("problems", (PROBLEMS,), "Writing problems"),
    "plans": Stage("simulation", (PLANS,), "Planning"),
    "rollouts": Stage("simulation", (ROLLOUTS, FAILURES), "Simulating"),
    "stored_rollouts": Stage("stored_rollouts", (ROLLOUTS, FAILURES), "Reading episodes", shard_by_shard=True),
    "renders": Stage("renders", (RENDERS,), "Rendering", shard_by_shard=True),
    "merged": Stage("merged", (MERGED,), "Merging"),
    "annotated": Stage("annotated", (DATASET,), "Annotating"),
    "summary": Stage("summary", (SUMMARY, REPORT), "Summarizing"),
    "trials": Stage("trials", (TRIALS,), "Evaluating", shard_by_shard=True),
    "evaluation": Stage("evaluation", (EVALUATION,), "Measuring"),
    "comparison": Stage("evaluation", (COMPARISON,), "Comparing"),
}
STUDY_STAGES = {
    "policy": Stage("policy", (POLICY,), "Training"),
    "policy_test": Stage("policy_test", (POLICY_TEST,), "Testing"),
    "study_comparison": Stage("study", (STUDY_COMPARISON,), "Comparing"),
    "study": Stage("study", STUDY_TABLES, "Tabulating"),
}
STAGES = EXPERIMENT_STAGES | STUDY_STAGES


@dataclass(frozen=True)
class Piece:
    """One shard of one problem: its episodes `start` to `stop`, the last excluded."""

    problem: str
    shard: str
    start: int
    stop: int
    weight: float = 1.0  # the work of each episode, roughly, in three-block towers at the default settings

    @property
    def episodes(self) -> range:
        return range(self.start, self.stop)

    def path(self, pattern: str, **wildcards: object) -> str:
        """Its file under one of the patterns above."""
        return pattern.format(problem=self.problem, shard=self.shard, **wildcards)


def job_pattern(stage: str) -> str:
    """How the stage's jobs are named, but for their fingerprint: `plans/{problem}/{shard}`."""
    wildcards = re.findall(r"\{\w+\}", STAGES[stage].outputs[0])
    return "/".join([stage, *wildcards])


def job_receipt(job_name: str) -> str:
    return f"{JOB_RECEIPTS}/{job_name}.json"


def stage_of_receipt(path: str) -> str:
    """A job's receipt is in a folder named after its stage, or else begins with that name."""
    name = path.rpartition(f"{JOB_RECEIPTS}/")[2]
    return re.split(r"[/.]", name)[0]


def job_log(job_name: str) -> str:
    return f"{LOGS}/{job_name}.log"


def product_receipt(first_output: str) -> str:
    return f"{RECEIPTS}/{first_output}.receipt"
