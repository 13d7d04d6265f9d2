"""MuJoCo Warp on Warp's CPU device and on a GPU. One file, so one worker compiles."""

import importlib
import json
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

import mujoco
import numpy as np
import pytest
import typer

from toyblocks import problem_from_sentence
from toyblocks.cli import _diagnosis as diagnosis
from toyblocks.config.backends import Backends, BackendSettings, resolve
from toyblocks.dataset.checks.check import check
from toyblocks.dataset.checks.grip import grip_forces
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.experiment.schema import Experiment
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.sim import mujoco_warp_layout as layout
from toyblocks.sim.model import scene_parameters
from toyblocks.sim.replay import replay
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.engine import GPU_ENVIRONMENTS, Engine
from toyblocks.vecgen.generation.episodes import attempt_all, episode_job, generate
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.storage import write_rollouts
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact
from toyblocks.world.regions import Region
from toyblocks.world.scene import Scene

WARP = Backends(physics="warp")
PROBLEMS = [
    Problem(f"of_{count}", blocks_from_names(["red", "green", *"abcdefg"][:count]), Fact("on", ("red", "green")))
    for count in (2, 5, 9)
]
ONE_SCENE = ExecutionSettings(scenes_per_episode=1)
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


def simulator(device, **options):
    from toyblocks.sim.mujoco_warp import WarpSimulator  # the other workers collect this file too

    return WarpSimulator(device, **options)


def sliding(count, edge=0.04, height=0.0, **options):
    """Blocks in two rows, sent sliding at 0.4 m/s."""
    poses = [[0.4 + 0.2 * (slot % 2), 0.06 * (slot // 2) - 0.2, height + edge / 2, 1, 0, 0, 0] for slot in range(count)]
    velocity = np.append(np.zeros(9), [0.4, 0, 0, 0, 0, 0] * count)
    blocks = blocks_from_names("abcdefghijklmnop"[:count])
    return Scene(blocks, np.full(count, edge), np.array(poses), height, velocity=velocity, **options)


def still(scene, frames):
    return np.tile(scene.last_action, (frames, 1)).astype(np.float32)


def run(simulator, scenes, lengths):
    for env, (scene, frames) in enumerate(zip(scenes, lengths, strict=True)):
        simulator.reset(env, scene)
        simulator.send(env, still(scene, frames))
    traces = {}
    while finished := simulator.advance():
        traces |= finished
    return [traces[env] for env in range(len(scenes))]


@pytest.fixture(scope="module")
def made_on_warp():
    return attempt_all(PROBLEMS, 1, execution=ONE_SCENE, backends=WARP)


@on_each_device
def test_each_world_has_its_own_blocks_table_friction_and_gravity(device):
    scenes = [
        sliding(1, 0.03, -0.05, friction=0.2),
        sliding(16, 0.05, 0.05, friction=0.6),
        sliding(5, 0.04, 0.02, friction=0.4, gravity=6.0),
    ]
    for scene, trace in zip(scenes, run(simulator(device), scenes, [21, 9, 14]), strict=True):
        assert not trace.unstable
        slid = trace.block_poses[-1, :, :3] - scene.poses[:, :3]
        assert np.allclose(slid, [0.4**2 / (2 * scene.friction * scene.gravity), 0, 0], atol=0.002)
        assert np.allclose(trace.qpos[-1], replay(scene, trace.actions).qpos[-1], atol=0.002)


@on_each_device
def test_other_robots_rates_and_bins_run_side_by_side_as_in_mujoco(device):
    scenes = []
    for name, fps in (("ur5e_robotiq", 15), ("so101", 30)):
        robot = load_robot(name)
        slide = sliding(1, 0.03, friction=0.1)
        velocity = np.append(np.zeros(robot.simulated_joint_count), slide.velocity[9:])
        regions = (Region("red_bin", "bin", (0.4, -0.2), (0.1, 0.1), 0.1),)
        scene = replace(slide, robot=robot, arm=robot.arm.home, fingers=robot.home_fingers, velocity=velocity)
        scenes.append(replace(scene, fps=fps, regions=regions))
    warp = simulator(device)
    for env, scene in enumerate(scenes):
        warp.reset(env, scene)
        warp.send(env, np.linspace(scene.last_action, np.append(scene.arm - 0.1, 0.02), 10))
    traces = warp.advance()
    for env, scene in enumerate(scenes):
        trace = traces[env]
        expected = replay(scene, trace.actions)
        assert not trace.unstable and trace.block_poses[-1, 0, 0] < 0.44  # the wall has stopped it
        assert np.allclose(trace.block_poses[..., :3], expected.block_poses[..., :3], atol=0.002)
        assert np.allclose(trace.arm, expected.arm, atol=1e-4)
        assert np.allclose(trace.opening, expected.opening, atol=1e-4)


@on_each_device
@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_each_robot_puts_a_block_in_a_bin_as_in_mujoco(device, name):
    problem = problem_from_sentence("put the red block in the blue bin")
    options = {"robot": name, "execution": ONE_SCENE}
    (ours,) = generate(problem, 1, backends=replace(WARP, device=device), **options)
    (theirs,) = generate(problem, 1, **options)
    assert (ours.retries, ours.replans) == (0, 0)
    assert 0 < np.abs(ours.frames.block_poses[-1, :, :3] - theirs.frames.block_poses[-1, :, :3]).max() < 0.002
    assert max(grip_forces(ours)) == pytest.approx(ours.scene.robot.gripper.force, rel=0.05)


def jobs():
    return [episode_job(problem, 0, 0, PhysicsSettings(), ONE_SCENE) for problem in PROBLEMS]


def test_running_ahead_changes_no_state(made_on_warp):
    for (ahead,), expected in zip(Engine(simulator("cpu", ahead=True)).run(jobs()), made_on_warp, strict=True):
        assert np.array_equal(ahead.frames.block_poses, expected.frames.block_poses)
        assert np.array_equal(ahead.frames.action, expected.frames.action)


def test_the_busy_worlds_are_started_before_the_caller_gets_the_finished_ones(monkeypatch):
    from toyblocks.sim.mujoco_warp_worlds import TICKS, Run

    events = []
    start, read = Run.__init__, Run.snapshots
    monkeypatch.setattr(Run, "__init__", lambda *arguments: events.append("start") or start(*arguments))
    monkeypatch.setattr(Run, "snapshots", lambda run: events.append("wait") or read(run))
    warp = simulator("cpu", ahead=True)
    scene = sliding(2)
    for env, frames in enumerate([3, 2 * TICKS]):
        warp.reset(env, scene)
        warp.send(env, still(scene, frames))
    assert list(warp.advance()) == [0]
    assert events[-1] == "start"
    assert warp.fill == (3 + 2 * TICKS) / (3 * TICKS)

    # An environment that is reset while its world runs does not get that world's states.
    warp.reset(1, sliding(1))
    warp.send(1, still(scene, 5))
    assert np.array_equal(warp.advance()[1].qpos, replay(sliding(1), still(scene, 5), WARP).qpos)


def test_a_gpus_batch_is_at_least_two_thirds_full():
    from toyblocks.sim.mujoco_warp import WORLDS

    assert all(smaller >= 2 / 3 * larger for smaller, larger in pairwise(WORLDS["cuda"]))
    assert WORLDS["cuda"][-1] == GPU_ENVIRONMENTS


@on_each_device
def test_the_deterministic_mode_repeats_a_run_and_its_episodes_succeed(device, made_on_warp):
    backends = resolve(BackendSettings(physics="warp", device=device, deterministic=True))
    first, second = (attempt_all(PROBLEMS[:2], 1, execution=ONE_SCENE, backends=backends) for _ in range(2))
    for one, again, plain in zip(first, second, made_on_warp, strict=False):
        assert (one.failure, one.retries) == ("", 0)
        assert np.array_equal(one.frames.block_poses, again.frames.block_poses)
        # Its contacts are in another order, so the last bits tell that the option was taken.
        assert 0 < np.abs(one.frames.block_poses[-1, :, :3] - plain.frames.block_poses[-1, :, :3]).max() < 0.001


def test_no_model_field_that_differs_between_scenes_is_shared():
    scene = sliding(16, 0.05, 0.03, friction=0.3, finger_friction=0.7, gravity=5.0)
    scene = replace(scene, regions=(Region("red_bin", "bin", (0.5, 0), (0.1, 0.2), 0.3),))
    padded = layout.padded_layout(scene)
    nominal, model = layout.padded_model(padded), layout.padded_model(padded).__copy__()
    for name, values in scene_parameters(scene, padded).items():
        attrgetter(name)(model)[:] = values
    mujoco.mj_setConst(model, mujoco.MjData(model))
    arrays = [name for name in dir(model) if isinstance(getattr(model, name), np.ndarray)]
    differing = {name for name in arrays if not np.allclose(getattr(model, name), getattr(nominal, name))}
    used = {*importlib.import_module("mujoco_warp").Model.__annotations__, *scene_parameters(scene)} - {"bvh_aabb"}
    assert (differing | {name for name in used if "." in name}) & used == set(layout.PARAMETERS)


@on_each_device
def test_episodes_succeed_as_in_mujoco(device):
    made = attempt_all(PROBLEMS, 1, execution=ONE_SCENE, backends=replace(WARP, device=device))
    for ours, theirs in zip(made, attempt_all(PROBLEMS, 1, execution=ONE_SCENE), strict=True):
        assert (ours.failure, ours.retries, ours.replans) == ("", 0, 0)
        assert 0 < np.abs(ours.frames.block_poses[-1, :, :3] - theirs.frames.block_poses[-1, :, :3]).max() < 0.001


def test_on_the_cpu_an_episode_repeats_alone_and_in_one_piece(made_on_warp):
    rollout = made_on_warp[1]
    trace = replay(rollout.scene, rollout.frames.action, WARP)
    assert np.array_equal(trace.block_poses[:-1], rollout.frames.block_poses[1:])
    assert np.array_equal(trace.torque[:-1], rollout.frames.torque[1:])


def test_a_failed_try_is_rewound_to_a_snapshot():
    warp, sent, spoiled = simulator("cpu"), [], []

    def never_let_go(step, path):
        if step.skill == "place" and not spoiled:
            spoiled.append(path.length)
            return replace(path, actions=path.actions * ([1] * 7 + [0]))
        return path

    send = warp.send
    warp.send = lambda env, actions: (sent.append(len(actions)), send(env, actions))
    job = episode_job(PROBLEMS[1], 0, 0, PhysicsSettings(), ONE_SCENE, fault=never_let_go)
    ((rollout,),) = Engine(warp).run([job])
    assert (rollout.failure, rollout.retries) == ("", 1)
    assert sum(sent) == len(rollout.frames) + spoiled[0]  # the pick was not stepped through again
    trace = replay(rollout.scene, rollout.frames.action, WARP)
    assert np.array_equal(trace.block_poses[:-1], rollout.frames.block_poses[1:])


@on_each_device
def test_a_nan_taints_its_own_world_until_that_is_reset(device):
    warp, sound = simulator(device), sliding(2)
    broken = replace(sound, velocity=np.where(np.arange(21) == 9, np.nan, 0))
    first, second, third = run(warp, [sound, broken, sound], [5, 5, 5])
    assert [first.unstable, second.unstable, third.unstable] == [False, True, False]
    for trace in run(warp, [sound] * 3, [5, 5, 5]):
        assert not trace.unstable and np.allclose(trace.qpos, first.qpos, atol=1e-5)


@on_each_device
def test_overflow_taints_every_world_that_it_touches_and_none_is_exported(device, monkeypatch):
    monkeypatch.setattr("toyblocks.sim.mujoco_warp.WORLDS", {device: (2,)})
    cramped = simulator(device, contacts=8)  # a block on the table makes four, and two worlds pool theirs
    assert [trace.unstable for trace in run(cramped, [sliding(1), sliding(2)], [3, 3])] == [False, False]
    assert [trace.unstable for trace in run(cramped, [sliding(1), sliding(4)], [3, 3])] == [True, True]
    crowded = [episode_job(PROBLEMS[2], episode, 0, PhysicsSettings(), ONE_SCENE) for episode in range(2)]
    for (rollout,) in Engine(cramped).run(crowded):
        assert (rollout.failure, len(rollout.frames)) == ("the simulation became unstable", 0)


def build(folder, rollouts, backends):
    folder.mkdir()
    write_rollouts(folder / "shard.npz", rollouts)
    merge([ShardFiles(folder / "shard.npz")], folder / "merged", DatasetSettings())
    experiment = Experiment(tasks=[{"generator": "stack"}], render={"passes": []})
    config = experiment.model_dump(mode="json") | {"backend": backends.to_json()}
    names = {rollout.problem for rollout in rollouts}
    provenance = Provenance("test", config, [problem for problem in PROBLEMS if problem.name in names])
    annotate(folder / "merged", folder / "dataset", DatasetSettings(), provenance)
    return folder / "dataset"


def test_a_dataset_is_replayed_by_the_back_end_that_made_it(made_on_warp, tmp_path):
    honest = build(tmp_path / "honest", made_on_warp[:1], WARP)
    assert check(honest, replay=True) == []
    assert "in MuJoCo Warp" in (honest / "README.md").read_text()
    (fault,) = check(build(tmp_path / "mislabelled", made_on_warp[:1], Backends()), replay=True)
    assert "do not lead to its states" in fault


def test_a_dataset_from_a_gpu_is_replayed_to_a_tolerance_and_says_so(made_on_warp, tmp_path):
    gpu, rollout = replace(WARP, device="cuda"), made_on_warp[0]
    sound = build(tmp_path / "sound", made_on_warp, gpu)
    assert check(sound, replay=True) == []
    assert "does not repeat bit for bit" in (sound / "README.md").read_text()
    open_handed = replace(rollout.frames, action=np.where(np.arange(8) == 7, np.float32(0.08), rollout.frames.action))
    (fault,) = check(build(tmp_path / "false", [replace(rollout, frames=open_handed)], gpu), replay=True)
    assert "even to 10 mm" in fault


def test_the_doctor_tries_it():
    assert "come to rest" in diagnosis._CHECKS["physics", "warp"]()


def test_the_benchmark_writes_each_back_ends_figures(tmp_path, monkeypatch):
    from toyblocks.bench import gpu

    simulated = gpu._simulated
    monkeypatch.setattr(gpu, "_simulated", lambda engine, _, scenes: simulated(engine, "stack", scenes))  # shorter
    with pytest.raises(typer.Exit) as stop:
        gpu.main(tmp_path / "gpu.json", scenes=1, gpu=False, tests=False)
    report = json.loads((tmp_path / "gpu.json").read_text())
    assert (stop.value.exit_code, report["gpu"]) == (0, None)
    assert [(run["physics"], run["yield"]) for run in report["runs"]] == [("mujoco", 1), ("warp", 1)]
    assert report["runs"][1]["batch_fill"] == 1  # of one world
    assert 0 < report["runs"][0]["filmed_real_time_factor"] < report["runs"][0]["real_time_factor"]


def test_the_default_back_ends_import_neither_mujoco_warp_nor_torch():
    code = "import json, sys, toyblocks.vecgen.generation.shards as s;"
    code += " s.Engine.using(s.AUTO); print(json.dumps([*sys.modules]))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1])
    assert "mujoco" in loaded and not {"mujoco_warp", "torch", "curobo"} & set(loaded)


def test_motion_is_planned_on_the_cpu_while_a_gpu_simulates(monkeypatch):
    devices = []
    monkeypatch.setattr("toyblocks.vecgen.engine.NativeMotion", lambda device: devices.append(device) or device)
    for physics in ("warp", "mujoco"):
        Engine.using(Backends(physics, device="cuda"))
    assert devices == ["cpu", "cuda"]
