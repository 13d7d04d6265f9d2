import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from toyblocks.errors import InputError
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.generators.registry import GENERATORS
from toyblocks.tasks.language.sentences import problem_from_sentence
from toyblocks.tasks.language.wording import describe
from toyblocks.tasks.pddl.problems import parse_pddl, to_pddl
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.tasks.sources import TaskSettings, expand
from toyblocks.world import orientations
from toyblocks.world.blocks import GLYPHS, HALF_TURN_GLYPHS, QUARTER_TURN_GLYPHS
from toyblocks.world.facts import holds
from toyblocks.world.formulas import Fact, blocks_in, facts_in

TASKS = TypeAdapter(list[TaskSettings])
PHYSICS = PhysicsSettings()


def problems(*tasks, seed=0, folder=Path()):
    return expand(TASKS.validate_python(tasks), seed=seed, folder=folder, physics=PHYSICS)


def start(problem, number=0):
    return sample_scene(problem, PHYSICS, (number,))


def test_the_pools_divide_the_glyphs_and_each_has_every_symmetry():
    assert sorted(POOLS["train"] + POOLS["validation"]) == sorted(GLYPHS)
    for pool in POOLS.values():
        assert len({(glyph in HALF_TURN_GLYPHS, glyph in QUARTER_TURN_GLYPHS) for glyph in pool}) == 3


@pytest.mark.parametrize("split", POOLS)
@pytest.mark.parametrize("generator", ["stack", "flip", "rotate", "towers"])
def test_generated_problems_use_their_pool_and_can_be_written_down(generator, split):
    drawn = problems({"generator": generator, "problems": 60, "split": split})
    assert {block.glyph for one in drawn for block in one.blocks} == {"", *POOLS[split]}
    for one in drawn[:10]:
        written = parse_pddl(to_pddl(one), split=split)
        assert (written.blocks, written.init, written.goal, written.split) == (
            one.blocks,
            one.init,
            one.goal,
            one.split,
        )
        assert (
            problem_from_sentence(describe(one.goal, one.blocks), [block.name for block in one.blocks]).goal == one.goal
        )


def test_stack_moves_one_free_block_onto_another_or_off_it():
    drawn = problems({"generator": "stack", "problems": 20})
    assert [one.goal.name for one in drawn[:2]] == ["on", "on_table"]
    assert all(holds(Fact("clear", (name,)), start(one)) for one in drawn for name in blocks_in(one.goal))
    assert {one.goal.name for one in problems({"generator": "stack", "problems": 4, "direction": "off"})} == {
        "on_table"
    }


@pytest.mark.parametrize(
    ("direction", "before", "after"),
    [
        ("forward", (0, 0, 1), (-1, 0, 0)),
        ("backward", (0, 0, 1), (1, 0, 0)),
        ("left", (0, 0, 1), (0, -1, 0)),
        ("right", (0, 0, 1), (0, 1, 0)),
        ("cw", (1, 0, 0), (0, -1, 0)),
        ("ccw", (1, 0, 0), (0, 1, 0)),
    ],
)
def test_a_direction_gives_the_goal_that_this_one_turn_reaches(direction, before, after):
    generator = "rotate" if "cw" in direction else "flip"
    for one in problems({"generator": generator, "direction": direction, "problems": 8}):
        scene, (block, goal) = start(one), one.goal.args
        first = orientations.MATRICES[orientations.nearest(scene.poses[scene.slot(block), 3:])[0]]
        turn = orientations.MATRICES[orientations.NAMES.index(goal)] @ first.T
        assert tuple(turn @ before) == after and np.trace(turn) == 1


def test_a_goal_face_can_be_chosen_with_or_without_a_direction():
    (flip,) = problems({"generator": "flip", "face": 5})
    assert (flip.goal.name, flip.goal.args[1]) == ("face_up", "five")
    for one in problems({"generator": "flip", "face": "two", "direction": "left", "problems": 6}):
        assert orientations.FACE_UP[orientations.NAMES.index(one.goal.args[1])] == "two"
    (rotate,) = problems({"generator": "rotate", "face": "five"})
    ups = [Fact("face_up", (rotate.goal.args[0], face)) for face in ("five", "six")]
    assert not any(holds(up, start(rotate, number)) for up in ups for number in range(20))


def test_towers_are_three_high_and_readable_among_four_to_ten_blocks():
    drawn = problems({"generator": "towers", "problems": 80})
    assert {len(one.blocks) for one in drawn} == set(range(4, 11))
    for one in drawn:
        tower = blocks_in(one.goal)
        readable = {fact.args[0] for fact in facts_in(one.goal) if fact.name == "readable"}
        assert len(tower) == 3 and readable == {block.name for block in one.blocks if block.glyph} & set(tower)
    assert len({[block.name for block in one.blocks].index(blocks_in(one.goal)[0]) for one in drawn}) > 6


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"generator": "towers", "distractors": 14}, "17 blocks are more than the 16 that fit"),
        ({"generator": "towers", "kinds": "digit", "split": "validation"}, "more than the 3 of these kinds"),
        ({"generator": "stack", "goal": "a on b"}, "exactly one of"),
        ({"generator": "towers", "height": 11, "distractors": 0}, r"tasks\[0\]: .*out of reach"),
    ],
)
def test_options_that_cannot_work_are_refused(task, message):
    with pytest.raises((ValidationError, InputError), match=message):
        problems(task)


def test_problems_keep_their_names_and_content_as_the_experiment_grows():
    towers, sentence = {"generator": "towers", "problems": 3}, {"goal": "a on b"}
    few = problems(towers, sentence)
    others = [{"generator": "flip"}, {**towers, "height": 4}, {**towers, "split": "validation"}]
    many = problems(*others, sentence, {**towers, "problems": 5, "height": 3}, towers, sentence)
    assert set(few) < set(many)
    assert len({one.name for one in many}) == len(many) and all(re.fullmatch(r"[a-z0-9_]+", one.name) for one in many)
    assert len({one.goal for one in many}) == len(many) - 1  # the sentence is there twice
    assert [one.goal for one in problems(towers, seed=1)] != [one.goal for one in few[:3]]


def test_entries_survive_json():
    tasks = TASKS.validate_python(
        [*({"generator": name} for name in GENERATORS.built_in), {"pddl": "x"}, {"goal": "a on b"}]
    )
    assert TASKS.validate_json(TASKS.dump_json(tasks)) == tasks


def test_patterns_find_files_in_counting_order_and_pass_over_domains(tmp_path):
    (folder := tmp_path / "odd [name]" / "goals").mkdir(parents=True)
    for number in (10, 2):
        (folder / f"p{number}.pddl").write_text(f"(define (problem ../Same) (:objects a b{number}) (:goal (clear a)))")
    (folder / "domain.pddl").write_text("(define (domain blocks))")
    for pattern in ("goals/*.pddl", "goals", "**/*.pddl", "goals\\*.pddl"):
        found = problems({"pddl": pattern}, folder=folder.parent)
        assert [(one.name, one.blocks[1].name) for one in found] == [("same", "b2"), ("same_p10", "b10")]
    refusals = {"goals/domain.pddl": "domain", "goals/d*": "domain", "*.pddl": "no PDDL file", "goals/p3.pddl": "p2"}
    for pattern, message in refusals.items():
        with pytest.raises(InputError, match=message):
            problems({"pddl": pattern}, folder=folder.parent)


def test_another_process_draws_the_same_and_imports_nothing_heavy():
    script = """
import json, pathlib, sys
from toyblocks.tasks.sampling import scenes as sampling
from toyblocks.tasks import physics, sources
tasks = [sources.GENERATORS["towers"](), sources.SentenceTask(goal="a or b is clear")]
ranges = physics.PhysicsSettings()
found = sources.expand(tasks, seed=0, folder=pathlib.Path(), physics=ranges)
print(json.dumps([sampling.sample_scene(one, ranges, (0,)).to_json() for one in found]))
assert not {"warp", "mujoco", "scipy", "pandas", "torch"} & set(sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": "7"})
    here = problems({"generator": "towers"}, {"goal": "a or b is clear"})
    assert json.loads(output) == [start(one).to_json() for one in here]


def test_an_entry_s_own_wording_goes_with_its_problems():
    tasks = [{"goal": "a on b", "task": "Tidy up."}, {"generator": "stack", "task": "Stack them."}, {"goal": "b on a"}]
    drawn = problems(*tasks)
    assert [one.task for one in drawn] == ["Tidy up.", "Stack them.", ""]
    assert drawn[1].name == "stack_0000"


def test_problems_survive_json_and_those_of_format_1_keep_their_rules():
    task = {"generator": "sort", "region": [{"y": [-0.26, 0.2]}], "task": "Sort.", "start": "readable"}
    (made,) = expand(TASKS.validate_python([task]), seed=0, folder=Path(), physics=PHYSICS, fps=15, glyph_faces="two")
    stored = json.loads(json.dumps(made.to_json()))
    assert Problem.from_json(stored) == made
    keys = ("name", "blocks", "goal", "init", "split", "clutter", "ranges", "director")
    old = Problem.from_json({"format_version": 1, **{key: stored[key] for key in keys}})
    assert (old.rules, old.fps, old.glyph_start, old.glyph_faces, old.robot.name) == (1, 25, "any", "one", "panda")


@pytest.mark.parametrize("robot", ROBOTS.built_in)
def test_ranges_that_are_not_given_follow_from_the_robot_even_after_storing(robot):
    robot = load_robot(robot)
    stored = PhysicsSettings.model_validate_json(PhysicsSettings(table_height=0.01).model_dump_json())
    ranges = stored.for_robot(robot)
    assert (ranges.block_size, ranges.table_height) == (robot.workspace.block_size, (0.01, 0.01))
    entries = [*({"generator": name} for name in GENERATORS.built_in), {"generator": "spell", "layout": "tower"}]
    tasks = TASKS.validate_python([{**entry, "problems": 6} for entry in entries])
    assert {one.robot for one in expand(tasks, seed=0, folder=Path(), physics=PHYSICS, robot=robot)} == {robot}


@pytest.mark.parametrize(
    ("task", "physics", "message"),
    [
        ({"generator": "stack"}, {"block_size": [0.03, 0.05]}, "block_size 0.05 is too large for so101"),
        ({"generator": "stack"}, {"table_height": 0.1}, "table_height 0.1 is outside the limits for so101"),
        ({"generator": "flip"}, {"table_height": 0.065, "block_size": 0.04}, "no block .* is within reach"),
        ({"generator": "towers", "height": 8}, {}, "out of reach"),
        ({"generator": "stack", "region": {"x": [0.4, 0.5]}}, {}, "covers nothing of the workspace of so101"),
    ],
)
def test_what_is_past_a_small_robot_s_limits_is_refused(expanded, task, physics, message):
    with pytest.raises(InputError, match=message):
        expanded(task, physics=PhysicsSettings(**physics), robot=load_robot("so101"))
