"""Registers the environment with Gymnasium. LeRobot finds an id by importing the package before its slash."""

import gymnasium

ENVIRONMENT = "gym_toyblocks/Blocks-v0"

gymnasium.register(
    ENVIRONMENT,
    entry_point="toyblocks.evaluation.env.environments:BlocksEnv",
    vector_entry_point="toyblocks.evaluation.env.environments:BlocksVectorEnv",
)
