"""Step the Gymnasium environment with a demonstration's actions. Usage: DATASET"""

import sys

import toyblocks

dataset = sys.argv[1]
env = toyblocks.BlocksEnv(dataset, cameras=[])
env.reset(seed=0)
for action in toyblocks.read_episode(dataset, 0).actions:
    observation, reward, terminated, truncated, info = env.step(action)
    if terminated or truncated:
        break
print("success" if info["is_success"] else "failure")
