import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from toyblocks.dataset.labels import motion_labels
from toyblocks.dataset.reading.reader import Dataset, read_episode
from toyblocks.dataset.videos import read_frames
from toyblocks.errors import InputError
from toyblocks.evaluation.env.environments import BlocksEnv, BlocksVectorEnv
from toyblocks.tasks.language.sentences import problem_from_sentence

ID = "gym_toyblocks:gym_toyblocks/Blocks-v0"


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_gymnasium_accepts_it(experiment):
    check_env(gym.make(ID, source=experiment, render_mode="rgb_array").unwrapped)


def test_a_dataset_episode_repeats_bit_for_bit_with_its_pictures(dataset):
    episode = read_episode(dataset, 1)
    stored = Dataset(dataset).stored_at(1)
    states = np.array(stored.rows["observation.state"].to_pylist(), dtype=np.float32)
    env = BlocksEnv(dataset)
    observation, info = env.reset(seed=1)
    assert info["task"] == env.task_description == episode.task
    for row, action in enumerate(episode.actions):
        assert np.array_equal(observation["agent_pos"], states[row])
        for camera in ("front", "wrist") if row in (0, 70) else ():
            (frame,) = read_frames(dataset, stored.entry, f"observation.images.{camera}", range(row, row + 1))
            other = read_frames(dataset, Dataset(dataset).stored_at(0).entry, f"observation.images.{camera}", range(1))
            errors = [np.abs(observation["pixels"][camera] - one.astype(int)).mean() for one in (frame, *other)]
            assert errors[0] < min(6, errors[1])
        observation, reward, terminated, truncated, info = env.step(action)
        if terminated:
            break
    assert (reward, terminated, truncated, info["is_success"]) == (1, True, False, True)
    assert row > len(episode) - 40


@pytest.mark.parametrize("space", ["joint_delta", "tool_pose", "tool_delta"])
def test_the_datasets_other_action_spaces_solve_the_task_too(dataset, space):
    rollout = read_episode(dataset, 0).rollout
    frames = rollout.frames
    robot = rollout.scene.robot
    env = BlocksEnv(dataset, cameras=(), action=space)
    env.reset(seed=0)
    for row, action in enumerate(motion_labels(frames, robot)[f"command.{space}"][:-1], 1):
        observation, _, terminated, _, info = env.step(action)
        tools = robot.tool_transform(np.stack([observation["agent_pos"][:7], frames.arm[row]]))
        assert np.abs(tools[0] - tools[1])[:3, 3].max() < 0.005
        if terminated:
            break
    assert info["is_success"]


def test_a_batch_equals_single_environments_and_resets_by_itself(experiment):
    batch = gym.make_vec(ID, num_envs=3, source=experiment, time_limit=0.2)
    single = BlocksEnv(experiment, time_limit=0.2)
    together = batch.reset(seed=4)[0]
    alone = single.reset(seed=5)[0]
    for _ in range(5):
        actions = together["agent_pos"] + 0.01
        together, _, terminated, truncated, _ = batch.step(actions)
        alone = single.step(actions[1])[0]
        assert together in batch.observation_space
        assert np.array_equal(together["agent_pos"][1], alone["agent_pos"])
        assert np.array_equal(together["pixels"]["wrist"][1], alone["pixels"]["wrist"])
    assert truncated.all() and not terminated.any()
    assert np.array_equal(batch.step(actions)[0]["agent_pos"][0], single.reset(seed=7)[0]["agent_pos"])


def test_it_is_made_from_a_problem_a_sentence_or_play(tmp_path):
    (tmp_path / "play.yaml").write_text("tasks: [{generator: play}]")
    for source in (problem_from_sentence("a is on b"), "a is on b", tmp_path / "play.yaml"):
        _, info = BlocksEnv(source, cameras=()).reset(seed=0)
        assert info["task"] and str(info["truth"].goal) != "(or)" and not info["is_success"]


def test_bad_actions_and_options_are_refused(source):
    env = BlocksEnv(source, cameras=())
    env.reset(seed=0)
    for action in (np.zeros(7), np.full(8, np.nan)):
        with pytest.raises(ValueError, match="8 finite numbers"):
            env.step(action)
    assert env.step(np.full(8, 1e30))[0] in env.observation_space
    with pytest.raises(InputError, match="Did you mean 'lighting'"):
        BlocksEnv(source, suite="lightning")
    with pytest.raises(InputError, match="needs a dataset"):
        BlocksEnv(source, suite="recorded")


def test_a_batch_resets_those_in_the_mask_and_never_repeats_an_episode(source):
    batch = BlocksVectorEnv(source, 2, cameras=(), time_limit=0.08)
    single = BlocksEnv(source, cameras=())
    starts = [single.reset(seed=seed)[1]["truth"] for seed in range(10)]

    def episodes(infos):
        return [starts.index(truth) if truth else None for truth in infos["truth"]]

    observations, infos = batch.reset(seed=[5, 2])
    assert episodes(infos) == [5, 2]
    moved = batch.step(observations["agent_pos"] + 0.01)[0]["agent_pos"]
    observations, infos = batch.reset(options={"reset_mask": np.array([False, True])})
    assert episodes(infos) == [None, 6] and np.array_equal(observations["agent_pos"][0], moved[0])
    assert batch.step(moved)[3].tolist() == [True, False]
    assert starts.index(batch.step(moved)[-1]["truth"][0]) == 7
    assert episodes(batch.reset(seed=np.int64(0))[1]) == [0, 1]
    assert episodes(batch.reset()[1]) == [2, 3]
    assert episodes(batch.reset(seed=[None, 8])[1]) == [9, 8]
    with pytest.raises(ValueError, match="one boolean for each"):
        batch.reset(options={"reset_mask": np.array([1])})
