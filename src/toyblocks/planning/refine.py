"""Task and motion planning: search, fit each step into the scene as it will be, learn what blocks it, and repeat."""

from collections.abc import Sequence

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import Asking
from toyblocks.planning.explain import explained
from toyblocks.planning.plan import Plan, PlannedStep
from toyblocks.planning.search import search
from toyblocks.planning.symbols import Obstruction
from toyblocks.skills.base import Blocked, Choice, Request
from toyblocks.skills.effects import support_of
from toyblocks.skills.registry import skills
from toyblocks.tasks.goals import alternatives
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

SEARCHES = 40  # each finds one more obstruction


def _stack(scene: Scene, slot: int) -> list[int]:
    """The block, and those under it from the top down."""
    below = support_of(scene, slot)
    return [slot] if below is None else [slot, *_stack(scene, below)]


def _obstruction(step: Step, blocked: Blocked, scene: Scene, done: Sequence[Step]) -> Obstruction:
    """Turn a skill's answer into a condition: one of these blocks has to go elsewhere first.

    `done` are the steps that lead to `scene`.
    """
    put_down = {earlier.blocks[0]: count for count, earlier in enumerate(done, 1) if earlier.skill != "pick"}
    stacked = {earlier.blocks[0] for earlier in done if earlier.skill == "place"}

    def anchors(slot: int) -> list[int]:
        """A block that the plan has stacked is where it is because of the blocks under it."""
        stack = _stack(scene, slot)
        return [lower for lower in stack if lower not in stacked or lower == stack[-1]]

    acted = step.blocks[0]
    own = {lower for slot in step.blocks for lower in _stack(scene, slot)}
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
    since = max(put_down.get(slot, 0) for slot in (*remedies, *anchors(acted)))
    return Obstruction(step, tuple(dict.fromkeys(remedies)), reason, since)


def _standing(obstructions: Sequence[Obstruction], done: Sequence[Step]) -> list[Obstruction]:
    """Those that these steps have not cleared."""
    return [
        found
        for found in obstructions
        if not any(step.skill == "pick" and step.blocks[0] in found.remedies for step in done[found.since :])
    ]


def make_plan(scene: Scene, goal: Formula, key: Key) -> Asking[Plan]:
    """A plan each of whose steps fits the scene that the steps before it are predicted to leave."""
    rng, targets = keyed_rng(*key), alternatives(goal, scene.blocks)
    planned: list[PlannedStep] = []
    scenes, obstructions = [scene], list[Obstruction]()
    for _ in range(SEARCHES):
        done = [entry.step for entry in planned]
        found = search(scenes[-1], targets, _standing(obstructions, done))
        if found is None:
            break
        steps, chosen = found
        for index, step in enumerate(steps):
            # A pick has chosen the landing of its place already.
            follows_pick = index > 0 and steps[index - 1].skill == "pick"
            choice = planned[-1].choice if follows_pick else Choice(int(rng.integers(2**31)))
            fit = yield from skills()[step.skill].fit(
                Request(scenes[-1], step, choice, steps[index + 1 :], chosen.square)
            )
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
    return Plan(failure=obstructions[-1].reason if obstructions else "no sequence of skills reaches the goal")
