"""A dataset is enough by itself, or says what else it needs."""

import json
import shutil
import sys
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from toyblocks import plugins
from toyblocks.cli import main
from toyblocks.dataset.checks.check import check
from toyblocks.dataset.checks.comparison import first_difference
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.reading.stored import read_stored, stored_episodes
from toyblocks.dataset.reproduction import experiment_of
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.vecgen.storage import header_of, write_rollouts
from toyblocks.world.blocks import blocks_from_names

LIFT = """
from toyblocks.skills.pick import Pick

class Lift(Pick):
    name = "lift"
"""


@pytest.fixture
def run(capfd):
    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, "".join(capfd.readouterr())

    return command


def test_format_1_is_rebuilt_by_todays_code_and_that_dataset_again_to_the_bit(format_1, run, tmp_path):
    alone = shutil.copytree(format_1, tmp_path / "alone")
    (alone / "meta/toyblocks/provenance.json").write_text(
        (alone / "meta/toyblocks/provenance.json").read_text().replace('"seed": 3', '"seed": 4')
    )
    status, said = run("reproduce", alone, "--out", tmp_path / "first", "--cores", 1)
    assert status == 1
    assert "The first difference: episode 0 (" in said
    assert "toyblocks source_sha256 was" in said
    status, said = run("reproduce", tmp_path / "first/dataset", "--out", tmp_path / "second", "--cores", 1)
    assert (status, "is the same as" in said, "versions differ" in said) == (0, True, False)
    assert check(tmp_path / "second/dataset") == []


def test_the_first_difference_is_named(shop, rollouts, shards, tmp_path):
    def build(name, shards):
        return Dataset(shop.build(tmp_path / name, shards))

    original = build("original", shards[:1])
    assert first_difference(original, original) is None
    assert first_difference(original, build("more", shards)) == "the number of episodes was 4 and is 8"

    copies = shards[0].renders
    swapped = dict(zip(copies, reversed(copies.values()), strict=True))
    difference = first_difference(original, build("pictures", [replace(shards[0], renders=swapped)]))
    assert difference.startswith("episode 0 (red_on_green/0), frame 0: observation.images.front differs")

    action = rollouts[1].frames.action.copy()
    action[17:, 2] += 0.25
    write_rollouts(
        tmp_path / "moved.npz", [rollouts[0], replace(rollouts[1], frames=replace(rollouts[1].frames, action=action))]
    )
    difference = first_difference(original, build("moved", [ShardFiles(tmp_path / "moved.npz", copies)]))
    assert difference == "episode 2 (red_on_green/1), frame 17: command.joint_position differs by 0.25"


def test_a_users_hdri_is_named_until_it_is_found(dataset, run, tmp_path):
    status, said = run("reproduce", dataset, "--out", tmp_path / "out")
    assert (status, "sky.hdr" in said, "--files" in said) == (2, True, True)
    assert not (tmp_path / "out").exists()
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/sky.hdr").touch()
    (render_pass,) = experiment_of(Dataset(dataset), tmp_path)["render"]["passes"]
    assert render_pass["look"]["environment"]["source"] == str(tmp_path / "maps/sky.hdr")


def test_it_is_not_built_over_the_original(dataset, run):
    status, said = run("reproduce", dataset, "--out", dataset.parent)
    assert (status, "one inside the other" in said) == (2, True)


def test_code_in_a_dataset_is_run_only_when_trusted(format_1, tmp_path):
    alone = shutil.copytree(format_1, tmp_path / "alone")
    path = alone / "meta/toyblocks/problems.json"
    problems = json.loads(path.read_text())
    problems[-1]["director"] |= {"file": "mine.py", "source": "def find_letter(view): ..."}
    path.write_text(json.dumps(problems))
    with pytest.raises(InputError, match=r"mine\.py.*--trust-code"):
        experiment_of(Dataset(alone))
    assert experiment_of(Dataset(alone), trust_code=True)["seed"] == 3


def test_a_plugin_is_recorded_loaded_for_reading_and_named_when_missing(shop, rollouts, run, tmp_path, monkeypatch):
    (tmp_path / "lifting.py").write_text(LIFT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_activated", {})
    plugins.activate(["lifting:Lift"])
    first, *others = rollouts[0].attempts
    lifted = replace(rollouts[0], attempts=(replace(first, skill="lift"), *others))
    built = shop.build(tmp_path, shop.shards(tmp_path, [lifted], copies=0))
    (recorded,) = shop.meta(built, "toyblocks/provenance")["plugins"]
    assert (recorded["kind"], recorded["name"], recorded["reference"]) == ("skill", "lift", "lifting:Lift")
    assert "lifting:Lift" in (built / "README.md").read_text()

    plugins._activated.clear()
    assert run("check", built)[0] == 0
    (tmp_path / "lifting.py").unlink()
    del sys.modules["lifting"]
    for command in (["check", built], ["reproduce", built, "--out", tmp_path / "out"]):
        status, said = run(*command)
        assert (status, "the skill 'lift'" in said, "'lifting', which is not installed" in said) == (2, True, True)


def test_stored_rollouts_come_back_once_each_and_unswapped(shop, rollouts, tmp_path):
    source = rollouts[:2]
    write_rollouts(tmp_path / "shard.npz", source)
    pictured = blocks_from_names(["green", "pink", "q", "3"])
    renders = {("swapped", copy): shop.film(tmp_path / f"film{copy}", source, copy, pictured) for copy in (0, 1)}
    dataset = Dataset(shop.build(tmp_path, [ShardFiles(tmp_path / "shard.npz", renders)]))
    (problem,) = dataset.problems
    stored = stored_episodes(dataset)[problem.name]
    assert stored.episodes == 2
    assert list(map(header_of, read_stored(stored, problem, range(2)))) == list(map(header_of, source))

    path = dataset.root / "data/chunk-000/file-000.parquet"
    table = pq.read_table(path)
    key = "command.joint_position"
    backwards = pa.array(table[key].to_pylist()[::-1], table[key].type)
    pq.write_table(table.set_column(table.column_names.index(key), key, backwards), path)
    with pytest.raises(ToyBlocksError, match="is not as recorded"):
        read_stored(stored, problem, range(2))
