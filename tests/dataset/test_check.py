import json
import os
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from toyblocks.cli import main
from toyblocks.dataset.checks.check import check
from toyblocks.world.formulas import Fact

DATA = "data/chunk-000/file-000.parquet"
ENTRIES = "meta/episodes/chunk-000/file-000.parquet"
FACTS = "meta/toyblocks/episodes.parquet"
TASKS = "meta/tasks.parquet"
PROBLEMS = "meta/toyblocks/problems.json"
PROVENANCE = "meta/toyblocks/provenance.json"
FRONT = "observation.images.front"
VIDEO, OTHER_VIDEO = (f"videos/{FRONT}/chunk-000/file-00{number}.mp4" for number in (0, 1))


def column(key, change, name=DATA):
    def damage(root):
        table = pq.read_table(root / name)
        values = pa.array(change(table[key].to_pylist()), table[key].type)
        pq.write_table(table.set_column(table.column_names.index(key), key, values), root / name)

    return damage


def shifted(key):
    return column(key, lambda values: values[:1] + values[:-1])


def cell(key, value, name=DATA, row=0):
    return column(key, lambda values: [*values[:row], value, *values[row + 1 :]], name)


def setting(name, *keys, to):
    def damage(root):
        inner = values = json.loads((root / name).read_text())
        for key in keys[:-1]:
            inner = inner[key]
        inner[keys[-1]] = to(inner.get(keys[-1])) if callable(to) else to
        (root / name).write_text(json.dumps(values))

    return damage


def scaled(key, statistic, factor):
    return setting("meta/stats.json", key, statistic, to=lambda old: (np.array(old) * factor).tolist())


def swap_videos(root):
    first, second = (root / VIDEO).read_bytes(), (root / OTHER_VIDEO).read_bytes()
    (root / VIDEO).write_bytes(second)
    (root / OTHER_VIDEO).write_bytes(first)


def flip_a_byte(root):
    content = bytearray((root / VIDEO).read_bytes())
    content[-3] ^= 1
    (root / VIDEO).write_bytes(content)


def written(name, content):
    return lambda root: (root / name).write_text(content)


def reverse_the_tasks(root):
    tasks = pd.read_parquet(root / TASKS)
    tasks.index = pd.Index([text[::-1] for text in tasks.index], name="task")
    tasks.to_parquet(root / TASKS)
    column("task", lambda texts: [text[::-1] for text in texts], FACTS)(root)
    column("tasks", lambda rows: [[text[::-1] for text in row] for row in rows], ENTRIES)(root)


def in_first_look(*keys, to):
    def change(looks):
        inner = look = json.loads(looks[0])
        for key in keys[:-1]:
            inner = inner[key]
        inner[keys[-1]] = to
        return [json.dumps(look), *looks[1:]]

    return column("look", change, FACTS)


#: Found in either format, by holding one part of a dataset against another.
DISAGREEMENTS = {
    "task texts reversed": (reverse_the_tasks, "its task text does not say its goal"),
    "no problems": (written(PROBLEMS, "[]"), "its problem is not in"),
    "problems emptied": (written(PROBLEMS, "{}"), "its problem is not in"),
    "another goal": (setting(PROBLEMS, 0, "goal", to=["clear", "red"]), "its goal is not that of its problem"),
    "provenance emptied": (written(PROVENANCE, "{}"), "provenance.json lacks"),
    "configuration emptied": (setting(PROVENANCE, "config", to={}), "provenance.json lacks config"),
    "looks emptied": (setting(PROVENANCE, "looks", to={}), "are not those of its passes"),
    "another action": (setting(PROVENANCE, "config", "dataset", "action", to="tool_pose"), "dataset.action in"),
    "another size": (setting(PROVENANCE, "config", "render", "size", to=[64, 64]), "render.size in"),
    "another pass": (cell("pass", "studio", FACTS), "episode 0: its pass and copy"),
    "look emptied": (cell("look", "{}", FACTS), "episode 0: look in"),
    "camera moved": (in_first_look("cameras", "front", "roll", to=20), "episode 0: camera front is not the one"),
    "another robot": (setting("meta/info.json", "robot_type", to="so101"), "not the robot_type"),
}

DAMAGE = {
    **DISAGREEMENTS,
    "another seed": (setting(PROVENANCE, "config", "seed", to=9), "provenance.json is not as it was written"),
    "another exposure": (
        in_first_look("sensor", "exposure", to=1),
        f"look in {FACTS} is not as recorded",
    ),
    "points of no camera": (setting("meta/toyblocks/format.json", "points_camera", to="side"), "camera.side.pose"),
    "videos swapped": (swap_videos, "does not hold this episode's pictures"),
    "a bit of video flipped": (flip_a_byte, "does not hold this episode's pictures"),
    "video a frame late": (cell(f"videos/{FRONT}/from_timestamp", 0.04, ENTRIES), "not at the episode's times"),
    "wrong picture size": (setting("meta/info.json", "features", FRONT, "shape", to=[64, 64, 3]), "not of the size"),
    "wrong mean": (scaled("action", "mean", 1.001), "mean of action"),
    "wrong quantile": (scaled("observation.state", "q90", 0.99), "q90 of observation.state"),
    "no quantile": (setting("meta/stats.json", "action", "q01", to=None), "lacks statistics of action"),
    "wrong pixel mean": (scaled(FRONT, "mean", 0.8), f"statistics of {FRONT}"),
    "wrong episode statistics": (cell("stats/action/max", [9.0] * 8, ENTRIES), "statistics of action"),
    "points shifted": (shifted("goal.position"), "goal.position does not follow"),
    "segment ends shifted": (shifted("plan.done"), "plan.done does not follow"),
    "steps shifted": (shifted("plan.step"), "plan.step does not follow"),
    "phases shifted": (shifted("plan.phase"), "plan.phase is not as recorded"),
    "actions shifted": (shifted("action"), "action is not command.joint_position"),
    "states shifted": (shifted("observation.state"), "observation.state is not as recorded"),
    "sub-tasks lost": (cell("language_persistent", []), "language_persistent does not follow"),
    "label emptied": (cell("goal.action", ""), "goal.action does not follow"),
    "NaN": (cell("robot.torque", [float("nan")] * 7, row=5), "episode 0: robot.torque holds NaN"),
    "null": (cell("plan.block", None), "plan.block has missing values"),
    "timestamp": (cell("timestamp", 0.5), "timestamp is wrong"),
    "task index": (cell("task_index", 99), "task_index does not lead"),
    "tasks not in the index": (
        lambda root: pd.read_parquet(root / TASKS).reset_index().to_parquet(root / TASKS),
        "task_index does not lead",
    ),
    "no action space": (setting("meta/toyblocks/format.json", "action", to=None), "does not fit the features"),
    "goal text": (cell("goal", "(on a b)", FACTS), "goal in meta/toyblocks/episodes.parquet disagrees"),
    "row range": (cell("dataset_from_index", 3, ENTRIES), "range of rows"),
    "total": (setting("meta/info.json", "total_frames", to=7), "total_frames"),
    "rate": (setting("meta/info.json", "fps", to=30), "fps"),
    "splits": (setting("meta/info.json", "splits", to={"train": "0:8"}), "not within split 'validation'"),
    "features of the wrong kind": (setting("meta/info.json", "features", "action", to=[]), "info.json"),
    "leaked poses": (
        setting("meta/info.json", "features", "observation.environment_state", to={"dtype": "float32", "shape": [7]}),
        "input or output of a policy",
    ),
    "a row lost": (lambda root: pq.write_table(pq.read_table(root / DATA)[1:], root / DATA), DATA),
    "a column lost": (
        lambda root: pq.write_table(pq.read_table(root / DATA).drop_columns("plan.skill"), root / DATA),
        "column plan.skill is missing",
    ),
    "a stray file": (lambda root: shutil.copy(root / DATA, root / "data/chunk-000/x.parquet"), "belongs to no episode"),
    "our metadata lost": (lambda root: shutil.rmtree(root / "meta/toyblocks"), "meta/toyblocks is missing"),
}


def test_sound_datasets_pass(dataset):
    assert check(dataset, replay=True) == []
    assert check(dataset.parent / "merged") == []


def test_rows_may_be_grouped_in_any_way(spare):
    pq.write_table(pq.read_table(spare / DATA), spare / DATA, row_group_size=77)
    assert check(spare) == []


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_found(spare, name):
    damage, expected = DAMAGE[name]
    damage(spare)
    assert expected in "\n".join(check(spare))


@pytest.mark.parametrize("name", DISAGREEMENTS)
def test_damage_is_found_in_format_1_which_has_fewer_checksums(format_1, tmp_path, name):
    spare = shutil.copytree(format_1, tmp_path / "spare")
    damage, expected = DISAGREEMENTS[name]
    damage(spare)
    assert expected in "\n".join(check(spare))


@pytest.mark.parametrize(
    "name",
    [
        *(DATA, VIDEO, ENTRIES, FACTS, TASKS, "meta/info.json", "meta/stats.json"),
        *(f"meta/toyblocks/{name}.json" for name in ("format", "provenance", "problems")),
    ],
)
def test_a_cut_or_missing_file_is_named(spare, name):
    os.truncate(spare / name, int(0.8 * (spare / name).stat().st_size))
    assert name in "\n".join(check(spare))
    (spare / name).unlink()
    assert f"{name} is missing" in "\n".join(check(spare))


def moved(rollout, name, rows, change):
    values = getattr(rollout.frames, name).copy()
    values[rows] += np.float32(change)
    return replace(rollout, frames=replace(rollout.frames, **{name: values}))


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda rollout: replace(rollout, goal=Fact("on", ("green", "red"))), "the goal does not hold at the end"),
        (lambda rollout: replace(rollout, goal=Fact("ori_of", ("a", "o1"))), "the goal"),
        (lambda rollout: moved(rollout, "block_poses", (-2, 2, 0), 0.003), "blocks still move at the end"),
        (lambda rollout: moved(rollout, "block_poses", (20, 2, 1), 0.2), "a block jumps"),
        (lambda rollout: moved(rollout, "arm", (20, 0), 0.3), ".*too fast"),
        (lambda rollout: moved(rollout, "arm", (0, 0), 0.01), "the first row is not the start scene"),
        (lambda rollout: moved(rollout, "action", (20, 0), 0.001), "its actions do not lead to its states"),
    ],
)
def test_a_false_demonstration_is_found_though_its_files_agree(shop, rollouts, tmp_path, spoil, expected):
    built = shop.build(tmp_path, shop.shards(tmp_path, [spoil(rollouts[0])], copies=0))
    assert re.search(f"episode 0: {expected}", "\n".join(check(built, replay=True)))


def test_the_command_exits_with_0_1_or_2(spare, capsys):
    def run(path):
        with pytest.raises(SystemExit) as stop:
            main(["check", str(path)])
        return stop.value.code, "".join(capsys.readouterr())

    assert run(spare)[0] == 0
    (spare / OTHER_VIDEO).unlink()
    status, said = run(spare)
    assert (status, said.count("file-001.mp4 is missing")) == (1, 1)
    assert run(spare / "nowhere")[0] == 2
    status, said = run(spare.rename(spare.with_name("dataset")).parent)
    assert (status, "Did you mean" in said) == (2, True)
    setting("meta/toyblocks/format.json", "format_version", to=99)(spare.with_name("dataset"))
    assert "newer ToyBlocks" in run(spare.with_name("dataset"))[1]
