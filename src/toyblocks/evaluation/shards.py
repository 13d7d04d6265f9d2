"""An evaluation in the workflow: played in shards, each by a job of its own, and then gathered."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from toyblocks.evaluation.layout import RECORD_PATTERN, RECORDS, record_name
from toyblocks.evaluation.policies.loading import open_agent, with_its_oracle
from toyblocks.evaluation.results.folder import RunInfo, write_results
from toyblocks.evaluation.results.records import write_record
from toyblocks.evaluation.runner import run_cases
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.experiment.evaluation import RunSettings
from toyblocks.storage.publishing import OwnFiles

#: In a shard's folder. Only the job that has opened the policy knows which cameras it looks through.
CAMERAS = "cameras.json"


def play_shard(
    out: Path, policy: str, benchmark: Benchmark, settings: RunSettings, suite: str, indices: Iterable[int]
) -> None:
    """Write a record of each of these episodes into `out`, but for those that the suite would not change."""
    with closing(open_agent(policy, benchmark, settings)) as agent:
        out.mkdir(parents=True, exist_ok=True)
        (out / CAMERAS).write_text(json.dumps(agent.cameras))
        changed = [index for index in indices if not benchmark.unchanged(suite, index, agent.cameras)]
        cases = (benchmark.case(index, suite, settings.seed, settings.time_limit) for index in changed)
        for record in run_cases(cases, agent, settings.batch_size):
            write_record(out / record_name(record.result.episode), record)
            print(f"{record.result.episode}: {record.result.outcome}", flush=True)


def gather_shards(
    out: Path,
    shards: Mapping[str, Sequence[Path]],
    policy: str,
    benchmark: Benchmark,
    settings: RunSettings,
    title: str,
) -> dict[str, Any]:
    """Write into `out` what `toyblocks eval` does, from the folders that `play_shard` wrote, by suite."""
    first_shard = shards[settings.suites[0]][0]
    cameras = json.loads((first_shard / CAMERAS).read_bytes())
    run = RunInfo(policy, with_its_oracle(policy, settings), benchmark.select(settings, cameras), title=title)
    records = []
    for suite, folders in shards.items():
        for path in (path for folder in folders for path in sorted(folder.glob(RECORD_PATTERN))):
            (out / RECORDS / suite).mkdir(parents=True, exist_ok=True)
            records.append(shutil.copyfile(path, out / RECORDS / suite / path.name))
    return write_results(OwnFiles(out), records, benchmark, run)
