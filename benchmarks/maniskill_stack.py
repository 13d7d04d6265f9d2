"""ManiSkill 3's StackCube demonstrations, timed. `peers.py` runs this in ManiSkill's own environment."""

import json
import sys
import time

import gymnasium as gym
from mani_skill.examples.motionplanning.panda.solutions import solveStackCube

episodes = int(sys.argv[1])
pixels = sys.argv[2] == "pixels"
env = gym.make(
    "StackCube-v1",
    obs_mode="rgb" if pixels else "none",
    control_mode="pd_joint_pos",
    sensor_configs={"width": 224, "height": 224},
    sim_backend="cpu",
    render_backend="cpu",
)
env.reset(seed=0)
verified = 0
began = time.process_time()
for seed in range(episodes):
    last_step = solveStackCube(env, seed=seed)
    if last_step != -1:  # -1: no plan was found
        *_, info = last_step
        verified += bool(info["success"])
print(json.dumps(60 * verified / (time.process_time() - began)))
