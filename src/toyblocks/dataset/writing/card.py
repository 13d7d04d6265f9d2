"""The dataset card, which the Hugging Face Hub shows."""

import re
from pathlib import Path
from typing import Any

import jinja2
import yaml

from toyblocks.dataset import layout
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.provenance import code_version

_MARKDOWN_SYMBOL = re.compile(r"([\\`*_\[\]<>|#&~$])")


def markdown_text(text: str) -> str:
    """One line that Markdown shows as it is."""
    one_line = " ".join(text.split())
    return _MARKDOWN_SYMBOL.sub(r"\\\1", one_line)


def card_header(name: str, robot: str, licence: str) -> str:
    """The YAML from which the Hub takes a dataset's title, tags and data files."""
    header: dict[str, Any] = {"pretty_name": name}
    if licence:
        header["license"] = licence
    header["task_categories"] = ["robotics"]
    header["tags"] = ["LeRobot", "toyblocks", robot, "simulation"]
    header["configs"] = [{"config_name": "default", "data_files": "data/*/*.parquet"}]
    return yaml.safe_dump(header, sort_keys=False)


def write_card(dataset: Dataset, name: str, settings: DatasetSettings) -> None:
    """Add README.md to a dataset that is otherwise complete."""
    templates = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    templates.filters["markdown"] = markdown_text
    template = templates.from_string(Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8"))
    header = card_header(name, dataset.robot.name, settings.license)
    card = template.render(header=header, name=name, dataset=dataset, settings=settings, code=code_version())
    (dataset.root / layout.CARD).write_text(card, encoding="utf-8")
