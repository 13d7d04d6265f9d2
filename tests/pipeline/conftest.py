"""A scratch project, with its own config/ and results/, that the checkout's Snakefile builds."""

import hashlib
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

CHECKOUT = Path(__file__).parents[2]


@dataclass
class Project:
    root: Path
    name: str = "towers"

    @property
    def file(self):
        return self.root / "config" / "experiments" / f"{self.name}.yaml"

    @property
    def results(self):
        return self.root / "results" / self.name

    @property
    def target(self):
        return f"results/{self.name}/dataset"

    def write(self, **changes):
        """A tiny experiment: two problems of two episodes, one camera of 32x32."""
        render = {"size": [32, 32], "cameras": ["front"], "passes": [{"name": "one", "look": "plain"}]}
        tasks = [{"generator": "stack", "problems": 2}]
        self.file.parent.mkdir(parents=True, exist_ok=True)
        values = {"tasks": tasks, "episodes": 2, "render": render}
        self.file.write_text(yaml.safe_dump(values | changes))
        return self

    def command(self, *arguments):
        return [sys.executable, "-m", "snakemake", f"--snakefile={CHECKOUT / 'Snakefile'}", *arguments]

    def snakemake(self, *arguments, status=0):
        """Snakemake's output."""
        done = subprocess.run(
            self.command(*arguments), cwd=self.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def jobs(self, *arguments, targets=()):
        """Build the dataset or these targets, and count the jobs of each rule by Snakemake's own table."""
        output = self.snakemake(*(targets or [self.target]), *arguments)
        assert "Warning" not in output
        table = re.search(r"Job stats:\n(.*?)\ntotal", output, re.DOTALL)
        rows = re.findall(r"^(\w+) +(\d+)$", table[1], re.MULTILINE) if table else []
        return Counter({rule: int(count) for rule, count in rows if rule != "out_of_date"})

    def summary(self):
        return json.loads((self.results / "summary.json").read_text())

    @staticmethod
    def hashes(folder):
        files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".snakemake_timestamp")
        return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


@pytest.fixture(scope="session")
def checkout():
    return CHECKOUT


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project")).write()


@pytest.fixture
def project(new_project):
    return new_project()
