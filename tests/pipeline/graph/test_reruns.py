"""Which jobs an edit makes due. The results here are placeholders with real receipts; test_workflow.py runs jobs."""

import copy
import shutil
import sys
import tomllib
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import yaml
from packaging.requirements import Requirement
from PIL import Image

from toyblocks import plugins
from toyblocks.errors import InputError
from toyblocks.experiment.loading import load_experiment
from toyblocks.pipeline import layout
from toyblocks.pipeline.graph.batches import Capacity
from toyblocks.pipeline.graph.code import LIBRARIES, PACKAGE, OwnCode
from toyblocks.pipeline.graph.experiments import experiment_steps
from toyblocks.pipeline.graph.schedule import schedule
from toyblocks.pipeline.jobs.job import Report
from toyblocks.pipeline.jobs.runner import write_job_receipt
from toyblocks.pipeline.reference import keys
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
    "spell": {"generator": "spell"},
    "sort": {"generator": "sort"},
    "arrange": {"generator": "arrange"},
    "failures": {"failures": "red.json"},
}
PASSES = [{"name": "one", "look": "look.yaml"}, {"name": "two", "look": "plain"}]
#: One problem for each task, two shards each, two passes.
BASE = {"tasks": list(TASKS.values()), "episodes": 3, "shard_size": 2, "render": {"passes": PASSES}}
PDDL = "(define (problem mine) (:domain blocks) (:objects a b) (:init) (:goal (on a b)))"
PLUGIN = """
from toyblocks.tasks.generators.stack import Stack

anything = object()

class Mine(Stack):
    generator: str = "mine"

def look(view):
    yield
"""

SHARDS = 2 * len(TASKS)
NOTHING = Counter()
ANNOTATION = Counter(annotated=1, summary=1)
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
    "plugins": (["reruns_plugin:anything"], PLANS),
    "robot": ("toyblocks.robots.arms.panda:ROBOT", PLANS + Counter(problems=1)),
    "fps": (10, PLANS + Counter(problems=1)),
    "episodes": (4, shards(len(TASKS))),
    "shard_size": (1, shards(3 * len(TASKS))),
    "problems_per_job": (3, NOTHING),
    "hopeless_problems": ("skip", MERGE),
    "tasks.generator": ("stack", ONE_PROBLEM, "towers"),
    "tasks.problems": (2, ONE_PROBLEM, "towers"),
    "tasks.split": ("validation", ONE_PROBLEM, "towers"),
    "tasks.stacking": (0.5, ONE_PROBLEM, "pddl"),
    "tasks.crowding": (0.5, ONE_PROBLEM, "goal"),
    "tasks.start": ("readable", ONE_PROBLEM, "pddl"),
    "tasks.region.x": ([0.35, 0.6], ONE_PROBLEM, "goal"),
    "tasks.region.y": ([-0.25, 0.1], ONE_PROBLEM, "goal"),
    "tasks.task": ("Stack them.", MERGE + Counter(problems=1), "goal"),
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
    "tasks.words": (["cat"], ONE_PROBLEM, "spell"),
    "tasks.length": (3, ONE_PROBLEM, "spell"),
    "tasks.layout": ("tower", ONE_PROBLEM, "spell"),
    "tasks.into": ("zone", ONE_PROBLEM, "sort"),
    "tasks.colours": (1, ONE_PROBLEM, "sort"),
    "tasks.per_colour": (1, ONE_PROBLEM, "sort"),
    "tasks.directions": (["left_of"], ONE_PROBLEM, "arrange"),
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
    "execution.wander": (0.5, ROLLOUTS),
    "backend.physics": ("mujoco", NOTHING),
    "backend.motion": ("native", NOTHING),
    "backend.device": ("cpu", NOTHING),
    "backend.plan_device": ("cuda", PLANS),
    "backend.render_device": ("cuda", RENDERS),
    "backend.deterministic": (True, NOTHING),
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
    "dataset.paraphrases": (True, MERGE),
    "dataset.data_file_mb": (7, MERGE),
    "dataset.video_file_mb": (7, MERGE),
    # With no policy these make nothing due; test_evaluation.py has their reruns.
    "evaluation.policies": ({"still": "noop"}, Counter(trials=-(-3 * len(TASKS) // 2), evaluation=1, comparison=1)),
    "evaluation.suites": (["knock"], NOTHING),
    "evaluation.oracle": ("high", NOTHING),
    "evaluation.high": ("expert", NOTHING),
    "evaluation.layout": ("droid", NOTHING),
    **{f"evaluation.{key}": (7, NOTHING) for key in ("episodes", "seed", "time_limit", "horizon", "videos")},
    **{f"evaluation.{key}": (7, NOTHING) for key in ("batch_size", "timeout")},
}
#: These have tests of their own, here and in test_stored_tasks.py.
TESTED_APART = ("glyph_faces", "tasks.dataset", "tasks.simulate")
#: Every key of a look redoes its pass, and takes one of these values.
LOOK = "render.passes.look."
LOOK_VALUES = (0.07, 2, 33, 5000, "stone", "room", "wrist", "randomized", True, False, [])
#: The keys of a calibration go together: each with its value in one calibration, and in another.
CALIBRATION = {
    "pose": ([1.2, 0, 0.6, 0.32, -0.63, -0.63, 0.32], [1.21, 0, 0.6, 0.32, -0.63, -0.63, 0.32]),
    "intrinsics": ([200, 200, 112, 112], [210, 200, 112, 112]),
    "resolution": ([224, 224], [230, 230]),
    "distortion": ([0, 0, 0, 0, 0], [0.01, 0, 0, 0, 0]),
}
SIDE_CAMERA = {"extends": "plain", "cameras": {"side": {key: both[0] for key, both in CALIBRATION.items()}}}
ONE_TASK = {"tasks": [TASKS["goal"]], "render": {"passes": [PASSES[0], {"name": "two", "look": SIDE_CAMERA}]}}
CODE = OwnCode()


class Built:
    """An experiment with finished results."""

    def __init__(self, folder, values=BASE):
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
        self.finish(values)

    def schedule(self, values=BASE, code=CODE, forced="", asked=""):
        (self.folder / "experiment.yaml").write_text(yaml.safe_dump(values))
        steps = experiment_steps(load_experiment(self.folder / "experiment.yaml"), code)
        return schedule(
            steps,
            self.results,
            Capacity(),
            lambda step: step.stage == forced,
            lambda step: asked in step.product.outputs,
        )

    def jobs(self, *arguments, **keywords):
        return list(self.schedule(*arguments, **keywords).jobs.values())

    def finish(self, values):
        scratch = self.folder / "scratch"
        for job in [job for job in self.jobs(values) if job.due]:
            for product in job.makes:
                for output in product.outputs:
                    (scratch / output).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / output).write_text("placeholder")
                product.publish(self.results, scratch, job.name)
            write_job_receipt(self.results, job, Report())

    def due(self, *arguments, **keywords):
        """How many products of each stage are due."""
        return Counter(job.stage for job in self.jobs(*arguments, **keywords) if job.due for _ in job.makes)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("reruns"))


@pytest.fixture(scope="module")
def one_task(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("one_task"), ONE_TASK)


@pytest.fixture
def built(shared, tmp_path):
    """A copy in another folder: so each test with it also shows that a project can move."""
    moved = copy.copy(shared)
    moved.folder = shutil.copytree(shared.folder, tmp_path / "moved")
    moved.results = moved.folder / "results"
    return moved


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A copy of our source, to edit."""
    folder = tmp_path_factory.mktemp("library") / PACKAGE.name
    return shutil.copytree(PACKAGE, folder, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    """A plug-in's package, with a generator, a strategy and a module that neither imports."""
    folder = tmp_path / "site" / "reruns_plugin"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text(PLUGIN)
    (folder / "tables.py").write_text("import reruns_helper\n")
    (folder.parent / "reruns_helper.py").write_text("LIMIT = 1\n")
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.setattr(plugins, "_activated", {})
    yield folder
    sys.modules.pop("reruns_plugin", None)


def edited(key, value, task="towers"):
    values = place = copy.deepcopy(BASE)
    *parents, name = key.split(".")
    for parent in parents:
        place = place.setdefault(parent, {})
        if isinstance(place, list):
            place = place[list(TASKS).index(task) if parent == "tasks" else 0]
    place[name] = value
    return values


@pytest.mark.parametrize("key", [key for key in keys() if not key.startswith(LOOK) and key not in TESTED_APART])
def test_a_key_reruns_what_depends_on_it(shared, key):
    assert key in EDITS, f"Add a line for '{key}' to EDITS: a new value, and the jobs that it must rerun."
    value, expected, *task = EDITS[key]
    assert shared.due(edited(key, value, *task)) == expected


def test_glyph_faces_rerun_everything(one_task):
    assert one_task.due(ONE_TASK | {"glyph_faces": "all"}) == shards(1) + Counter(problems=1)


def test_no_edit_is_of_a_key_that_is_gone():
    assert set(EDITS) <= set(keys())


@pytest.mark.parametrize("key", [key.removeprefix(LOOK) for key in keys() if key.startswith(LOOK)])
def test_a_key_of_a_look_reruns_that_pass_alone(one_task, key):
    *parents, name = key.split(".")
    if parents[:1] == ["cameras"]:
        parents.insert(1, "side" if name in CALIBRATION or "vary" in parents else "front")
    due = []
    for value in CALIBRATION[name][1:] if name in CALIBRATION else LOOK_VALUES:
        values = copy.deepcopy(ONE_TASK)
        place = values["render"]["passes"][1]["look"]
        for parent in parents:
            place = place.setdefault(parent, {})
        place[name] = value
        with suppress(InputError):
            due = [job for job in one_task.jobs(values) if job.due]
        if due:
            break
    assert Counter(job.stage for job in due) == MERGE + Counter(renders=1)
    assert all(job.name.startswith("renders/two/") for job in due if job.stage == "renders")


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


def test_a_project_can_move(built):
    assert built.due() == NOTHING


def with_task(task):
    return ONE_TASK | {"tasks": [*ONE_TASK["tasks"], task]}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (with_task({"generator": "reruns_plugin:Mine"}), shards(1)),
        (with_task({"generator": "search", "strategy": "reruns_plugin:look"}), shards(1)),
        (with_task({"generator": "search", "strategy": "importing.py:look"}), shards(1)),
        (ONE_TASK | {"plugins": ["reruns_plugin:anything"]}, shards(1)),
    ],
)
def test_editing_a_plugin_or_what_it_imports_reruns_what_it_made(tmp_path, package, values, expected):
    built = Built(tmp_path, ONE_TASK)
    (built.folder / "importing.py").write_text("import reruns_plugin.tables\ndef look(view):\n    yield\n")
    built.finish(values)
    (package / "tables.py").write_text("import reruns_helper  # a comment\n")
    assert built.due(values) == NOTHING
    for file in (package / "tables.py", package.parent / "reruns_helper.py", package / "words.txt"):
        before = file.read_text() if file.exists() else None
        file.write_text("LIMIT = 2\n")
        assert built.due(values) == expected, file.name
        file.unlink() if before is None else file.write_text(before)


def test_removing_or_reordering_only_merges_again(shared):
    assert shared.due(BASE | {"tasks": BASE["tasks"][:0:-1]}) == MERGE + Counter(problems=1)
    assert shared.due(BASE | {"render": {"passes": PASSES[1:]}}) == MERGE
    assert shared.due(BASE | {"episodes": 2}) == MERGE


def test_only_mujoco_warps_rollouts_are_made_deterministic(shared):
    jobs = shared.jobs(BASE | {"backend": {"physics": "warp", "deterministic": True}})
    assert {job.stage for job in jobs if job.settings.get("backend", {}).get("deterministic")} == {"rollouts"}


def test_another_back_end_is_never_mixed_in(shared):
    assert shared.due(BASE | {"backend": {"physics": "warp"}}) == PLANS
    jobs = shared.jobs(BASE | {"backend": {"device": "cuda"}})
    assert {job.stage for job in jobs if job.gpu} == {"plans", "rollouts", "renders"}
    assert not any(job.gpu for job in shared.jobs())


@pytest.mark.parametrize(
    ("backend", "on_gpu"),
    [({"render_device": "cuda"}, {"renders"}), ({"device": "cuda", "plan_device": "cpu"}, {"rollouts", "renders"})],
)
def test_each_stage_has_its_own_device(shared, backend, on_gpu):
    jobs = [job for job in shared.jobs(BASE | {"backend": backend}) if job.stage in ("plans", "rollouts", "renders")]
    for job in jobs:
        device = job.settings.get("backend", job.settings)["device"]
        assert (job.gpu, device) == ((True, "cuda") if job.stage in on_gpu else (False, "cpu"))


@pytest.mark.parametrize(
    ("file", "addition", "expected"),
    [
        ("skills/flip.py", "# A comment.\n", NOTHING),
        ("cli/run.py", "CHANGED = 1\n", NOTHING),
        ("skills/flip.py", "CHANGED = 1\n", PLANS),
        ("skills/new_skill.py", "CHANGED = 1\n", PLANS),
        ("world/facts/new_fact.py", "CHANGED = 1\n", PLANS + Counter(problems=1)),
        ("render/look/randomized.yaml", "# Data counts by its bytes.\n", RENDERS),
        ("pipeline/jobs/runner.py", "CHANGED = 1\n", NOTHING),
        ("render/stage.py", "CHANGED = 1\n", RENDERS),
        ("render/assets/materials/wood.py", "CHANGED = 1\n", RENDERS),
        ("dataset/writing/merge.py", "CHANGED = 1\n", MERGE),
        ("dataset/writing/annotate.py", "CHANGED = 1\n", ANNOTATION),
    ],
)
def test_a_library_change_reruns_the_stages_that_import_it(shared, library, file, addition, expected):
    path = library / file
    assert path.exists() or "new_" in file
    before = path.read_text() if path.exists() else None
    path.write_text((before or "") + addition)
    try:
        assert shared.due(code=OwnCode(library)) == expected
    finally:
        path.unlink() if before is None else path.write_text(before)


def test_a_stage_depends_on_the_versions_of_its_libraries():
    assert {"mujoco", "warp-lang", "pyperplan", "example-robot-data"} <= CODE.dependencies("rollouts").keys()
    assert {"av", "warp-lang", "viser", "trimesh", "pycollada", "scipy"} <= CODE.dependencies("renders").keys()
    assert {"av", "pyarrow", "pandas"} <= CODE.dependencies("merged").keys()
    assert "av" not in CODE.dependencies("rollouts")


def test_every_dependency_is_known_to_shape_the_data_or_not_to(checkout):
    # What the readers of users' files give is hashed by its value. The others store, run or show things.
    readers = {"charset-normalizer", "lark", "pydantic", "pyyaml", "ruamel.yaml"}
    plumbing = {"filelock", "gymnasium", "msgpack", "platformdirs", "rich", "typer", "websockets"}
    wanted = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {Requirement(line).name for line in wanted if not line.startswith("snakemake")}
    assert names - readers - plumbing - {"openexr"} <= {name for group in LIBRARIES.values() for name in group}


def test_a_damaged_shard_is_made_again_with_all_that_follows(built):
    (built.results / "rollouts/mine/0001.failed.npz").write_text("cut")
    assert built.due() == MERGE + Counter(rollouts=1, renders=2)


def test_deleted_intermediates_are_not_missed_until_needed(built):
    shutil.rmtree(built.results / "renders")
    finished = [job for job in built.jobs() if not job.due]
    assert "annotated" in {job.stage for job in finished}
    assert not any(one.due for job in finished for one in job.prerequisites)
    merged = built.schedule(BASE | {"hopeless_problems": "skip"}).makers[layout.MERGED]
    assert sum(one.due for one in merged.prerequisites) == len(PASSES)


def test_forcing_a_stage_redoes_all_that_follows(shared):
    assert shared.due(forced="rollouts") == ROLLOUTS


def test_a_batch_holds_just_the_shards_that_are_due(built):
    (built.results / "rollouts/towers_0000/0000.npz").unlink()
    (built.results / "rollouts/mine/0000.npz").unlink()
    makers = built.schedule().makers
    batch = makers["rollouts/towers_0000/0000.npz"]
    assert [(piece.problem, piece.episodes) for piece in batch.pieces] == [
        ("towers_0000", range(2)),
        ("mine", range(2)),
    ]
    assert makers["rollouts/mine/0000.failed.npz"] is batch
    assert [one.receipt for one in makers["renders/one/0/mine/0000"].prerequisites] == [batch.receipt]
    assert not makers["rollouts/flip_0000/0000.npz"].due


def test_no_shard_is_made_only_because_it_would_share_a_job(built):
    def outputs_with(output, **keywords):
        return built.schedule(**keywords).makers[output].outputs

    shutil.rmtree(built.results / "plans")
    (built.results / "rollouts/mine/0000.npz").write_text("cut")
    assert outputs_with("plans/mine/0000.json") == ["plans/mine/0000.json"]
    target = "renders/one/0/mine/0001"
    assert outputs_with(target, forced="plans", asked=target) == [target]
    assert outputs_with("plans/mine/0001.json", forced="plans", asked=target) == ["plans/mine/0001.json"]
    assert len(outputs_with("plans/mine/0001.json", forced="plans", asked=layout.DATASET)) == SHARDS


def test_a_job_is_due_just_when_its_receipt_is_missing(built):
    for values, forced in [(BASE, "plans"), (BASE | {"seed": 1}, ""), (BASE | {"episodes": 4}, "")]:
        jobs = built.jobs(values, forced=forced)
        assert all(job.due != (built.results / job.receipt).exists() for job in jobs)
        assert any(job.due for job in jobs)
