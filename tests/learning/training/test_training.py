import json
import shutil
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.suites.loading import from_dataset
from toyblocks.learning.models.chunks import CHUNK_SIZE
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.models.policy import load_policy
from toyblocks.learning.samples import pools
from toyblocks.learning.settings import Design, TrainSettings
from toyblocks.learning.training import loop
from toyblocks.learning.training.learner import Learner
from toyblocks.learning.training.trainer import train

TINY = TrainSettings(steps=12, batch_size=4, width=16, depth=1)
FLAGS = ["--steps", 12, "--batch-size", 4, "--width", 16, "--depth", 1]


@pytest.fixture(scope="module")
def tiny(unfilmed, tmp_path_factory):
    train(unfilmed, out := tmp_path_factory.mktemp("tiny"), TINY)
    return out


def test_the_flow_keeps_two_ways_apart_where_regression_would_take_their_mean():
    torch.manual_seed(0)
    network = FlowNetwork(Design(actions=("pick",), cameras=(), width=32, depth=2), scene_features=0)
    optimizer, nothing = torch.optim.Adam(network.parameters(), 0.01), torch.zeros(128, 32)
    for _ in range(120):
        chunks = torch.randn(128, 1).sign().expand(-1, CHUNK_SIZE)
        optimizer.zero_grad()
        network.loss(nothing, chunks, torch.randn_like(chunks), torch.rand(128, 1) ** 2).backward()
        optimizer.step()
    drawn = network.sample(nothing, torch.randn(128, CHUNK_SIZE), 4).mean(dim=1)
    assert (drawn > 0.7).sum() > 40
    assert (drawn < -0.7).sum() > 40


def test_a_pose_policy_learns_to_stack_in_closed_loop(unfilmed, tmp_path):
    """Of the scenes that it was shown: six demonstrations are too few for new ones."""
    train(
        unfilmed, tmp_path / "policy", TrainSettings(steps=640, batch_size=96, width=64, depth=3, learning_rate=0.008)
    )
    metrics = evaluate(
        str(tmp_path / "policy"), from_dataset(unfilmed), tmp_path / "out", episodes=6, time_limit=7, videos=0
    )
    assert metrics["successes"] >= 3
    assert metrics["skills"]["pick"]["successes"] >= 3


@pytest.mark.parametrize("given", ["poses", "images"])
def test_a_resumed_run_ends_with_the_same_weights(filmed, toyblocks, tmp_path, monkeypatch, given):
    def interrupt(progress):
        if progress.step == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(loop, "HELD_OUT_REPORTS", 2)
    monkeypatch.setattr(pools, "POOL_BYTES", 2**15)  # so that it stops in one pool and goes on to the next
    settings = TINY.model_copy(update={"input": given})
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    whole = train(filmed, unbroken, settings)
    with pytest.raises(KeyboardInterrupt):
        train(filmed, broken, settings, report=interrupt)
    assert (broken / "policy.safetensors").read_bytes() != (unbroken / "policy.safetensors").read_bytes()
    printed = toyblocks("train", filmed, "--out", broken, *FLAGS, "--input", given, "--workers", 1)
    assert "Resuming at step 5/12" in printed
    assert "step 12/12, loss" in printed
    assert f"held-out loss {whole.progress.held_out[-1][1]['loss']:.4f}" in printed
    assert (broken / "policy.safetensors").read_bytes() == (unbroken / "policy.safetensors").read_bytes()
    assert {path.suffix for path in broken.rglob("*") if path.name[0] != "."} == {".json", ".safetensors"}


def test_minutes_are_a_budget_of_cpu_time_that_a_resumed_run_goes_on_with(unfilmed, toyblocks, tmp_path, monkeypatch):
    """On a clock by which each step takes a second."""
    rates = []
    learn = Learner.learn

    def timed_learn(learner, step, loss, learning_rate):
        rates.append(learning_rate)
        learn(learner, step, loss, learning_rate)

    def interrupt(progress):
        if progress.step == 50:
            raise KeyboardInterrupt

    monkeypatch.setattr(Learner, "learn", timed_learn)
    monkeypatch.setattr(loop, "time", SimpleNamespace(process_time=lambda: len(rates), monotonic=lambda: len(rates)))
    with pytest.raises(KeyboardInterrupt):
        train(unfilmed, tmp_path, TrainSettings(minutes=2.5, batch_size=4, width=16, depth=1), report=interrupt)
    flags = ["train", unfilmed, "--out", tmp_path, *FLAGS[2:], "--minutes", 2.5]
    printed = toyblocks(*flags)
    assert "Resuming at step 42" in printed
    assert "for 150 steps, in 2.5 CPU-minutes" in printed
    assert rates[-1] == pytest.approx(0.004 / 150)
    steps_taken = len(rates)
    toyblocks(*flags)
    assert len(rates) == steps_taken


def test_held_out_loss_tells_memory_from_skill(unfilmed, toyblocks, tmp_path):
    result = train(unfilmed, tmp_path / "few", TrainSettings(demonstrations=1, steps=150, width=64, depth=2))
    assert len(result.progress.held_out) == loop.HELD_OUT_REPORTS
    assert result.progress.held_out[-1][1]["loss"] > 2 * result.progress.losses[-1][1]
    assert "No scenes were held out" in toyblocks("train", unfilmed, "--out", tmp_path / "all", *FLAGS)


def test_a_run_that_diverges_says_so(filmed, tmp_path):
    wild = TINY.model_copy(update={"input": "images", "learning_rate": 1e30})
    with pytest.raises(ToyBlocksError, match="Lower --learning-rate"):
        train(filmed, tmp_path, wild)


def test_the_same_motions_in_another_look_are_other_demonstrations(build_dataset, tmp_path):
    def filmed_in(look):
        (folder := tmp_path / look).mkdir()
        render = {"size": [16, 16], "passes": [{"name": "one", "look": look}]}
        return build_dataset(folder, fps=5, tasks=[{"generator": "stack"}], episodes=1, render=render)

    settings = TINY.model_copy(update={"input": "images", "steps": 1})
    train(filmed_in("plain"), tmp_path / "policy", settings)
    with pytest.raises(InputError, match="other demonstrations"):
        train(filmed_in("randomized"), tmp_path / "policy", settings)


def test_another_run_is_not_overwritten(unfilmed, filmed, tiny, toyblocks):
    before = (tiny / "policy.safetensors").read_bytes()
    assert "seed 0, not 1" in toyblocks("train", unfilmed, "--out", tiny, *FLAGS, "--seed", 1, status=2)
    assert "other demonstrations" in toyblocks("train", filmed, "--out", tiny, *FLAGS, status=2)
    assert (tiny / "policy.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input", "images"], "no video of the camera 'front'"),
        (["--demonstrations", 10], "has 9 demonstrations"),
        (["--learning-rate", "nan"], "--learning-rate nan"),
        (["--minutes", 0], "--minutes 0"),
        (["--minutes", 1, "--steps", 5], "takes the place of --steps"),
        (["--batch-size", 0], "--batch-size 0"),
    ],
)
def test_bad_options_are_named(unfilmed, toyblocks, tmp_path, flags, message):
    assert message in toyblocks("train", unfilmed, "--out", tmp_path, *flags, status=2)


def test_eval_runs_a_checkpoint_under_the_oracle_high_level(unfilmed, tiny, toyblocks, tmp_path):
    arguments = ["eval", "--policy", tiny, "--dataset", unfilmed, "--out", tmp_path, "--episodes", 1, "--videos", 0]
    toyblocks(*arguments, "--time-limit", 1)
    assert json.loads((tmp_path / "metrics.json").read_text())["settings"]["oracle"] == "high"
    assert "under the oracle 'high'" in toyblocks(*arguments, "--oracle", "low", status=2)


@pytest.mark.parametrize("mark", [-1.0, 1.0])
def test_only_the_policys_done_output_ends_a_try(unfilmed, tiny, tmp_path, mark):
    policy = load_policy(tiny)
    with torch.no_grad():
        policy._perception.flow.end.weight.zero_()
        policy._perception.flow.end.bias.copy_(torch.tensor([0, 0, 0, 0, 0, 0, 1, mark]).repeat(CHUNK_SIZE // 8))
    metrics = evaluate(policy, from_dataset(unfilmed), tmp_path, oracle="high", episodes=1, time_limit=0.3, videos=0)
    assert ("pick" in metrics["skills"]) == (mark > 0)


def test_damaged_checkpoints_are_named(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "copy")
    described = json.loads((folder / "policy.json").read_text())
    assert all(weight.isfinite().all() for weight in load_file(folder / "policy.safetensors").values())
    for change, message in [
        ({"format_version": 3}, "newer ToyBlocks"),
        ({"design": described["design"] | {"width": 4096}}, "policy.safetensors is .* from another policy"),
        ({"design": described["design"] | {"depth": 10**9}}, "policy.json: design.depth"),
    ]:
        (folder / "policy.json").write_text(json.dumps(described | change))
        with pytest.raises(InputError, match=message):
            load_policy(folder)
    (folder / "policy.json").write_text(json.dumps(described))
    (folder / "policy.safetensors").write_bytes((tiny / "policy.safetensors").read_bytes()[:-9])
    with pytest.raises(InputError, match="cut short"):
        load_policy(folder)


def test_a_file_that_the_user_has_edited_or_added_is_kept(unfilmed, tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "copy")
    (folder / "policy.json").write_text("my notes")
    (folder / "loss.png").write_text("my plot")
    train(unfilmed, folder, TINY)
    assert (folder / "kept/policy.json").read_text() == "my notes" and (folder / "loss.png").read_text() == "my plot"
    assert load_policy(folder).design == load_policy(tiny).design
