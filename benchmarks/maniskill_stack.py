"""ManiSkill 3's StackCube demonstrations, timed. `peers.py` runs this in ManiSkill's own environment.

Usage: maniskill_stack.py EPISODES states|pixels
"""

import json
import sys
import time

import gymnasium as gym
import torch
from mani_skill.examples.motionplanning.panda.solutions import solveStackCube

NO_PLAN = -1

episodes = int(sys.argv[1])
pixels = sys.argv[2] == "pixels"
torch.set_num_threads(1)
env = gym.make(
    "StackCube-v1",
    obs_mode="rgb" if pixels else "none",
    control_mode="pd_joint_pos",
    sensor_configs={"width": 224, "height": 224},
    sim_backend="cpu",
    render_backend="cpu",
)
observation, _ = env.reset(seed=0)
if pixels:
    shapes = [tuple(camera["rgb"].shape) for camera in observation["sensor_data"].values()]
    if shapes != [(1, 224, 224, 3)] * 2:
        sys.exit(f"ManiSkill films {shapes}, not two pictures of 224x224.")

verified = 0
frames = 0
began = time.process_time()
for seed in range(episodes):
    last_step = solveStackCube(env, seed=seed)
    if last_step != NO_PLAN:
        *_, info = last_step
        if info["success"]:
            verified += 1
            frames += int(info["elapsed_steps"])
cpu_seconds = time.process_time() - began
print(
    json.dumps({"verified": verified, "frames": frames, "fps": env.unwrapped.control_freq, "cpu_seconds": cpu_seconds})
)
