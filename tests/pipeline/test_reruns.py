"""Which jobs an edit makes due. The results here are placeholders with real receipts; test_workflow.py runs jobs."""

import copy
import shutil
from collections import Counter

import numpy as np
import pytest
import yaml
from PIL import Image

from toyblocks.errors import InputError
from toyblocks.experiment.loading import load_experiment
from toyblocks.pipeline import graph, layout
from toyblocks.pipeline.code import PACKAGE, Source
from toyblocks.pipeline.reference import keys
from toyblocks.pipeline.schedule import schedule
from toyblocks.tasks.failures import FailedState, write_failures
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene

TASKS = {
    "towers": {"generator": "towers"},
    "flip": {"generator": "flip"},
    "pddl": {"pddl": "goal.pddl"},
    "goal": {"goal": "the red block is on the green block"},
    "play": {"generator": "play"},
    "search": {"generator": "search", "strategy": "strategy.py:look"},
    "failures": {"failures": "red.json"},
}
PASSES = [{"name": "one", "look": "look.yaml"}, {"name": "two", "look": "plain"}]
#: One problem for each task, two shards each, two passes.
BASE = {"tasks": list(TASKS.values()), "episodes": 3, "shard_size": 2, "render": {"passes": PASSES}}
PDDL = "(define (problem mine) (:domain blocks) (:objects a b) (:init) (:goal (on a b)))"

SHARDS = 2 * len(TASKS)
NOTHING = Counter()
ANNOTATION = Counter(annotated=1, summary=1, dataset=1)
MERGE = ANNOTATION + Counter(merged=1)
ONE_PASS = MERGE + Counter(renders=SHARDS)
RENDERS = MERGE + Counter(renders=2 * SHARDS)
ROLLOUTS = RENDERS + Counter(rollouts=SHARDS)
PLANS = ROLLOUTS + Counter(plans=SHARDS)


def shards(count):
    return MERGE + Counter(plans=count, rollouts=count, renders=2 * count)


ONE_PROBLEM = shards(2) + Counter(problems=1)

#: Key: a new value, the jobs that it makes due and, for a key of a task, the entry of TASKS that gets it.
EDITS = {
    "seed": (1, PLANS + Counter(problems=1)),
    "episodes": (4, shards(len(TASKS))),
    "shard_size": (1, shards(3 * len(TASKS))),
    "problems_per_job": (3, NOTHING),
    "hopeless_problems": ("skip", MERGE),
    "tasks.generator": ("stack", ONE_PROBLEM, "towers"),
    "tasks.problems": (2, ONE_PROBLEM, "towers"),
    "tasks.split": ("validation", ONE_PROBLEM, "towers"),
    "tasks.stacking": (0.5, ONE_PROBLEM, "pddl"),
    "tasks.crowding": (0.5, ONE_PROBLEM, "goal"),
    "tasks.distractors": (2, ONE_PROBLEM, "towers"),
    "tasks.kinds": (["letter"], ONE_PROBLEM, "towers"),
    "tasks.height": (4, ONE_PROBLEM, "towers"),
    "tasks.readable": (False, ONE_PROBLEM, "towers"),
    "tasks.direction": ("left", ONE_PROBLEM, "flip"),
    "tasks.face": ("two", ONE_PROBLEM, "flip"),
    "tasks.pddl": ("goal.pdd[l]", ANNOTATION, "pddl"),
    "tasks.goal": ("the green block is on the red block", ONE_PROBLEM, "goal"),
    "tasks.failures": ("blue.json", ONE_PROBLEM, "failures"),
    "tasks.blocks": (["red", "green", "a"], ONE_PROBLEM, "goal"),
    "tasks.goals": (7, ONE_PROBLEM, "play"),
    "tasks.mix.pick_place": (2, ONE_PROBLEM, "play"),
    "tasks.mix.flip": (2, ONE_PROBLEM, "play"),
    "tasks.mix.rotate": (2, ONE_PROBLEM, "play"),
    "tasks.copies": (2, ONE_PROBLEM, "search"),
    "tasks.strategy": ("find_letter", ONE_PROBLEM, "search"),
    "tasks.options": ({"patience": 2}, ONE_PROBLEM, "search"),
    "tasks.budget": (7, ONE_PROBLEM, "search"),
    "physics.block_size": (0.04, PLANS),
    "physics.table_height": (0.0, PLANS),
    "physics.friction": (0.5, PLANS),
    "physics.finger_friction": (0.8, PLANS),
    "physics.mixed_sizes": (True, PLANS),
    "execution.retry": ("live", ROLLOUTS),
    "execution.retries": (7, ROLLOUTS),
    "execution.replans": (7, ROLLOUTS),
    "execution.scenes_per_episode": (7, ROLLOUTS),
    "execution.interrupted_grasps": (0.5, ROLLOUTS),
    "backend.physics": ("mujoco", NOTHING),
    "backend.motion": ("native", NOTHING),
    "backend.device": ("cpu", NOTHING),
    "render.size": ([64, 48], RENDERS),
    "render.cameras": (["front"], RENDERS),
    "render.depth": (True, RENDERS),
    "render.masks": (True, RENDERS),
    "render.video.codec": ("av1", RENDERS),
    "render.video.crf": (31, RENDERS),
    "render.video.keyframe_interval": (7, RENDERS),
    "render.passes.name": ("three", ONE_PASS),
    "render.passes.copies": (2, ONE_PASS),
    "render.passes.swap_glyphs": (True, ONE_PASS),
    "render.passes.swap_colours": (True, ONE_PASS),
    "dataset.action": ("tool_pose", ANNOTATION),
    "dataset.language": (False, ANNOTATION),
    "dataset.license": ("mit", ANNOTATION),
    "dataset.validation": (0.5, MERGE),
    "dataset.data_file_mb": (7, MERGE),
    "dataset.video_file_mb": (7, MERGE),
    # With no policy these make nothing due; tests/evaluation/test_workflow.py has their reruns.
    "evaluation.policies": ({"still": "noop"}, Counter(trials=-(-3 * len(TASKS) // 2), evaluation=1, comparison=1)),
    "evaluation.suites": (["knock"], NOTHING),
    "evaluation.oracle": ("high", NOTHING),
    **{f"evaluation.{key}": (7, NOTHING) for key in ("episodes", "seed", "time_limit", "horizon", "videos")},
    **{f"evaluation.{key}": (7, NOTHING) for key in ("batch_size", "timeout")},
}
#: Every key of a look redoes its pass, and takes one of these values.
LOOK = "render.passes.look."
LOOK_VALUES = (0.07, 2, 33, 5000, "stone", "room", "wrist", "randomized", True, False)
SOURCE = Source()


class Built:
    """An experiment with finished results."""

    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results"
        (folder / "goal.pddl").write_text(PDDL)
        (folder / "strategy.py").write_text("def look(view):\n    yield\n")
        for name in ("red", "blue"):
            scene = Scene(blocks_from_names([name]), np.array([0.04]), np.array([[0.5, 0, 0.02, 1, 0, 0, 0]]))
            write_failures(
                folder / f"{name}.json", [FailedState(name, Fact("face_up", (name, "two")), scene).to_json()]
            )
        (folder / "look.yaml").write_text("table: {material: table.png}")
        Image.new("RGB", (64, 64), "red").save(folder / "table.png")
        self.finish(BASE)

    def jobs(self, values=BASE, source=SOURCE, forced=""):
        (self.folder / "experiment.yaml").write_text(yaml.safe_dump(values))
        loaded = load_experiment(self.folder / "experiment.yaml")
        steps = graph.steps(loaded, source)
        return schedule(steps, self.results, lambda step: step.stage == forced, loaded.backends)

    def finish(self, values):
        for product in (product for job in self.jobs(values) for product in job.makes):
            for output in product.outputs:
                (self.results / output).parent.mkdir(parents=True, exist_ok=True)
                (self.results / output).write_text("placeholder")
            product.vouch(self.results)

    def due(self, *arguments, **keywords):
        return Counter(job.stage for job in self.jobs(*arguments, **keywords) if job.due)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("reruns"))


@pytest.fixture
def built(tmp_path):
    return Built(tmp_path)


def edited(key, value, task="towers"):
    values = place = copy.deepcopy(BASE)
    *parents, name = key.split(".")
    for parent in parents:
        place = place.setdefault(parent, {})
        if isinstance(place, list):
            place = place[list(TASKS).index(task) if parent == "tasks" else 0]
    place[name] = value
    return values


@pytest.mark.parametrize("key", [key for key in keys() if not key.startswith(LOOK)])
def test_a_key_reruns_what_depends_on_it(shared, key):
    assert key in EDITS, f"Add a line for '{key}' to EDITS: a new value, and the jobs that it must rerun."
    value, expected, *task = EDITS[key]
    assert shared.due(edited(key, value, *task)) == expected


def test_no_edit_is_of_a_key_that_is_gone():
    assert set(EDITS) <= set(keys())


@pytest.mark.parametrize("key", [key.removeprefix(LOOK) for key in keys() if key.startswith(LOOK)])
def test_a_key_of_a_look_reruns_that_pass_alone(shared, key):
    outcomes = []
    for value in LOOK_VALUES:
        look = value
        for part in reversed(key.replace("cameras.", "cameras.front.").split(".")):
            look = {part: look}
        values = copy.deepcopy(BASE)
        values["render"]["passes"][1]["look"] = look
        try:
            outcomes.append([job for job in shared.jobs(values) if job.due])
        except InputError:
            continue
        if outcomes[-1]:
            break
    assert Counter(job.stage for job in outcomes[-1]) == ONE_PASS
    assert all(job.output.startswith("renders/two/") for job in outcomes[-1] if job.stage == "renders")


def test_files_count_by_their_meaning(built):
    (built.folder / "goal.pddl").write_text(f"; a comment\n{PDDL.upper()}")
    (built.folder / "look.yaml").write_text("# a comment\ntable:\n  material: table.png\n")
    (built.folder / "table.png").touch()
    assert built.due() == NOTHING
    Image.new("RGB", (64, 64), "blue").save(built.folder / "table.png")
    assert built.due() == ONE_PASS
    built.finish(BASE)
    (built.folder / "look.yaml").write_text("table: {material: table.png, gloss: 1}")
    assert built.due() == ONE_PASS
    built.finish(BASE)
    (built.folder / "goal.pddl").write_text(PDDL.replace("on a b", "on b a"))
    assert built.due() == ONE_PROBLEM
    built.finish(BASE)
    (built.folder / "strategy.py").write_text("def look(view):\n    return\n")
    assert built.due() == ONE_PROBLEM


def test_a_project_can_move(built, tmp_path_factory):
    built.folder = shutil.copytree(built.folder, tmp_path_factory.mktemp("elsewhere") / "copy")
    built.results = built.folder / "results"
    assert built.due() == NOTHING


def test_removing_or_reordering_only_merges_again(shared):
    assert shared.due(BASE | {"tasks": BASE["tasks"][:0:-1]}) == MERGE + Counter(problems=1)
    assert shared.due(BASE | {"render": {"passes": PASSES[1:]}}) == MERGE
    assert shared.due(BASE | {"episodes": 2}) == MERGE


def test_another_back_end_is_never_mixed_in(shared):
    assert shared.due(BASE | {"backend": {"physics": "warp"}}) == PLANS
    jobs = shared.jobs(BASE | {"backend": {"device": "cuda"}})
    assert {job.stage for job in jobs if job.gpu} == {"plans", "rollouts", "renders"}
    assert not any(job.gpu for job in shared.jobs())


@pytest.mark.parametrize(
    ("file", "addition", "expected"),
    [
        ("skills/flip.py", "# A comment.\n", NOTHING),
        ("cli/run.py", "CHANGED = 1\n", NOTHING),
        ("skills/flip.py", "CHANGED = 1\n", PLANS),
        ("skills/new_skill.py", "CHANGED = 1\n", PLANS),
        ("planning/domain.pddl", "(changed)\n", PLANS),
        ("render/stage.py", "CHANGED = 1\n", RENDERS),
        ("render/materials/wood.py", "CHANGED = 1\n", RENDERS),
        ("dataset/merge.py", "CHANGED = 1\n", MERGE),
        ("dataset/annotate.py", "CHANGED = 1\n", ANNOTATION),
    ],
)
def test_a_library_change_reruns_the_stages_that_import_it(shared, tmp_path, file, addition, expected):
    package = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    with (package / file).open("a") as source:
        source.write(addition)
    assert shared.due(source=Source(package)) == expected


def test_a_stage_depends_on_the_versions_of_its_libraries():
    assert {"mujoco", "warp", "pyperplan", "example_robot_data"} <= SOURCE.dependencies("rollouts").keys()
    assert {"av", "warp", "viser"} <= SOURCE.dependencies("renders").keys()
    assert "av" not in SOURCE.dependencies("rollouts")


def test_a_damaged_shard_is_made_again_with_all_that_follows(built):
    (built.results / "rollouts/mine/0001.failed.npz").write_text("cut")
    assert built.due() == MERGE + Counter(rollouts=1, renders=2)


def test_deleted_intermediates_are_not_missed_until_needed(built):
    shutil.rmtree(built.results / "renders")
    jobs = {job.output: job for job in built.jobs()}
    assert not jobs[layout.DATASET].due
    assert not any(jobs[name].due for job in jobs.values() if not job.due for name in job.inputs)
    jobs = {job.output: job for job in built.jobs(BASE | {"hopeless_problems": "skip"})}
    assert sum(jobs[name].due for name in jobs[layout.MERGED].inputs) == 2 * SHARDS


def test_forcing_a_stage_redoes_all_that_follows(shared):
    assert shared.due(forced="rollouts") == ROLLOUTS


def test_a_batch_holds_the_due_shards_of_neighbouring_problems(built):
    (built.results / "rollouts/towers_0000/0000.npz").unlink()
    (built.results / "rollouts/mine/0000.npz").unlink()
    jobs = {job.output: job for job in built.jobs(BASE | {"problems_per_job": 3})}
    batch = jobs["rollouts/towers_0000/0000.npz"]
    assert [(piece.problem, piece.episodes) for piece in batch.pieces] == [
        ("towers_0000", range(2)),
        ("mine", range(2)),
    ]
    assert jobs["renders/one/0/mine/0000"].inputs == (batch.output,)
    assert not jobs["rollouts/flip_0000/0000.npz"].due
