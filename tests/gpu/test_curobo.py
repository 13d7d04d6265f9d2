"""The cuRobo adapter: against a stand-in, against cuRobo's signatures where it is installed, and for real on a GPU."""

import dataclasses
import inspect
import itertools
import sys
from dataclasses import replace
from importlib import import_module

import mujoco
import numpy as np
import pytest

from toyblocks import problem_from_sentence
from toyblocks.config.backends import Backends, BackendSettings, resolve, why_no_curobo
from toyblocks.errors import InputError
from toyblocks.keys import keyed_rng
from toyblocks.motion.bends import fit_bends
from toyblocks.motion.curobo import CuroboMotion
from toyblocks.motion.curobo_robot import robot_config, robot_urdf
from toyblocks.motion.queries import CARRIED, RELEASED, UNTOUCHED, Transit
from toyblocks.motion.timing import Leg, Momentum, time_legs
from toyblocks.poses import transform
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.generation.episodes import episode_job
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.clock import DEFAULT_FPS
from toyblocks.world.formulas import Fact
from toyblocks.world.regions import Region
from toyblocks.world.scene import Scene

from .curobo_stand_in import RAISE_ARM, CuroboStandIn

ARM = load_robot().arm
HOME = ARM.home
needs_curobo = pytest.mark.skipif(bool(why_no_curobo()), reason=why_no_curobo())


@pytest.fixture
def stand_in(monkeypatch):
    stand_in = CuroboStandIn()
    for name, module in stand_in.modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    return stand_in


def move(count, touch=UNTOUCHED):
    """A move in a scene of `count` blocks. Everything about it depends on the count."""
    edge, height = 0.03 + 0.001 * count, 0.002 * count
    poses = np.array([[0.5, 0.06 * slot - 0.4, height + edge / 2, 1, 0, 0, 0] for slot in range(count)])
    scene = Scene(blocks_from_names("abcdefghijklmnop"[:count]), np.full(count, edge), poses, height)
    grip = transform(np.eye(3), [0, 0, 0.001 * count])
    return Transit(scene, 0, HOME + 0.005 * count, HOME + np.eye(7)[0] * (0.3 + 0.02 * count), touch, grip)


def episodes(planner):
    """One episode each with two, three and four blocks."""
    names = ["red", "green", "a", "7"]
    problems = [Problem(f"p{n}", blocks_from_names(names[:n]), Fact("on", ("red", "green"))) for n in (2, 3, 4)]
    jobs = [episode_job(one, 0, 0, PhysicsSettings(), ExecutionSettings(scenes_per_episode=1)) for one in problems]
    return [rollout for (rollout,) in Engine(planner=planner).run(jobs)]


def within_limits(actions):
    speed, acceleration = (np.abs(np.diff(actions[:, :7], order, axis=0)) * DEFAULT_FPS**order for order in (1, 2))
    return (speed < ARM.speed).all() and (acceleration < ARM.acceleration).all()


def test_each_row_plans_in_its_own_world_whatever_the_batch_size(stand_in):
    moves = [move(count) for count in (1, 16, 3, 7, 2, 5)]
    paths = CuroboMotion(batch=4).transit(moves)
    worlds = [world for batch in stand_in.batches for world in batch.worlds]
    assert len(stand_in.batches) == 2
    assert stand_in.checked_poses == 4 * 1000  # a twentieth of what cuRobo's defaults would hold
    for query, path, world in zip(moves, paths, worlds, strict=False):
        assert np.allclose(path[[0, -1]], [query.start, query.goal], atol=1e-6)
        table, *blocks = world.values()
        assert table["pose"][2] + table["dims"][2] / 2 == pytest.approx(query.scene.table_height)
        assert np.array_equal([block["pose"] for block in blocks], query.scene.poses)
        assert np.array_equal([block["dims"] for block in blocks], np.tile(query.scene.sizes[:, None], 3))


def test_each_robot_gets_a_planner_of_its_own_and_bins_their_walls(stand_in):
    small = load_robot("so101")
    region = Region("red_bin", "bin", (0.2, 0.1), (0.1, 0.08), 0.4)
    scene = replace(move(1).scene, robot=small, arm=small.arm.home, fingers=small.home_fingers, regions=(region,))
    moves = [move(2), Transit(scene, 0, scene.arm, scene.arm - 0.2, UNTOUCHED, np.eye(4))]
    for query, path in zip(moves, CuroboMotion(batch=2).transit(moves), strict=True):
        assert np.allclose(path[[0, -1]], [query.start, query.goal], atol=1e-6)
    _, _, *walls = stand_in.batches[1].worlds[0].values()
    assert [region.depth(wall["pose"][:2]) for wall in walls] == pytest.approx([-0.002] * 4)
    assert [wall["pose"][2] - wall["dims"][2] / 2 for wall in walls] == pytest.approx([scene.table_height] * 4)


@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_curobos_urdf_and_spheres_describe_the_robot(name, tmp_path):
    robot = load_robot(name)
    spec = mujoco.MjSpec.from_string(robot_urdf(robot))
    spec.compiler.fusestatic = False
    spec.compiler.boundmass = spec.compiler.boundinertia = 0.1
    model = spec.compile()
    data = mujoco.MjData(model)
    kinematics = robot_config(robot, tmp_path / "robot.urdf")["robot_cfg"]["kinematics"]
    assert [model.joint(index).name for index in range(model.njnt)] == kinematics["cspace"]["joint_names"]
    for arm in (keyed_rng("urdf").uniform(*model.jnt_range.T), robot.arm.home):
        data.qpos = arm
        mujoco.mj_kinematics(model, data)
        tool = data.body(*kinematics["tool_frames"])
        assert np.allclose(transform(tool.xmat.reshape(3, 3), tool.xpos), robot.tool_transform(arm))

    # At home, the spheres that cuRobo holds against each other are apart, and there are such pairs.
    placed = {
        link: [
            (data.body(link).xpos + data.body(link).xmat.reshape(3, 3) @ one["center"], one["radius"]) for one in row
        ]
        for link, row in kinematics["collision_spheres"].items()
    }
    gaps = [
        np.linalg.norm(first[0] - second[0]) - first[1] - second[1]
        for link, other in itertools.combinations(placed, 2)
        if other not in kinematics["self_collision_ignore"][link]
        for first, second in itertools.product(placed[link], placed[other])
    ]
    assert min(gaps) > 0
    on_tool = kinematics["collision_spheres"]["tool"]
    for centre in robot.gripper.box_frames(robot.gripper.max_opening)[:, :3, 3]:
        assert any(np.linalg.norm(centre - sphere["center"]) < sphere["radius"] for sphere in on_tool)


def test_held_blocks_leave_the_world_and_fit_the_one_attached_sphere(stand_in):
    moves = [move(2, CARRIED), move(3, RELEASED), move(9, CARRIED), move(4)]
    planner = CuroboMotion(batch=2)
    paths = planner.transit(moves)
    assert np.allclose([path[-1] for path in paths], [query.goal for query in moves], atol=1e-6)
    full, empty = stand_in.batches
    assert empty.spheres is None
    assert ["block0" in world for world in empty.worlds + full.worlds] == [False, True, False, False]
    ((*centre, radius),) = full.spheres
    corners = np.array(list(itertools.product([-0.5, 0.5], repeat=3)))
    in_hand = [corners * one.scene.sizes[0] + one.grip[:3, 3] for one in moves[::2]]
    assert 0.8 * radius < np.linalg.norm(np.vstack(in_hand) - centre, axis=1).max() <= radius
    planner.transit([move(4)])
    assert stand_in.batches[-1].spheres is None


@pytest.mark.parametrize("trouble", ["reported", "not a number", "past a joint limit"])
def test_a_bad_row_leaves_the_others_intact(stand_in, trouble):
    moves = [move(count) for count in (2, 3, 4)]
    sound = CuroboMotion(batch=4).transit(moves)
    arc = {"reported": RAISE_ARM, "not a number": np.nan, "past a joint limit": -np.eye(7)[3]}[trouble]
    stand_in.fails = lambda world: len(world) == 4 and trouble == "reported"
    stand_in.arc = lambda world: arc if len(world) == 4 else RAISE_ARM
    first, second, third = CuroboMotion(batch=4).transit(moves)
    assert second is None
    assert np.array_equal(first, sound[0]) and np.array_equal(third, sound[2])


@pytest.mark.parametrize("seed", range(5))
def test_a_path_with_corners_is_followed_within_the_robots_limits(built, seed):
    rng = keyed_rng("corners", seed)
    corners = HOME + np.vstack([np.zeros(7), rng.uniform(-0.4, 0.4, (3, 7)).cumsum(axis=0)])
    path = np.vstack([np.linspace(*pair, rng.integers(5, 90)) for pair in itertools.pairwise(corners)])
    leg = Leg("approach", corners[-1:], 0.08, bends=fit_bends(path))
    actions = time_legs(built(a=(0.5, 0)), 0, Momentum(np.append(HOME, 0.08)), [leg], pace=1.0).actions
    assert within_limits(np.vstack([[np.append(HOME, 0.08)] * 2, actions, actions[-1:]]))
    assert np.allclose(actions[-1, :7], corners[-1], atol=1e-12)
    assert np.linalg.norm(corners[:, None] - actions[:, :7], axis=2).min(axis=1).max() < 0.1


def test_episodes_take_clear_paths_and_fall_back_row_by_row(stand_in):
    # In the scene of three blocks every row fails; in that of four, every path dives through the table.
    native = episodes(None)
    stand_in.fails = lambda world: "block2" in world and "block3" not in world
    stand_in.arc = lambda world: np.array([0, 1.1, 0, 0, 0, 0, 0]) if "block3" in world else RAISE_ARM
    planned = episodes(CuroboMotion(batch=4))
    assert not any(rollout.failure for rollout in planned)
    same = [np.array_equal(one.frames.action, other.frames.action) for one, other in zip(planned, native, strict=True)]
    assert same == [False, True, True]
    assert within_limits(planned[0].frames.action)
    assert [batch.spheres is not None for batch in stand_in.batches] == [False, True]  # all approaches, all carries


@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_each_robot_follows_the_planners_paths_into_a_bin(stand_in, name):
    stand_in.arc = lambda world: 0.05 * np.eye(7)[0]
    problem = replace(problem_from_sentence("put the red block in the blue bin"), robot=load_robot(name))
    physics = PhysicsSettings()
    rollouts = []
    for planner in (CuroboMotion(batch=1), None):
        job = episode_job(problem, 0, 0, physics, ExecutionSettings(scenes_per_episode=1))
        rollouts += Engine(planner=planner).run([job])[0]
    planned, native = rollouts
    assert (planned.failure, planned.retries) == ("", 0)
    assert not np.array_equal(planned.frames.action, native.frames.action)
    assert all("wall3" in batch.worlds[0] for batch in stand_in.batches)


def test_asking_for_curobo_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "curobo", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    settings = BackendSettings(motion="curobo")
    with pytest.raises(InputError, match=r"not installed.*NVlabs/curobo"):
        resolve(settings)
    (tmp_path / "curobo").mkdir()
    sys.path_importer_cache.pop(str(tmp_path))
    with pytest.raises(InputError, match=r"no batch planner.*placeholders"):
        resolve(settings)
    (tmp_path / "curobo/batch_motion_planner.py").touch()
    (tmp_path / "torch").mkdir()
    sys.path_importer_cache.pop(str(tmp_path))
    with pytest.raises(InputError, match="device: cuda"):
        resolve(settings)
    assert resolve(BackendSettings(motion="curobo", device="cuda")) == Backends("mujoco", "curobo", "cuda")


@needs_curobo
def test_our_calls_fit_the_real_signatures(monkeypatch):
    stand_in = CuroboStandIn()
    with monkeypatch.context() as patch:
        for name, module in stand_in.modules.items():
            patch.setitem(sys.modules, name, module)
        CuroboMotion(batch=2).transit([move(3), move(16, CARRIED)])
    planners, types = import_module("curobo.batch_motion_planner"), import_module("curobo.types")
    solver = import_module("curobo._src.solver.solver_trajopt")
    core = import_module("curobo._src.solver.solver_core")
    real = {"batch_motion_planner": planners, "Scene": import_module("curobo.scene").Scene}
    real |= vars(planners) | vars(types) | vars(core)
    for owner, name, arguments, keywords in stand_in.calls:
        function = inspect.getattr_static(real[owner], name)
        instance = [None] * inspect.isfunction(function)
        inspect.signature(getattr(real[owner], name)).bind(*instance, *arguments, **keywords)
    assert list(inspect.signature(planners.BatchMotionPlanner.plan_cspace).parameters)[1] == "goal_states"
    fields = {field.name for field in dataclasses.fields(solver.TrajOptSolverResult)}
    assert {"success", "interpolated_last_tstep", "interpolated_trajectory"} <= fields
    assert "trajopt_solver_config" in {field.name for field in dataclasses.fields(planners.MotionPlannerCfg)}
    assert "self.config.interpolation_buffer_size" in inspect.getsource(solver.TrajOptSolver)
    assert "self.core = " in inspect.getsource(solver.TrajOptSolver)
    assert "self.attachment_manager = " in inspect.getsource(core.SolverCore)

    # No planner can be built without a GPU, but worlds can: load them with what we gave the stand-in.
    cpu, calls = types.DeviceCfg(device="cpu"), {call[:2]: call[2:] for call in stand_in.calls}
    options, collision = calls["MotionPlannerCfg", "create"][1], sys.modules[core.SceneCollision.__module__]
    empty = [real["Scene"].create(world) for world in options["scene_model"]]
    worlds = core.create_scene_collision(
        collision.SceneCollisionCfg(device_cfg=cpu, scene_model=empty, cache=options["collision_cache"])
    )
    worlds.load_collision_model(real["Scene"].create(*calls["Scene", "create"][0]), env_idx=1)
    assert worlds.data.cuboids.count.tolist() == [0, 16]
    assert np.allclose(worlds.data.cuboids.dims[1, 1, :3], 0.046)


@needs_curobo
@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_real_curobo_loads_each_robot(name, tmp_path, monkeypatch):
    robot, cpu = load_robot(name), import_module("curobo.types").DeviceCfg(device="cpu")
    monkeypatch.setattr("curobo._src.robot.types.link_params.DeviceCfg", lambda: cpu)  # it would ask for a GPU
    (tmp_path / "robot.urdf").write_text(robot_urdf(robot))
    config = robot_config(robot, tmp_path / "robot.urdf")
    loaded = import_module("curobo._src.types.robot").RobotCfg.create(config, cpu, num_envs=2).kinematics
    kinematics = loaded.kinematics_config
    assert kinematics.joint_names == list(robot.arm.joint_names)
    assert np.allclose(kinematics.joint_limits.position, [robot.arm.plan_lower, robot.arm.plan_upper])
    spheres = config["robot_cfg"]["kinematics"]["collision_spheres"].values()
    assert kinematics.link_spheres.shape == (2, sum(map(len, spheres)) + 1, 4)  # and one for a held block
    assert len(loaded.self_collision_config.collision_pairs) > 0


@pytest.mark.gpu
@needs_curobo
def test_real_curobo_goes_around_what_is_in_its_own_row_only():
    clear = replace(move(2), start=HOME - 0.7 * np.eye(7)[0], goal=HOME + 0.7 * np.eye(7)[0])
    poses = np.array([[0.42, 0, 0.45, 1, 0, 0, 0], clear.scene.poses[1]])
    blocked = replace(clear, scene=replace(clear.scene, poses=poses, sizes=np.array([0.1, 0.04])))
    buried = replace(clear, scene=replace(clear.scene, table_height=0.55))
    straight, around, none = CuroboMotion(batch=4).transit([clear, blocked, buried])
    assert none is None
    assert np.abs(fit_bends(around)).max() > np.abs(fit_bends(straight)).max() + 0.05


@pytest.mark.gpu
@needs_curobo
def test_real_curobo_makes_verified_episodes():
    planned, native = episodes(CuroboMotion()), episodes(None)
    assert not any(rollout.failure for rollout in planned)
    assert all(within_limits(rollout.frames.action) for rollout in planned)
    assert not any(np.array_equal(a.frames.action, b.frames.action) for a, b in zip(planned, native, strict=True))
