"""Measuring a gripper: finding its links, its pads and its tool frame in a model."""

import re
from dataclasses import dataclass, replace
from itertools import product

import mujoco
import numpy as np

from toyblocks.errors import InputError
from toyblocks.poses import invert, rotation_matrix, transform
from toyblocks.robots.definition import GripperDefinition
from toyblocks.robots.gripper import Box, Gripper, polynomial
from toyblocks.robots.links import Inertia, Link
from toyblocks.robots.measuring.mechanism import LIGHT, PAD_SIDES, Sweep, fit_polynomial, joint_polynomials
from toyblocks.robots.measuring.model import Model, tidy
from toyblocks.robots.measuring.shapes import enclosing_boxes, flattest_turn

STILL = 1e-9  # a joint that moves less is fixed
FULL_FORCE_SQUEEZE = 0.016  # m by which the servo's target lies inside a block when the grip has its full force
PALM_WIDTH = 0.01  # m to each side of a grip's middle, in which the hand counts as the palm
PART_BOXES = 3  # the most for the hand, and for a finger; a hand with a fixed jaw has those of both
LINKAGE_BOXES = 1  # for any other link

#: The simulator's other bodies have these names, so the gripper's links can't keep them.
TAKEN_NAME = re.compile(r"|hand|carriage|(link|block|moving_link)\d+")

_Z = np.array([0.0, 0.0, 1.0])


@dataclass(eq=False)
class _Part:
    """Bodies of the model that move as one."""

    bodies: list[int]
    parent: int  # its index among the parts
    joint: int  # of the model; -1 for the hand
    travel: float  # of that joint, from closed to open


def hand_body(model: Model, definition: GripperDefinition) -> int:
    """The body at which the gripper begins."""
    if definition.hand:
        return model.find("body", definition.hand, "gripper.hand")
    joints = [model.find("joint", name, "gripper.joints") for name in definition.joints]
    body = int(model.mj.body_parentid[model.mj.jnt_bodyid[min(joints)]])
    while body and not set(model.mj.jnt_bodyid[joints]) <= set(model.subtree(body)):
        body = int(model.mj.body_parentid[body])
    return body


def _nearest_axis(rotation: np.ndarray, direction: np.ndarray) -> np.ndarray:
    axes = np.concatenate([rotation.T, -rotation.T])
    return axes[(axes @ direction).argmax()]


class GripperSurvey:
    """The gripper in `model`, with `arm_pose` set on the other joints. `mount` (4, 4) is where it is fixed."""

    def __init__(
        self, model: Model, definition: GripperDefinition, arm_pose: dict[int, float], mount: np.ndarray
    ) -> None:
        self._model = model
        self._definition = definition
        self._arm_pose = arm_pose
        self._mount = mount
        self._ends = {model.find("joint", name, "gripper.joints"): ends for name, ends in definition.joints.items()}
        self._parts = self._find_parts()
        self._pads = [
            self._part_with(model.find("body", pad, "gripper.pads"), "gripper.pads") for pad in definition.pads
        ]
        if self._pads[0] == self._pads[1]:
            raise InputError("gripper.pads: these two links move as one. Check `pads`, and the values in `joints`.")
        axes = self._tool_axes()
        self._set(0.0)
        hand, *moving = self._parts
        origins = [model.data.xpos[hand.bodies[0]], *(model.data.xanchor[part.joint] for part in moving)]
        self._frames = [transform(axes, origin) for origin in origins]  # link to world, when closed
        for pad, side in zip(self._pads, PAD_SIDES, strict=True):
            self._square_to_its_face(pad, side)

    def _square_to_its_face(self, pad: int, side: int) -> None:
        """Turn the frame of a jaw that swings, so that boxes which are square to it lie flat on its inner face."""
        model = self._model
        part = self._parts[pad]
        frame = self._frames[pad]
        swings = part.parent == 0 and model.mj.jnt_type[part.joint] == mujoco.mjtJoint.mjJNT_HINGE
        if swings and self._name(pad) not in self._definition.boxes:
            axis = np.sign(part.travel) * model.data.xaxis[part.joint] @ frame[:3, :3]
            turn = flattest_turn(model.solid(part.bodies, frame), axis, side, abs(part.travel))
            self._frames[pad] = frame @ transform(rotation_matrix(-turn * axis), np.zeros(3))

    def _set(self, share: float) -> None:
        values = {joint: closed + share * (opened - closed) for joint, (closed, opened) in self._ends.items()}
        self._model.pose(self._arm_pose | values)

    def _find_parts(self) -> list[_Part]:
        mj = self._model.mj
        self._set(0.0)
        closed = self._model.data.qpos.copy()
        self._set(1.0)
        travels = (self._model.data.qpos - closed)[mj.jnt_qposadr]
        hand, *carried = self._model.subtree(hand_body(self._model, self._definition))
        for joint in self._ends:
            if mj.jnt_bodyid[joint] not in carried:
                raise InputError(
                    f"gripper.joints: '{mj.joint(joint).name}' is not on '{mj.body(hand).name}', the hand."
                )
        parts = [_Part([hand], -1, -1, 0.0)]
        for body in carried:
            parent = next(index for index, part in enumerate(parts) if mj.body_parentid[body] in part.bodies)
            moving = np.flatnonzero((mj.jnt_bodyid == body) & (np.abs(travels) > STILL))
            if len(moving) > 1:
                raise InputError(f"gripper.joints: the link '{mj.body(body).name}' has more than one moving joint.")
            if len(moving):
                parts.append(_Part([body], parent, int(moving[0]), float(travels[moving[0]])))
            else:
                parts[parent].bodies.append(body)
        return parts

    def _part_with(self, body: int, key: str) -> int:
        for index, part in enumerate(self._parts):
            if body in part.bodies:
                return index
        raise InputError(f"{key}: '{self._model.mj.body(body).name}' is not part of the gripper.")

    def _middle(self, pad: int) -> np.ndarray:
        """(3,) of the box around a pad's link, in the world."""
        corners = self._model.solid(self._parts[pad].bodies, np.eye(4)).reshape(-1, 3)
        if not len(corners):
            raise InputError(f"gripper.pads: '{self._name(pad)}' has no shape.")
        return (corners.min(axis=0) + corners.max(axis=0)) / 2

    def _tool_axes(self) -> np.ndarray:
        """(3, 3) in the world: the hand's own axes, in the order that has z along the fingers and y across them."""
        model = self._model
        self._set(1.0)
        apart = self._middle(self._pads[0]) - self._middle(self._pads[1])
        hand = model.body_frame(self._parts[0].bodies[0])
        self._set(0.0)
        between = (self._middle(self._pads[0]) + self._middle(self._pads[1])) / 2
        along = _nearest_axis(hand[:3, :3], between - self._mount[:3, 3])
        across = _nearest_axis(hand[:3, :3], apart - along * (apart @ along))
        if abs(across @ along) > 0.5:
            raise InputError(
                "gripper.joints: the pads don't part. Give each joint's value when closed, then when open."
            )
        return np.column_stack([np.cross(across, along), across, along])

    def _name(self, part: int) -> str:
        return self._model.mj.body(self._parts[part].bodies[0]).name

    def _links(self, weighs_hand: bool) -> list[Link]:
        model = self._model
        links = []
        for index, (part, frame) in enumerate(zip(self._parts, self._frames, strict=True)):
            visuals = model.visuals(part.bodies, frame)
            if not index:
                inertia = model.inertia(part.bodies if weighs_hand else part.bodies[1:], frame)
                links.append(Link("hand", -1, tidy(invert(self._mount) @ frame), "fixed", _Z, inertia, visuals))
                continue
            origin = tidy(invert(self._frames[part.parent]) @ frame)
            axis = (np.sign(part.travel) * model.data.xaxis[part.joint] @ frame[:3, :3]).round(10) + 0.0
            slides = model.mj.jnt_type[part.joint] == mujoco.mjtJoint.mjJNT_SLIDE
            inertia = model.inertia(part.bodies, frame) or LIGHT
            name = f"moving_link{index}" if TAKEN_NAME.fullmatch(self._name(index)) else self._name(index)
            links.append(Link(name, part.parent, origin, "slide" if slides else "hinge", axis, inertia, visuals))
        return links

    def _boxes(self) -> list[Box]:
        for name in self._definition.boxes.keys() - {self._name(part) for part in range(len(self._parts))}:
            raise InputError(f"gripper.boxes: '{name}' is neither the hand nor one of its moving links.")
        boxes = []
        for index, part in enumerate(self._parts):
            side = dict(zip(self._pads, PAD_SIDES, strict=True)).get(index, 0)
            shapes = np.array(self._definition.boxes.get(self._name(index), ()), dtype=float)
            if not len(shapes):
                triangles = self._model.solid(part.bodies, self._frames[index])
                roles = (index == 0) + (index in self._pads)
                count = PART_BOXES * roles if roles else LINKAGE_BOXES
                shapes = enclosing_boxes(triangles, count, side) if len(triangles) else shapes
            for number, (centre, half) in enumerate(shapes):
                boxes.append(Box(index, centre, half, is_pad=bool(side) and number == 0))
        return boxes

    def measure(self, weighs_hand: bool) -> Gripper:
        """`weighs_hand` is False if the hand is the arm's last link itself, which has its mass already."""
        definition = self._definition
        travels = np.array([abs(part.travel) for part in self._parts[1:]])
        sweep = Sweep(self._links(weighs_hand), self._boxes(), self._pads, travels)
        sweep.check(definition.max_opening)
        if sweep.is_parallel_linkage:
            mechanism = sweep.pads_on_their_path([self._finger_inertia(sweep, pad) for pad in self._pads])
            last_joint = sweep.slides
            link_paths = joint_polynomials(last_joint, sweep.joints)
        else:
            mechanism = sweep.own_joints()
            last_joint = sweep.joints[:, -1]
            link_paths = None
        strokes = last_joint * mechanism.stroke_per_travel
        tool = self._tool(sweep.centres[0])
        gripper = Gripper(
            links=tuple(sweep.links),
            boxes=tuple(sweep.boxes),
            mechanism=mechanism,
            link_paths=link_paths,
            tool=tool,
            max_opening=definition.max_opening or round(float(sweep.gaps[-1]), 4),
            speed=definition.speed,
            force=definition.force,
            stiffness=definition.stiffness or definition.force / FULL_FORCE_SQUEEZE,
            opening_by_stroke=fit_polynomial(strokes, sweep.gaps),
            stroke_by_opening=fit_polynomial(sweep.gaps, strokes),
            centre_by_opening=fit_polynomial(sweep.gaps, sweep.centres - tool),
            palm_depth=0.0,
            outline=np.array(definition.outline, dtype=float),
            shade_boxes=definition.shade_boxes,
        )
        outline = gripper.outline if definition.outline else _corners(gripper)
        return replace(gripper, palm_depth=_palm_depth(gripper), outline=outline)

    def _finger_inertia(self, sweep: Sweep, pad: int) -> Inertia:
        """That of all the moving links on this pad's side, in its frame."""
        sides = [np.sign(frame[-1, 1, 3]) for frame in sweep.frames]
        beside = [part for part, side in zip(self._parts, sides, strict=True) if side == sides[pad]]
        return self._model.inertia([body for part in beside for body in part.bodies], self._frames[pad]) or LIGHT

    def _tool(self, closed_centre: np.ndarray) -> np.ndarray:
        """(3,) in the hand's frame."""
        if not self._definition.tool:
            return closed_centre.round(4) + 0.0
        body, frame = self._model.named_frame(self._definition.tool, "gripper.tool")
        if self._model.mj.body_weldid[body] != self._model.mj.body_weldid[self._parts[0].bodies[0]]:
            raise InputError(f"gripper.tool: '{self._definition.tool}' is not fixed to the hand.")
        return tidy(invert(self._frames[0]) @ frame)[:3, 3]


def _corners(gripper: Gripper) -> np.ndarray:
    """(K, 3) of the open gripper's boxes, in the tool's frame."""
    signs = np.array(list(product([-1, 1], repeat=3)))
    frames = gripper.box_frames(gripper.max_opening)
    corners = [
        (signs * box.half) @ frame[:3, :3].T + frame[:3, 3] for box, frame in zip(gripper.boxes, frames, strict=True)
    ]
    return np.concatenate(corners).round(5) + 0.0


def _palm_depth(gripper: Gripper) -> float:
    """From the middle of a half-open grip back to the nearest of the hand's boxes that lies over it."""
    middle = polynomial(gripper.centre_by_opening, gripper.max_opening / 2) + gripper.tool
    over = [box for box in gripper.boxes if box.link == 0 and abs(box.centre[1] - middle[1]) < box.half[1] + PALM_WIDTH]
    palm = max((box.centre[2] + box.half[2] for box in over if not box.is_pad), default=0.0)
    return round(float(middle[2] - palm), 4)
