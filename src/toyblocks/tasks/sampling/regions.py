"""How large a scene's zones and bins are, and where they stand."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from toyblocks.tasks.goals import MAX_ALTERNATIVES, Impossible, Target, alternatives
from toyblocks.tasks.goals.rows import linked_to
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sampling.room import finger_gap
from toyblocks.world.formulas import And, Formula
from toyblocks.world.regions import Region, RegionSpec
from toyblocks.world.scene import Scene

ROW_SHARE = 0.75  # of a place, which a block takes up in a row: there it needs no room for the fingers
MOST_SPARE = 0.1  # of a region's size, by which it may be larger than it needs to be
MOST_YAW = math.radians(8)  # so that a block in line with its walls still stands square
BORDER_INSET = 0.1  # of an edge, by which a region's places for blocks keep inside the area
TRIES = 20  # places for each region
#: Each draw that has found no room pushes regions further towards the area's border, where they take up the least:
#: their places are drawn from a range that is this share wider on each side, and then brought back inside.
OUTWARD_STEP = 0.25
MOST_OUTWARD = 2.0


class Grid(NamedTuple):
    """The places for blocks that a region has, along its x and its y."""

    shape: tuple[int, int]
    may_turn: bool  # whether it may as well lie the other way


def _targets(formula: Formula, problem: Problem) -> tuple[Target, ...]:
    try:
        return alternatives(formula, problem.blocks, len(problem.blocks), MAX_ALTERNATIVES, problem.glyph_faces)
    except Impossible:  # a problem with no fixed goal
        return ()


def _groups_in(region: RegionSpec, target: Target) -> list[set[str]]:
    """Each block that the target puts in the region, together with those in one row with it."""
    inside = (fact.args[0] for fact in target.relations if region.name in fact.regions)
    return [{block, *(link.block for link in linked_to(block, target.relations))} for block in inside]


def _most_blocks(region: RegionSpec, targets: Sequence[Target]) -> int:
    return max((len(set().union(*_groups_in(region, target))) for target in targets), default=0)


@lru_cache(maxsize=1024)
def region_grid(problem: Problem) -> Grid:
    """What each region has room for. All are alike, so that size gives nothing away."""
    starts = _targets(And(problem.init), problem)
    ends = _targets(problem.goal, problem)
    needed = max(_most_blocks(region, starts) + _most_blocks(region, ends) for region in problem.regions)
    count = min(max(needed, 1), len(problem.blocks))
    row_spans = [
        np.ptp([target.cells[block] for block in group], axis=0) + 1
        for target in (*starts, *ends)
        for region in problem.regions
        for group in _groups_in(region, target)
        if len(group) > 1
    ]
    if not row_spans:
        along_x = round(math.sqrt(count))
        return Grid((along_x, math.ceil(count / along_x)), may_turn=True)
    along_x, along_y = np.ceil(np.max(row_spans, axis=0) * ROW_SHARE).astype(int).tolist()
    return Grid((max(along_x, math.ceil(count * ROW_SHARE / along_y)), along_y), may_turn=False)


def _half_extents(region: Region) -> np.ndarray:
    """(2,) of the rectangle around the region that is square to the table."""
    cos = math.cos(region.yaw)
    sin = abs(math.sin(region.yaw))
    return np.array([[cos, sin], [sin, cos]]) @ (np.divide(region.size, 2) + region.wall_thickness)


def _fits(region: Region, placed: list[Region], scene: Scene) -> bool:
    workspace = scene.robot.workspace
    edge = float(scene.sizes.max())
    room = finger_gap(scene.robot)
    cells = region.cells(edge, room)
    is_in_reach = np.hypot(*cells.T) <= workspace.reach_radius(scene.table_height + edge)
    half = _half_extents(region)
    is_on_table = (region.centre - half > workspace.table_lower) & (region.centre + half < workspace.table_upper)
    gaps = [(np.abs(np.subtract(region.centre, one.centre)) - half - _half_extents(one)).max() for one in placed]
    is_apart = min(gaps, default=room) >= room / 2
    return bool(scene.area.contains(cells).all() and is_in_reach.all() and is_on_table.all() and is_apart)


def _drawn(spec: RegionSpec, grid: Grid, scene: Scene, outward: float, rng: np.random.Generator) -> Region:
    edge = float(scene.sizes.max())
    room = finger_gap(scene.robot)
    shape = rng.permutation(grid.shape) if grid.may_turn else np.array(grid.shape)
    least = shape * (edge + room) + room
    length, width = (least * rng.uniform(1, 1 + MOST_SPARE, 2)).tolist()
    at_origin = Region(spec.name, spec.kind, (0, 0), (length, width), rng.uniform(-MOST_YAW, MOST_YAW))
    inset = np.abs(at_origin.cells(edge, room)).max(axis=0) + edge * BORDER_INSET
    point = scene.area.sample(rng, 1)[0]
    rectangle = next(one for one in scene.area.rectangles if one.contains(*point))
    shares = rng.uniform(-outward, 1 + outward, 2).clip(0, 1)
    x, y = (rectangle.lower + inset + shares * (rectangle.size - 2 * inset)).tolist()
    return replace(at_origin, centre=(x, y))


def place_regions(
    problem: Problem, scene: Scene, crowded_out: int, rng: np.random.Generator
) -> tuple[Region, ...] | None:
    """The problem's regions, apart, and with every place in them within reach; None if this draw left no room.

    `crowded_out` counts the earlier draws of this scene that left none.
    """
    outward = min(OUTWARD_STEP * crowded_out, MOST_OUTWARD)
    placed: list[Region] = []
    # In a drawn order, so that no region of the problem tends to get the middle of the table.
    for index in rng.permutation(len(problem.regions)):
        draws = (_drawn(problem.regions[index], region_grid(problem), scene, outward, rng) for _ in range(TRIES))
        region = next((region for region in draws if _fits(region, placed, scene)), None)
        if region is None:
            return None
        placed.append(region)
    by_name = {region.name: region for region in placed}
    return tuple(by_name[spec.name] for spec in problem.regions)
