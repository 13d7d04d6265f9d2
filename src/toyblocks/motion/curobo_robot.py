"""A robot as cuRobo wants it: a URDF of the arm, and a configuration with its collision spheres."""

import itertools
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from toyblocks.motion.collision import WRIST_LINKS
from toyblocks.robots import Robot

TOOL_LINK = "tool"  # it carries the whole gripper, wide open
HELD_LINK = "attached_object"  # at the tool's frame
LARGEST_JERK = 500.0  # rad/s^3, as in cuRobo's own robots; we pace the path ourselves
SPHERE_SPACING = 1.3  # radii between neighbours, about
SMALLEST_SPHERE = 0.008  # m of radius on the gripper


def _origin(frame: np.ndarray) -> dict[str, str]:
    """The attributes of a URDF's `origin`: the rotation is Rz(yaw) Ry(pitch) Rx(roll)."""
    rotation = frame[:3, :3]
    yaw = np.arctan2(rotation[1, 0], rotation[0, 0])
    # Taken with the yaw undone, the other two are right even at a pitch of a quarter turn, where the yaw is noise.
    x_row = np.cos(yaw) * rotation[0] + np.sin(yaw) * rotation[1]
    y_row = np.cos(yaw) * rotation[1] - np.sin(yaw) * rotation[0]
    pitch = np.arctan2(-rotation[2, 0], x_row[0])
    roll = np.arctan2(-y_row[2], y_row[1])
    return {"xyz": " ".join(map(str, frame[:3, 3])), "rpy": f"{roll} {pitch} {yaw}"}


def robot_urdf(robot: Robot) -> str:
    """The arm's kinematics, within the limits that plans keep to."""
    arm = robot.arm
    root = ElementTree.Element("robot", name=robot.name)
    links = [*(link.name for link in arm.links), TOOL_LINK]
    for name in links:
        ElementTree.SubElement(root, "link", name=name)
    names = [*arm.joint_names, f"{TOOL_LINK}_joint"]
    for index, frame in enumerate([*arm.joint_origins, robot.tool_to_last_link]):
        turns = index < arm.joint_count
        joint = ElementTree.SubElement(root, "joint", name=names[index], type="revolute" if turns else "fixed")
        ElementTree.SubElement(joint, "parent", link=links[index])
        ElementTree.SubElement(joint, "child", link=links[index + 1])
        ElementTree.SubElement(joint, "origin", _origin(frame))
        if turns:
            limits = {"lower": arm.plan_lower, "upper": arm.plan_upper, "velocity": arm.speed, "effort": arm.torque}
            ElementTree.SubElement(joint, "axis", xyz="0 0 1")
            ElementTree.SubElement(joint, "limit", {key: str(values[index]) for key, values in limits.items()})
    return ElementTree.tostring(root, encoding="unicode")


def _gripper_spheres(robot: Robot) -> np.ndarray:
    """(S, 4) in the tool's frame: a grid in each box. They miss its corners, which our own check then covers."""
    gripper = robot.gripper
    spheres = []
    for box, frame in zip(gripper.boxes, gripper.box_frames(gripper.max_opening), strict=True):
        radius = max(box.half.min(), box.half.max() / 4, SMALLEST_SPHERE)
        ends = (box.half - radius).clip(min=0)
        steps = np.round(ends / (SPHERE_SPACING * radius)).astype(int)  # to each side of the middle
        rows = [np.arange(-count, count + 1) * end / max(count, 1) for end, count in zip(ends, steps, strict=True)]
        spheres += [[*(frame @ [*centre, 1])[:3], radius] for centre in itertools.product(*rows)]
    return np.array(spheres)


def robot_config(robot: Robot, urdf: Path) -> dict[str, Any]:
    """What `MotionPlannerCfg.create` takes as its `robot`. `urdf` holds `robot_urdf`."""
    arm = robot.arm
    # The base is left out, as it may stand on the table.
    spheres = {link.name: arm.spheres[arm.spheres[:, 0] == index, 1:] for index, link in enumerate(arm.links) if index}
    spheres = {name: rows for name, rows in spheres.items() if len(rows)} | {TOOL_LINK: _gripper_spheres(robot)}
    names = [*spheres, HELD_LINK]
    # The far end of the arm is kept from the trunk. Whether it touches the rest is left to our own check.
    far_end = {*(link.name for link in arm.links[-WRIST_LINKS:]), TOOL_LINK, HELD_LINK}
    ignored = {name: names[index + 1 :] for index, name in enumerate(names)}
    trunk = arm.links[1].name
    if trunk in ignored:
        ignored[trunk] = [name for name in ignored[trunk] if name not in far_end]
    held = {
        "link_name": HELD_LINK,
        "parent_link_name": TOOL_LINK,
        "joint_name": "attach_joint",
        "joint_type": "FIXED",
        "fixed_transform": [0, 0, 0, 1, 0, 0, 0],
    }
    kinematics = {
        "urdf_path": str(urdf),
        "base_link": arm.links[0].name,
        "tool_frames": [TOOL_LINK],
        "collision_link_names": names,
        "collision_spheres": {
            name: [{"center": row[:3], "radius": row[3]} for row in rows.tolist()] for name, rows in spheres.items()
        },
        "extra_links": {HELD_LINK: held},
        "extra_collision_spheres": {HELD_LINK: 1},
        "self_collision_ignore": ignored,
        "self_collision_buffer": dict.fromkeys(names, 0.0),
        "cspace": {
            "joint_names": list(arm.joint_names),
            "default_joint_position": arm.home.tolist(),
            "cspace_distance_weight": [1.0] * arm.joint_count,
            "null_space_weight": [1.0] * arm.joint_count,
            "max_acceleration": arm.acceleration.tolist(),
            "max_jerk": LARGEST_JERK,
        },
    }
    return {"robot_cfg": {"kinematics": kinematics}}
