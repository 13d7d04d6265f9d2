import json
import sys

import numpy as np
import pytest
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_policy_config, make_pre_post_processors

from toyblocks.errors import InputError
from toyblocks.evaluation.env.environments import BlocksEnv
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.policies.lerobot_checkpoint import LeRobotCheckpoint

FRONT = "observation.images.front"
STATE = "observation.state"
SMALL = {"dim_model": 16, "dim_feedforward": 16, "n_encoder_layers": 1, "use_vae": False, "chunk_size": 5}


def saved(folder, dataset, **changes):
    """An untrained ACT with the dataset's statistics, laid out as `lerobot-train` leaves it."""
    inputs = {STATE: PolicyFeature(FeatureType.STATE, (8,)), FRONT: PolicyFeature(FeatureType.VISUAL, (3, 32, 48))}
    options = {"device": "cpu", "pretrained_backbone_weights": None, "n_action_steps": 3, **SMALL} | changes
    outputs = {"action": PolicyFeature(FeatureType.ACTION, (8,))}
    config = make_policy_config("act", input_features=inputs, output_features=outputs, **options)
    stats = json.loads((dataset / "meta/stats.json").read_text())
    stats = {key: {name: torch.tensor(value) for name, value in stats[key].items()} for key in (*inputs, "action")}
    torch.manual_seed(0)
    for part in (ACTPolicy(config), *make_pre_post_processors(config, dataset_stats=stats)):
        part.save_pretrained(folder / "checkpoints/last/pretrained_model")
    return folder / "checkpoints/last/pretrained_model"


@pytest.fixture(scope="module")
def act(dataset, tmp_path_factory):
    return saved(tmp_path_factory.mktemp("act"), dataset)


def actions(out, episode):
    return np.load(out / f"episodes/nominal/{episode:06}.npz")["actions"]


def test_lerobot_eval_runs_a_checkpoint_and_we_run_it_the_same_way(act, experiment, tmp_path, monkeypatch):
    from lerobot.scripts import lerobot_eval

    theirs = []
    step = BlocksEnv.step
    monkeypatch.setattr(BlocksEnv, "step", lambda env, action: theirs.append(action) or step(env, action))
    arguments = ["--env.discover_packages_path=gym_toyblocks", "--env.type=toyblocks", f"--env.source={experiment}"]
    arguments += ["--env.time_limit=0.28", f"--policy.path={act}", "--eval.n_episodes=1", "--eval.batch_size=1"]
    arguments += ["--eval.use_async_envs=false", "--seed=1", f"--output_dir={tmp_path / 'theirs'}"]
    monkeypatch.setattr(sys, "argv", ["lerobot-eval", *arguments])
    lerobot_eval.main()
    assert json.loads((tmp_path / "theirs/eval_info.json").read_text())["overall"]["n_episodes"] == 1

    # The same batch size: another rounds differently, which one changed pixel makes visible.
    evaluate(str(act.parents[2]), experiment, tmp_path / "ours", time_limit=0.28, videos=0, batch_size=1)
    assert len(theirs) == 7 and np.ptp(theirs, axis=0).max() > 1e-3
    assert actions(tmp_path / "ours", 1)[:, :7] == pytest.approx(np.array(theirs)[:, :7], abs=1e-6)


def test_a_policy_with_noise_and_memory_acts_alike_at_any_batch_size(dataset, source, tmp_path, monkeypatch):
    def sampled(policy, batch):
        chunk = predict(policy, batch)
        return chunk + torch.randn(chunk.shape)

    predict = ACTPolicy.predict_action_chunk
    monkeypatch.setattr(ACTPolicy, "predict_action_chunk", sampled)
    checkpoint = str(saved(tmp_path, dataset, n_action_steps=1, temporal_ensemble_coeff=0.01))
    for size in (1, 2):
        evaluate(checkpoint, source, tmp_path / str(size), time_limit=0.2, videos=0, batch_size=size)
    assert actions(tmp_path / "1", 1) == pytest.approx(actions(tmp_path / "2", 1), abs=1e-3)
    assert np.abs(actions(tmp_path / "2", 0) - actions(tmp_path / "2", 1)).max() > 0.05

    def ask(model, episodes, step):
        rows = np.array(episodes)
        batch = {STATE: (rows[:, None] * np.ones(8) / 9).astype(np.float32), "seed": 10 * rows + step}
        batch[FRONT] = np.zeros((len(rows), 32, 48, 3), np.uint8)
        return model.infer(batch | {"episode": list(map(str, episodes)), "task": ["stack"] * len(rows)})[-1]

    # When an episode ends, the rest of its batch carry on as if it had not.
    model = LeRobotCheckpoint(tmp_path / "checkpoints/last/pretrained_model", source)
    answers = []
    for later in ([0, 1], [1]):
        model.reset()
        answers.append([ask(model, later if step else [0, 1], step) for step in range(4)])
    assert np.array(answers[0]) == pytest.approx(np.array(answers[1]), abs=1e-4)


def test_a_checkpoint_for_other_pictures_is_refused(act, tmp_path):
    with pytest.raises(InputError, match=r"shape \(3, 32, 48\), and here it is \(3, 224, 224\)"):
        evaluate(str(act), "a is on b", tmp_path)
