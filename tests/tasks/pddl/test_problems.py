import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from toyblocks.errors import InputError
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.pddl.problems import parse_pddl, read_pddl, to_pddl
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Clutter, Problem
from toyblocks.world.blocks import Block

CLEAN = """\
; Türme (a comment with a bracket
(define (problem small-tower) (:domain toyblocks)
  (:objects block_k red 7 - block)
  (:init (on_table red) (on 7 red) (ori_of block_k o15))
  (:goal (and (on block_k red) (or (face_up 7 two) (not (clear 7))))))
"""

DIALECTS = {
    "upper case": CLEAN.upper(),
    "hyphens": CLEAN.replace("_", "-"),
    "untyped": CLEAN.replace(" - block", ""),
    "typed tightly, with commas": CLEAN.replace("block_k red 7 - block", "block_k, red, 7 -block"),
    "blocksworld": CLEAN.replace("(on_table red)", "(ontable red) (handempty) (arm-empty) (block red)"),
    "table as a place": CLEAN.replace("(on_table red)", "(on red table) (clear table)"),
    "untyped table": CLEAN.replace("- block", "desk r").replace("_table red)", "_table red desk) (handempty r)"),
    "subtypes": CLEAN.replace(
        "block_k red 7 - block", "block_k - block_letter red 7 - block workspace_table - table robot - gripper"
    ).replace("(on_table red)", "(on_table red workspace_table) (handempty robot) (gripper_at_init)"),
    "costs": CLEAN.replace(
        "(:init", "(:requirements :strips) (:metric minimize (total-cost)) (:init (= (total-cost) 0)"
    ),
    "nested and": CLEAN.replace("(on block_k red)", "(and (and (on block_k red) (handempty)))"),
    "and in init": CLEAN.replace("(on 7 red)", "(and (on 7 red))"),
    "allowed moves": CLEAN.replace("(on 7 red)", "(on 7 red) (pickup 7) (putdown 7) (unstack 7) (stack 7 red)"),
    "equality": CLEAN.replace("(on 7 red)", "(on 7 red) (= 7 7) (not (= 7 red))"),
    "the table as a block": CLEAN.replace("(on 7 red)", "(on 7 red) (block table) (block 7)"),
    "face by number": CLEAN.replace("two", "2"),
    "after its domain": "(define (domain d) (:predicates (on ?x ?y)))\n" + CLEAN,
    "pasted": CLEAN.replace(" - ", " \u2013 ").replace(" ", "\xa0").replace("(", "(\u200b").replace("\n", "\r"),
}


def test_a_problem_is_read():
    found = parse_pddl(CLEAN)
    assert found.name == "small_tower"
    assert found.blocks == (Block("block_k", glyph="K"), Block("red", colour="red"), Block("7", glyph="7"))
    assert list(map(str, found.init)) == ["(on_table red)", "(on 7 red)", "(ori_of block_k o15)"]
    assert str(found.goal) == "(and (on block_k red) (or (face_up 7 two) (not (clear 7))))"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_other_dialects_give_the_same_problem(dialect):
    assert parse_pddl(DIALECTS[dialect]) == parse_pddl(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_windows_give_the_same_problem(tmp_path, encoding):
    (tmp_path / "other name.pddl").write_text(CLEAN, encoding, newline="\r\n")
    assert read_pddl(tmp_path / "other name.pddl") == parse_pddl(CLEAN)


@pytest.mark.parametrize(
    ("quantified", "ground"),
    [
        ("(forall (?b - block) (on_table ?b))", "(and (on_table red) (on_table red_2) (on_table blue) (on_table k))"),
        ("(exists (?b) (and (colour ?b red) (on ?b k)))", "(or (on red k) (on red_2 k))"),
        ("(exists (?b) (and (glyph ?b k) (on blue ?b)))", "(on blue k)"),
        ("(exists (?b) (on k ?b))", "(or (on k red) (on k red_2) (on k blue))"),
        ("(forall (?b) (or (= ?b k) (colour ?b red) (left_of ?b k)))", "(left_of blue k)"),
        ("(exists (?r - zone) (in k ?r))", "(in k blue_mat)"),
        ("(exists (?r) (in k ?r))", "(or (in k red_bin) (in k blue_mat))"),
        (
            "(forall (?b - block ?r - region ?c) (imply (and (colour ?b ?c) (colour ?r ?c)) (in ?b ?r)))",
            "(and (in red red_bin) (in red_2 red_bin) (in blue blue_mat))",
        ),
        ("(on k red) (forall (?b) (not (holding ?b)))", "(on k red)"),
    ],
)
def test_goals_are_stored_ground(problem, quantified, ground):
    found = problem(quantified, blocks="red red_2 blue k - block red_bin - bin blue_mat - zone")
    assert str(found.goal) == ground
    assert parse_pddl(to_pddl(found)) == found


def test_a_block_may_start_in_the_gripper(problem):
    found = problem("(on a b)", "(holding r a) (handfull r) (not (handempty r))", "a b - block r - robot")
    assert list(map(str, found.init)) == ["(holding a)"]
    with pytest.raises(InputError, match=r"handempty .* can never be true"):
        problem("(on a b)", "(holding a) (handempty)")


def test_types_and_facts_give_looks_to_names_that_have_none(problem, caplog):
    found = problem("(on b1 b2)", "(colour b2 blue) (glyph b3 a)", "b1 - block_red b2 b4 b3 - block")
    assert [block.colour or block.glyph for block in found.blocks] == ["red", "blue", POOLS["train"][1], "A"]
    assert parse_pddl(to_pddl(found)) == found
    assert not caplog.text


@pytest.mark.parametrize("objects", ["block_teal1", "b1 - block_teal", "teal", "teal_cube - block"])
def test_an_unknown_colour_is_never_silently_a_letter(problem, caplog, objects):
    problem(f"(on red {objects.split()[0]})", blocks=f"red - block {objects}")
    assert "line 2: 'teal' is no colour here" in caplog.text


def test_range_comments_override_the_experiment(problem, caplog):
    found = problem("(on a b)", more=";block_size_range = [0.035, 0.045]\n ;; Friction-Range=.3\n;lamp_range = [1, 2]")
    expected = PhysicsSettings(block_size=[0.035, 0.045], friction=0.3, table_height=0.01)
    assert found.physics(PhysicsSettings(friction=1, table_height=0.01)) == expected
    assert "'lamp_range' is ignored" in caplog.text


@pytest.mark.parametrize("split", POOLS)
def test_names_without_a_look_get_free_glyphs_of_their_split(split):
    text = "(define (problem p) (:objects b1 b2 a b b12) (:goal (on b1 b2)))"
    glyphs = [block.glyph for block in parse_pddl(text, split=split).blocks]
    assert len(set(glyphs)) == 5 and glyphs[2:4] == ["A", "B"]
    assert {*glyphs[:2], glyphs[4]} <= set(POOLS[split])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("on_table", "on_tabel", "line 4: unknown fact 'on_tabel'. Did you mean 'on_table'"),
        ("(on 7 red)", "(on 7 rde)", "line 4: 'rde' is an unknown block.*Did you mean 'red'"),
        ("(on 7 red)", "(on 7)", r"line 4: 'on' is written \(on BLOCK BLOCK\)"),
        ("(on block_k red)", "(holding 7)", "line 5: .*gripper is empty"),
        ("(on 7 red)", "on 7 red", "line 4: expected a fact in brackets"),
        ("o15", "o25", "line 4: unknown orientation 'o25'"),
        ("two", "too", "line 5: unknown face 'too'. Did you mean 'two'"),
        ("o15))", "o15)", r"line 4: a '\)' is missing: '\(:init' is not closed before :goal on line 5"),
        ("o15))", "o15)))", r"line 5: .*'\)' too many"),
        ("7))))))", "7)))))", r"line 2: a '\)' is missing"),
        ("7))))))", "7)))))))", r"line 5: a '\)' too many"),
        (":goal", ":gaol", "line 5: unknown section ':gaol'. Did you mean ':goal'"),
        ("(:domain toyblocks)", "(:init)", "line 4: :init is given twice"),
        ("- block", "- blokc", "line 3: unknown type 'blokc'. Did you mean 'block'"),
        ("red 7 -", "red 7 Red -", "line 3: .*'red' is listed twice"),
        ("red 7 -", "red 7 ../x -", "line 3: '../x' cannot name a block"),
        ("(clear 7)", "(forall ?x (clear ?x))", "line 5: 'forall' is written"),
        ("(clear 7)", "(forall (?x) (clear ?y))", "line 5: .*the variable '.y'"),
        ("(clear 7)", "(exists (?x - blok) (clear ?x))", "line 5: no object has the type 'blok'. Did you mean 'block'"),
        ("(clear 7)", f"(forall ({' '.join(f'?x{n}' for n in range(20))}) (clear ?x1))", "more than the limit"),
        ("(clear 7)", "(colour 7 teal)", "line 5: 'teal' is no colour here"),
        ("(clear 7)", "(in 7 blue_bin)", "line 5: 'blue_bin' is an unknown region"),
        ("(on block_k red)", "(colour red green)", "line 5: .*can never be true"),
        ("- block", "- block left - bin", "line 3: .*must give one colour"),
        ("- block", "- block red_bin red_bin_2 - bin", "line 3: no picture tells"),
        ("(clear 7)", "(clear 7) (clear red)", "line 5: 'not' takes 1"),
        ("(clear 7)", "(not " * 5000, "line 5: .*deeper than the limit"),
        ("(clear 7)", "(clear 7)" * 9000, "line 5: more than the limit"),
        ("; T", "# T", "line 1: .*Comments start with ';'"),
        ("; T", ";block_size_range = [3, 5]\n;", "line 1: .*3 is outside the limits"),
        ("; T", ";friction_range = __import__('os')\n;", "line 1: .*expected numbers"),
        ("; T", ";fricton_range = [1, 2]\n;", "line 1: .*Did you mean 'friction_range'"),
        (CLEAN, "", "line 1: the file holds no"),
        (CLEAN, CLEAN * 2, "line 7: the file holds more than one"),
        (CLEAN, "(define (problem p) (:objects a) (:goal (and)))", "the goal is empty"),
        (CLEAN, "(define (domain blocks) (:predicates))", "this is a PDDL domain"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_fault_is_named_with_its_file_and_line(old, new, message):
    with pytest.raises(InputError, match=f"^x.pddl.*{message}"):
        parse_pddl(CLEAN.replace(old, new), "x.pddl")


@given(st.data())
def test_problems_survive_pddl_and_json(problem, formulas, data):
    goal, init = data.draw(formulas("abc")), data.draw(formulas("abc", size=2))
    try:
        first = problem(goal, init, more=";table_height_range = [-0.01, 1e-5]")
    except InputError:
        reject()
    assert parse_pddl(to_pddl(first)) == first
    stored = replace(first, split="validation", clutter=Clutter(0.5, 0.25))
    assert Problem.from_json(json.loads(json.dumps(stored.to_json()))) == stored


TOKENS = re.findall(r"[()]|[^\s()]+|\n", DIALECTS["subtypes"])
PIECES = sorted({*TOKENS, "", "()", "imply", "=", "table", "next_to", "readable", "\n;friction_range=", "\0", "\u0130"})


@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(0, len(TOKENS)), st.integers(0, 2), st.sampled_from(PIECES)), max_size=4))
def test_damaged_pddl_is_read_or_refused_by_line(edits):
    tokens = list(TOKENS)
    for at, length, piece in edits:
        tokens[at : at + length] = [piece]
    try:
        found = parse_pddl(" ".join(tokens), "x.pddl")
    except InputError as refusal:
        assert re.match(r"x.pddl, line \d+: ", str(refusal))
    else:
        assert parse_pddl(to_pddl(found)) == found
