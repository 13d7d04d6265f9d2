"""Make verified episodes in memory, without the workflow."""

import toyblocks

problem = toyblocks.problem_from_sentence("the A block is on the red block", blocks=["a", "red", "green"])
physics = toyblocks.PhysicsSettings(block_size=0.04, friction=[0.3, 0.6])

for rollout in toyblocks.generate(problem, episodes=2, seed=1, physics=physics):
    steps = " ".join(attempt.step(rollout.scene.names) for attempt in rollout.attempts)
    print(f"{len(rollout.frames)} frames at friction {rollout.scene.friction:.2f}: {steps}")
