"""Task and motion planning: search, fit each step into the scene as it will be, learn what blocks it, and repeat."""

from collections import defaultdict
from collections.abc import Sequence

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import Asking
from toyblocks.planning.explain import explained
from toyblocks.planning.plan import Plan, PlannedStep
from toyblocks.planning.search import search
from toyblocks.planning.symbols import Obstruction
from toyblocks.robots.table import MAX_TOWER_TOP
from toyblocks.skills.base import Blocked, Choice, Request
from toyblocks.skills.effects import stack_under
from toyblocks.skills.registry import skills
from toyblocks.tasks.goals import Impossible, alternatives
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

SEARCHES = 40  # each finds one more obstruction


def _obstruction(step: Step, blocked: Blocked, scene: Scene, done: Sequence[Step]) -> Obstruction:
    """Turn a skill's answer into a condition: one of these blocks has to go elsewhere first.

    `done` are the steps that lead to `scene`.
    """
    put_down = {earlier.blocks[0]: count for count, earlier in enumerate(done, 1) if earlier.skill != "pick"}
    stacked = {earlier.blocks[0] for earlier in done if earlier.skill == "place"}

    def anchors(slot: int) -> list[int]:
        """A block that the plan has stacked is where it is because of the blocks under it."""
        stack = stack_under(scene, slot)
        return [lower for lower in stack if lower not in stacked or lower == stack[-1]]

    acted = step.blocks[0]
    own = {lower for slot in step.blocks for lower in stack_under(scene, slot)}
    # Of each set, the lowest block: what is over it has to go too.
    culprits = [
        min(sorted(blockers), key=lambda slot: scene.poses[slot, 2])
        for blockers in blocked.blockers
        if blockers.isdisjoint(own)
    ]
    remedies = [anchors(slot)[0] for slot in culprits]
    if blocked.movable is not None:
        remedies += blocked.movable
    elif step.skill == "place":
        remedies += [anchor for support in step.blocks[1:] for anchor in anchors(support)]
    elif step.skill != "pick":
        remedies.append(acted)
    named = dict.fromkeys(scene.names[slot] for slot in culprits or sorted(frozenset().union(*blocked.blockers)))
    reason = f"{step.text(scene.names)} {blocked.cause.format(' or '.join(named))}"
    concerned = [*remedies, *(anchor for slot in step.blocks for anchor in anchors(slot))]
    since = max(put_down.get(slot, 0) for slot in concerned)
    return Obstruction(step, tuple(dict.fromkeys(remedies)), reason, since)


def _standing(obstructions: Sequence[Obstruction], done: Sequence[Step]) -> list[Obstruction]:
    """Those that these steps have not cleared."""
    return [
        found
        for found in obstructions
        if not any(step.skill == "pick" and step.blocks[0] in found.remedies for step in done[found.since :])
    ]


def _relocation(steps: Sequence[Step]) -> int | None:
    """The slot that these two steps move to the table, if that is what they do."""
    return steps[0].blocks[0] if len(steps) == 2 and steps[1] == Step("place", steps[0].blocks, "table") else None


def make_plan(scene: Scene, goal: Formula, key: Key, searches: int = SEARCHES) -> Asking[Plan]:
    """A plan each of whose steps fits the scene that the steps before it are predicted to leave."""
    tallest = int((MAX_TOWER_TOP - scene.table_height) / scene.sizes.mean() + 1e-6)
    try:
        targets = alternatives(goal, scene.blocks, tallest)
    except Impossible as impossible:
        return Plan(failure=str(impossible))
    rng, scenes, failure = keyed_rng(*key), [scene], "no sequence of skills reaches the goal"
    planned: list[PlannedStep] = []
    obstructions: list[Obstruction] = []
    avoid: dict[int, tuple[tuple[float, ...], ...]] = defaultdict(tuple)
    for _ in range(searches):
        done = [entry.step for entry in planned]
        found = search(scenes[-1], targets, _standing(obstructions, done))
        if found is None:
            break
        steps, chosen = found
        if (slot := _relocation(steps[:2])) is not None and slot == _relocation(done[-2:]):
            # Rather than move a block twice in a row, put it somewhere better the first time.
            avoid[slot] += (planned[-1].choice.spot[:2],)
            del planned[-2:], scenes[-2:], done[-2:]
            obstructions = [older for older in obstructions if older.since <= len(done)]
        for index, step in enumerate(steps):
            # A pick has chosen the landing of its place already.
            follows_pick = index > 0 and steps[index - 1].skill == "pick"
            choice = planned[-1].choice if follows_pick else Choice(int(rng.integers(2**31)))
            request = Request(scenes[-1], step, choice, steps[index + 1 :], chosen.square, avoid[step.blocks[0]])
            fit = yield from skills()[step.skill].fit(request)
            if isinstance(fit, Blocked):
                break
            planned.append(PlannedStep(step, fit.choice))
            scenes.append(fit.predict(scenes[-1], step.blocks[0]))
        else:
            return Plan(explained(planned, scenes, chosen, obstructions), chosen.square)
        obstruction = _obstruction(steps[index + fit.ahead], fit, scenes[-1], [*done, *steps[:index]])
        # Go back to when the blocks concerned came to stand where they do, and forget what was learnt of later times.
        obstructions = [*(older for older in obstructions if older.since <= obstruction.since), obstruction]
        del planned[obstruction.since :], scenes[obstruction.since + 1 :]
        failure = obstruction.reason
    return Plan(failure=failure)
