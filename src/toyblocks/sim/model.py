"""The MuJoCo model: a robot, a table, the walls of bins and N free cubes. Only contact moves the cubes.

qpos is the arm's joints, the gripper's, then 7 for each block. ctrl is the arm's targets, then the gripper's stroke.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import mujoco
import numpy as np

from toyblocks.motion.queries import scene_walls
from toyblocks.poses import quat_to_matrix
from toyblocks.robots import Robot
from toyblocks.sim.robot_bodies import ROBOT, WORLD, add_robot
from toyblocks.world.clock import Clock
from toyblocks.world.regions import BIN
from toyblocks.world.scene import Scene

BLOCK_DENSITY = 600.0  # kg/m^3: beech wood
NOMINAL_EDGE = 0.04  # m
WALLS_PER_BIN = 4
PARKING_DEPTH = 100.0  # m below the table, where walls lie until a scene places them
CONTACT_TIME = (0.01, 1.0)  # MuJoCo's solref: a time constant (s) and a damping ratio
# MuJoCo's solimp: the impedance's range and its width. At its default of 0.9 a tower of ten sways and buckles.
CONTACT_IMPEDANCE = (0.99, 0.999, 0.001)
FRICTION_HARDNESS = 10  # MuJoCo's impratio: how much harder friction is than contact, so that held blocks don't creep
SOLVER_TOLERANCE = 1e-6
OBJECTS_PER_MEGABYTE = 4  # blocks and bins, in the memory that MuJoCo has for contacts and constraints

#: The model's fields that differ between scenes. MuJoCo derives the rest in `mj_setConst`.
SCENE_FIELDS = (
    *("geom_size", "geom_rbound", "geom_aabb", "geom_pos", "geom_quat", "geom_friction"),
    *("body_mass", "body_inertia", "bvh_aabb"),
)


@dataclass(frozen=True)
class Layout:
    """What scenes must have in common to share a compiled model."""

    robot: Robot
    clock: Clock
    block_count: int
    bin_count: int = 0


def layout_of(scene: Scene) -> Layout:
    bin_count = sum(region.kind == BIN for region in scene.regions)
    return Layout(scene.robot, scene.clock, len(scene.blocks), bin_count)


def model_spec(layout: Layout) -> Any:
    """An `MjSpec` with blocks of nominal size, and walls out of the way. `scene_parameters` makes it one scene's."""
    spec = mujoco.MjSpec()
    spec.modelname = "toyblocks"
    spec.compiler.degree = False
    spec.memory = (1 + (layout.block_count + layout.bin_count) // OBJECTS_PER_MEGABYTE) * 2**20
    spec.option.timestep = layout.clock.timestep
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = FRICTION_HARDNESS
    spec.option.tolerance = SOLVER_TOLERANCE
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    for default in (spec.default.geom, spec.default.equality):
        default.solref = CONTACT_TIME
        default.solimp[:3] = CONTACT_IMPEDANCE
    spec.default.geom.type = mujoco.mjtGeom.mjGEOM_BOX
    spec.default.geom.contype = WORLD
    spec.default.geom.conaffinity = ROBOT | WORLD

    workspace = layout.robot.workspace
    half_thickness = workspace.table_thickness / 2
    spec.worldbody.add_geom(
        name="table",
        pos=[*(workspace.table_lower + workspace.table_upper) / 2, -half_thickness],
        size=[*(workspace.table_upper - workspace.table_lower) / 2, half_thickness],
    )
    for wall in range(WALLS_PER_BIN * layout.bin_count):
        # A bin's walls lie together, so that MuJoCo's tree of bounding boxes groups them.
        parked = [wall // WALLS_PER_BIN, 0.1 * (wall % WALLS_PER_BIN), -PARKING_DEPTH]
        # MuJoCo would never again look at the rotation of a geom that is compiled without one.
        spec.worldbody.add_geom(name=f"wall{wall}", pos=parked, quat=[0, 0, 0, 1], size=[NOMINAL_EDGE / 2] * 3)
    add_robot(spec, layout.robot)
    for slot in range(layout.block_count):
        body = spec.worldbody.add_body(name=f"block{slot}", pos=[0.5, 0, 0.1 * slot + 0.1])
        body.add_freejoint()
        body.add_geom(name=f"block{slot}", size=[NOMINAL_EDGE / 2] * 3, density=BLOCK_DENSITY)
    return spec


@cache
def nominal_model(layout: Layout) -> mujoco.MjModel:
    """The compiled `model_spec`. It is shared: copy it to change it."""
    return model_spec(layout).compile()


def scene_parameters(scene: Scene, layout: Layout | None = None) -> dict[str, np.ndarray]:
    """The SCENE_FIELDS and gravity, by name, for the scene's own model or for that of a roomier `layout`."""
    layout = layout or layout_of(scene)
    model = nominal_model(layout)
    values = {name: getattr(model, name).copy() for name in SCENE_FIELDS}
    values["opt.gravity"] = np.array([0, 0, -scene.gravity])

    slots = np.arange(len(scene.blocks))
    bodies = model.nbody - layout.block_count + slots
    geoms = model.body_geomadr[bodies]
    halves = scene.sizes[:, None] / 2
    masses = BLOCK_DENSITY * scene.sizes**3
    values["geom_size"][geoms] = halves
    values["geom_aabb"][geoms, 3:] = halves
    values["geom_rbound"][geoms] = np.sqrt(3) * halves[:, 0]
    values["geom_friction"][geoms, 0] = scene.friction
    values["bvh_aabb"][model.body_bvhadr[bodies], 3:] = halves
    values["body_mass"][bodies] = masses
    values["body_inertia"][bodies] = (masses * scene.sizes**2 / 6)[:, None]

    values["geom_friction"][model.geom_priority > 0, 0] = scene.finger_friction  # only the pads have priority
    values["geom_friction"][model.geom_bodyid == 0, 0] = scene.friction
    values["geom_pos"][model.geom("table").id, 2] += scene.table_height
    if layout.bin_count:
        _place_walls(scene, model, values)
        _refit_world(model, values, node=0)
    else:
        values["bvh_aabb"][model.body_bvhadr[0], 2] += scene.table_height
    return values


def _place_walls(scene: Scene, model: mujoco.MjModel, values: dict[str, np.ndarray]) -> None:
    poses, halves = scene_walls(scene)
    walls = model.geom("wall0").id + np.arange(len(poses))
    values["geom_pos"][walls] = poses[:, :3]
    values["geom_quat"][walls] = poses[:, 3:]
    values["geom_size"][walls] = halves
    values["geom_aabb"][walls, 3:] = halves
    values["geom_rbound"][walls] = np.linalg.norm(halves, axis=1)


def _refit_world(model: mujoco.MjModel, values: dict[str, np.ndarray], node: int) -> np.ndarray:
    """Fit the world's tree of bounding boxes to its geoms, from `node` down. Returns that node's corners (2, 3)."""
    row = model.body_bvhadr[0] + node
    geom = model.bvh_nodeid[row]
    if geom >= 0:
        reach = np.abs(quat_to_matrix(values["geom_quat"][geom])) @ values["geom_size"][geom]
        points = values["geom_pos"][geom] + np.array([-reach, reach])
    else:
        points = np.concatenate([_refit_world(model, values, child) for child in model.bvh_child[row]])
    lower = points.min(axis=0)
    upper = points.max(axis=0)
    values["bvh_aabb"][row] = np.append(upper + lower, upper - lower) / 2
    return np.array([lower, upper])
