"""Measuring a gripper: its links, the path of its pads, and the mechanism that stands for it in the simulator."""

from dataclasses import dataclass, replace
from itertools import product

import mujoco
import numpy as np

from toyblocks.errors import InputError
from toyblocks.poses import invert, rotation_matrix, transform
from toyblocks.robots.definition import GripperDefinition
from toyblocks.robots.gripper import FINGERTIP, Box, Gripper, Mechanism, polynomial
from toyblocks.robots.links import Inertia, Link
from toyblocks.robots.measuring.model import Model, tidy
from toyblocks.robots.measuring.shapes import enclosing_boxes, flattest_turn

SHARES = np.linspace(0, 1, 17)  # of the way from closed to open, at which the gripper is measured
HIGHEST_POWER = 4  # that MuJoCo's joint equalities take
FIT_TOLERANCE = 1e-7
STILL = 1e-9  # a joint that moves less is fixed
PARALLEL = 0.02  # rad by which pads may turn, and still count as parallel
FULL_FORCE_SQUEEZE = 0.016  # m by which the servo's target lies inside a block when the grip has its full force
LEAST_OPENING = 0.03  # m: the smallest block, and room to get around it
LARGEST_CLOSED_GAP = 0.01  # m
PALM_WIDTH = 0.01  # m to each side of the widest grip's middle, in which the hand counts as the palm
HAND_BOXES, FINGER_BOXES, LINKAGE_BOXES = 3, 3, 1  # the most for each link; a fixed jaw has those of both

#: For a body that only carries a joint, or that the model gives no mass.
LIGHT = Inertia(0.005, np.zeros(3), np.array([1.0, 0, 0, 0]), np.full(3, 1e-6))

_Y, _Z = np.eye(3)[1:]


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


def _fit(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The polynomials (n, ...) of the lowest power that give `outputs` (K, ...) for `inputs` (K,), or the nearest."""
    for power in range(1, HIGHEST_POWER + 1):
        coefficients = np.polynomial.polynomial.polyfit(inputs, outputs, power).round(8) + 0.0
        if np.abs(np.polynomial.polynomial.polyval(inputs, coefficients).T - outputs).max() < FIT_TOLERANCE:
            break
    return coefficients


def _padded(coefficients: np.ndarray) -> np.ndarray:
    return np.pad(coefficients, [(0, HIGHEST_POWER + 1 - len(coefficients)), (0, 0)])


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
        origins = [model.data.xpos[self._parts[0].bodies[0]], *(model.data.xanchor[p.joint] for p in self._parts[1:])]
        self._frames = [transform(axes, origin) for origin in origins]  # link to world, when closed
        for pad, side in zip(self._pads, (1, -1), strict=True):
            self._square_to_its_face(pad, side)

    def _square_to_its_face(self, pad: int, side: int) -> None:
        """Turn the frame of a jaw that swings, so that boxes which are square to it lie flat on its inner face."""
        model, part, frame = self._model, self._parts[pad], self._frames[pad]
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

    def _tool_axes(self) -> np.ndarray:
        """(3, 3) in the world: the hand's own axes, in the order that has z along the fingers and y across them."""
        model = self._model
        self._set(1.0)
        middles = []
        for pad in self._pads:
            triangles = model.solid(self._parts[pad].bodies, np.eye(4))
            if not len(triangles):
                raise InputError(f"gripper.pads: '{self._name(pad)}' has no shape.")
            corners = triangles.reshape(-1, 3)
            middles.append((corners.min(axis=0) + corners.max(axis=0)) / 2)
        hand = model.body_frame(self._parts[0].bodies[0])
        self._set(0.0)
        closed = np.concatenate([model.solid(self._parts[pad].bodies, np.eye(4)) for pad in self._pads]).reshape(-1, 3)
        along = _nearest_axis(hand[:3, :3], (closed.min(axis=0) + closed.max(axis=0)) / 2 - self._mount[:3, 3])
        apart = middles[0] - middles[1]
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
            name = self._name(index) or f"finger{index}"
            links.append(Link(name, part.parent, origin, "slide" if slides else "hinge", axis, inertia, visuals))
        return links

    def _boxes(self) -> list[Box]:
        for name in self._definition.boxes.keys() - {self._name(part) for part in range(len(self._parts))}:
            raise InputError(f"gripper.boxes: '{name}' is neither the hand nor one of its moving links.")
        boxes = []
        for index, part in enumerate(self._parts):
            side = {self._pads[0]: 1, self._pads[1]: -1}.get(index, 0)
            shapes = np.array(self._definition.boxes.get(self._name(index), ()), dtype=float)
            if not len(shapes):
                triangles = self._model.solid(part.bodies, self._frames[index])
                count = HAND_BOXES * (index == 0) + FINGER_BOXES * abs(side) or LINKAGE_BOXES
                shapes = enclosing_boxes(triangles, count, side) if len(triangles) else shapes
            for number, (centre, half) in enumerate(shapes):
                boxes.append(Box(index, centre, half, is_pad=bool(side) and number == 0))
        return boxes

    def measure(self, weighs_hand: bool) -> Gripper:
        """`weighs_hand` is False if the hand is the arm's last link itself, which has its mass already."""
        definition = self._definition
        links = self._links(weighs_hand)
        boxes = self._boxes()
        travels = np.array([abs(part.travel) for part in self._parts[1:]])
        joints = SHARES[:, None] * travels
        frames = [np.broadcast_to(np.eye(4), (len(SHARES), 4, 4))]
        for link, values in zip(links[1:], joints.T, strict=True):
            frames.append(frames[link.parent] @ link.placed(values))

        # The middle of the grip on each pad's face (K, 3), in the hand's frame.
        faces = []
        for pad, side in zip(self._pads, (1, -1), strict=True):
            box = next(box for box in boxes if box.link == pad and box.is_pad)
            point = box.centre + np.array([0, -side * box.half[1], box.half[2] - FINGERTIP])
            faces.append(frames[pad][:, :3, :3] @ point + frames[pad][:, :3, 3])
        gaps = faces[0][:, 1] - faces[1][:, 1]
        _check_gaps(gaps, definition.max_opening)
        centres = (faces[0] + faces[1]) / 2
        if 0 in self._pads:  # a block lies along the fixed jaw, wherever the other has swung to
            centres[:, 2] = faces[self._pads.index(0)][:, 2]
        tool = self._tool(centres[0])

        pad_turn = max(np.abs(frames[pad][:, :3, :3] - np.eye(3)).max() for pad in self._pads)
        is_linkage = len(travels) > 2 and pad_turn < PARALLEL and 0 not in self._pads
        if is_linkage:
            mechanism = self._pads_on_their_path(links, boxes, frames, faces)
            last_joint = (gaps - gaps[0]) / 2
            link_paths = _padded(_fit(last_joint, joints))
        else:
            mechanism = _own_joints(links, boxes, travels, gaps[-1] - gaps[0], moving_pads=np.count_nonzero(self._pads))
            last_joint = joints[:, -1]
            link_paths = None
        strokes = last_joint * mechanism.stroke_per_travel
        gripper = Gripper(
            links=tuple(links),
            boxes=tuple(boxes),
            mechanism=mechanism,
            link_paths=link_paths,
            tool=tool,
            max_opening=definition.max_opening or round(float(gaps[-1]), 4),
            speed=definition.speed,
            force=definition.force,
            stiffness=definition.stiffness or definition.force / FULL_FORCE_SQUEEZE,
            opening_by_stroke=_fit(strokes, gaps),
            stroke_by_opening=_fit(gaps, strokes),
            centre_by_opening=_fit(gaps, centres - tool),
            palm_depth=0.0,
            outline=np.array(definition.outline, dtype=float),
            shade_boxes=definition.shade_boxes,
        )
        outline = gripper.outline if definition.outline else _corners(gripper)
        return replace(gripper, palm_depth=_palm_depth(gripper), outline=outline)

    def _tool(self, closed_centre: np.ndarray) -> np.ndarray:
        """(3,) in the hand's frame."""
        if not self._definition.tool:
            return closed_centre.round(4) + 0.0
        body, frame = self._model.named_frame(self._definition.tool, "gripper.tool")
        if self._model.mj.body_weldid[body] != self._model.mj.body_weldid[self._parts[0].bodies[0]]:
            raise InputError(f"gripper.tool: '{self._definition.tool}' is not fixed to the hand.")
        return tidy(invert(self._frames[0]) @ frame)[:3, 3]

    def _pads_on_their_path(
        self, links: list[Link], boxes: list[Box], frames: list[np.ndarray], faces: list[np.ndarray]
    ) -> Mechanism:
        """Two fingers that slide on a carriage, which advances as the linkage does. That is far cheaper to simulate."""
        bodies = [replace(links[0], visuals=()), Link("carriage", 0, np.eye(4), "slide", _Z, LIGHT)]
        simulated = [box for box in boxes if box.link == 0]
        for pad, side in zip(self._pads, (1, -1), strict=True):
            # A finger has the mass of all the moving links on its side.
            beside = [part for part, frame in zip(self._parts, frames, strict=True) if side * frame[-1, 1, 3] > 0]
            inertia = self._model.inertia([body for part in beside for body in part.bodies], self._frames[pad])
            simulated += [replace(box, link=len(bodies)) for box in boxes if box.link == pad]
            bodies.append(Link(links[pad].name, 1, tidy(frames[pad][0]), "slide", side * _Y, inertia or LIGHT))
        gaps = faces[0][:, 1] - faces[1][:, 1]
        slides = (gaps - gaps[0]) / 2
        advances = faces[0][:, 2] - faces[0][0, 2]
        coupling = _padded(_fit(slides, np.column_stack([advances, slides, slides])))
        drive = np.array([0.0, 1.0, 1.0])
        return Mechanism(tuple(bodies), tuple(simulated), drive, coupling, np.ones(3), round(float(slides[-1]), 8))


def _own_joints(links: list[Link], boxes: list[Box], travels: np.ndarray, span: float, moving_pads: int) -> Mechanism:
    """The model's joints, in step with each other. The pads part by `span` (m) over their `travels` (G,)."""
    coupling = np.zeros((HIGHEST_POWER + 1, len(travels)))
    coupling[1] = travels / travels[-1]
    drive = (span / travels / len(travels)).round(8)
    levers = (span / travels / moving_pads).round(8)
    bodies = tuple(replace(link, visuals=()) for link in links)
    return Mechanism(bodies, tuple(boxes), drive, coupling, levers, float(travels[-1]))


def _check_gaps(gaps: np.ndarray, max_opening: float | None) -> None:
    measured = f"the pads are {1000 * gaps[0]:.0f} mm apart when closed and {1000 * gaps[-1]:.0f} mm when open"
    if (np.diff(gaps) <= 0).any():
        raise InputError(f"gripper.joints: {measured}, and must part all the way. Each joint is [closed, open].")
    if gaps[0] > LARGEST_CLOSED_GAP or gaps[-1] < LEAST_OPENING:
        needed = f"at most {1000 * LARGEST_CLOSED_GAP:.0f} mm and at least {1000 * LEAST_OPENING:.0f} mm"
        raise InputError(f"gripper.joints: {measured}. Gripping blocks takes {needed}.")
    if max_opening and max_opening > gaps[-1] + 0.001:
        raise InputError(f"gripper.max_opening: {measured}.")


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
