"""What made a dataset, and the card that says so on the Hugging Face Hub."""

import hashlib
import json
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import yaml

from toyblocks.dataset import layout
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.tasks.problem import Problem

#: The libraries whose versions can change a trajectory or a picture.
_LIBRARIES = ("mujoco", "mujoco-warp", "warp-lang", "numpy", "scipy", "pyperplan", "av", "example-robot-data", "viser")
_PACKAGE = Path(__file__).parents[2]


@dataclass(frozen=True)
class Provenance:
    name: str  # of the experiment
    config: Mapping[str, Any]  # the resolved experiment as JSON values, less the keys that never change the data
    problems: Sequence[Problem]
    looks: Mapping[str, Any] = field(default_factory=dict)  # by pass, as JSON values


def _commit() -> str | None:
    """The commit of the checkout that is running, or the one that was installed from."""
    checkout = _PACKAGE.parents[1]
    if (checkout / ".git").exists() and _PACKAGE.parent.name == "src":
        try:
            return subprocess.check_output(
                ["git", "rev-parse", "HEAD"], cwd=checkout, stderr=subprocess.DEVNULL, text=True
            ).strip()
        except (OSError, subprocess.CalledProcessError):
            return None
    origin = json.loads(metadata.distribution("toyblocks").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")


@cache
def code_version() -> dict[str, Any]:
    """The release, the commit if it is known, and a digest of the source, which also tells of uncommitted edits."""
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*")):
        name = path.relative_to(_PACKAGE)
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
            digest.update(name.as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return {"version": metadata.version("toyblocks"), "commit": _commit(), "source_sha256": digest.hexdigest()}


def _markdown(text: str) -> str:
    """One line that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|#&~$])", r"\\\1", " ".join(text.split()))


def _card(dataset: Dataset, name: str, settings: DatasetSettings) -> str:
    front = {
        "pretty_name": name,
        **({"license": settings.license} if settings.license else {}),
        "task_categories": ["robotics"],
        "tags": ["LeRobot", "toyblocks", "panda", "simulation"],
        "configs": [{"config_name": "default", "data_files": "data/*/*.parquet"}],
    }
    templates = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    templates.filters["markdown"] = _markdown
    template = templates.from_string(Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8"))
    header = yaml.safe_dump(front, sort_keys=False)
    return template.render(header=header, name=name, dataset=dataset, settings=settings, code=code_version())


def write_provenance(root: Path, provenance: Provenance, settings: DatasetSettings) -> None:
    """Add the configuration, problems, looks, versions and card to a dataset that is otherwise complete."""
    record = {
        "name": provenance.name,
        "toyblocks": code_version(),
        "libraries": {library: metadata.version(library) for library in _LIBRARIES},
        "config": layout.without_folders(provenance.config),
        "looks": layout.without_folders(provenance.looks),
    }
    layout.write_json(root / layout.PROVENANCE, record)
    layout.write_json(root / layout.PROBLEMS, [problem.to_json() for problem in provenance.problems])
    (root / layout.CARD).write_text(_card(Dataset(root), provenance.name, settings), encoding="utf-8")
