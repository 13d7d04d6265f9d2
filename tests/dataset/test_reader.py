"""What the commands say to a LeRobot dataset that is not one of ours."""

import shutil

import pytest

from toyblocks.cli import main
from toyblocks.dataset import layout
from toyblocks.dataset.export.lerobot import ExportOptions, export_lerobot

COMMANDS = [
    "train {dataset} --out {out}",
    "eval --policy expert --dataset {dataset} --out {out}",
    "export lerobot {dataset} --out {out}",
    "reproduce {dataset} --out {out}",
    "check {dataset}",
]


@pytest.fixture(scope="module")
def exported(shop, rollouts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    dataset = shop.build(folder, shop.shards(folder / "shards", rollouts[:1], copies=0))
    export_lerobot(dataset, folder / "export", ExportOptions())
    return folder / "export"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        (layout.EXPORT_RECORD, "is an export for other trainers"),
        (layout.EVALUATION_MARK, "is an export of an evaluation"),
        ("meta/other.json", "none of ToyBlocks"),
    ],
)
def test_it_is_bad_input(exported, tmp_path, capsys, command, mark, cause):
    dataset = shutil.copytree(exported, tmp_path / "given")
    (dataset / layout.EXPORT_RECORD).rename(dataset / mark)
    with pytest.raises(SystemExit) as stop:
        main([word.format(dataset=dataset, out=tmp_path / "out") for word in command.split()])
    said = " ".join("".join(capsys.readouterr()).split())
    assert stop.value.code == 2, said
    assert cause in said
    assert not (tmp_path / "out").exists()
