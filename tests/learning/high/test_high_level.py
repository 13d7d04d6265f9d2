import json
import shutil

import numpy as np
import pytest
import torch

from toyblocks import InputError, evaluate
from toyblocks.learning.high.chooser import Chooser
from toyblocks.learning.high.finder import Finder, Found
from toyblocks.learning.high.inputs import HAND_FEATURES, Inputs, cell_centres, finding_size
from toyblocks.learning.high.policy import load_high_level
from toyblocks.learning.high.reader import TRAITS, Reading
from toyblocks.learning.high.words import WordCoding, vocabulary
from toyblocks.learning.samples.episode_store import resized
from toyblocks.learning.settings import TrainSettings
from toyblocks.learning.training import loop
from toyblocks.learning.training.trainer import train
from toyblocks.tasks.language.wording import paraphrase
from toyblocks.world.blocks import COLOURS, blocks_from_names
from toyblocks.world.formulas import Fact

OF_A_REAL_ROBOT = ("observation.", "camera.", "task", "episode", "current.", "goal.camera")
TINY = ("--level", "high", "--steps", 6, "--batch-size", 4, "--width", 16)


@pytest.fixture(scope="module")
def trained(seen, tmp_path_factory):
    folder = tmp_path_factory.mktemp("high")
    train(seen, folder, TrainSettings(steps=500, batch_size=8, learning_rate=0.008, width=48, depth=1), level="high")
    return folder


@pytest.fixture(scope="module")
def tried(seen, trained, watched, tmp_path_factory):
    high = watched(load_high_level(trained), OF_A_REAL_ROBOT)
    return high, evaluate(
        "expert", seen, tmp_path_factory.mktemp("tried"), high=high, episodes=4, time_limit=9, videos=0
    )


def test_it_learns_to_command_the_skills(tried):
    """In the scenes that it was shown: four demonstrations are too few for new ones."""
    _, metrics = tried
    assert metrics["successes"] >= 3


def test_it_ends_a_skill_when_that_is_over_and_keeps_its_points_until_then(trained, tried, monkeypatch):
    monkeypatch.setattr("toyblocks.learning.high.policy.SURELY_OVER", 0.5)  # so brief a training is sure of nothing
    policy = load_high_level(trained)
    start, holding = tried[0].observations[:2]

    def under_way(observation, action):
        count = len(observation["task"])
        corner = np.ones((count, 2))
        current = {
            "action": [action] * count,
            "finished": [False] * count,
            "seconds": [2.0] * count,
            "position": corner,
            "position_target": corner,
        }
        return policy.infer(observation | {f"current.{key}": value for key, value in current.items()})

    answer = under_way(start, "pick")
    assert not answer["done"].any()
    assert (answer["goal.position"] == 1).all()
    answer = under_way(holding, "pick")
    assert answer["done"].all()
    assert set(answer["goal.action"]) == {"place"}
    answer = under_way(holding, "place")
    assert not answer["done"].any()
    assert (answer["goal.position"] > 1).all()
    assert (answer["goal.position_target"] == 1).all()


def test_larger_pictures_give_the_same_points_in_their_own_pixels(trained, tried):
    start = tried[0].observations[0]
    doubled = {
        "observation.images.front": start["observation.images.front"].repeat(2, axis=1).repeat(2, axis=2),
        "camera.front.intrinsics": 2 * start["camera.front.intrinsics"],
    }
    # Shrinking blurs a little, which may tip so brief a training to another block. So both get the same blur.
    _, height, width, _ = start["observation.images.front"].shape
    shrunk = np.stack([resized(picture, (width, height)) for picture in doubled["observation.images.front"]])
    assert np.abs(shrunk.astype(int) - start["observation.images.front"]).mean() < 3
    policy = load_high_level(trained)
    small = policy.infer(start | {"observation.images.front": shrunk})
    large = policy.infer(start | doubled)
    for point in ("goal.position", "goal.position_target"):
        assert large[point] == pytest.approx(2 * small[point], abs=0.01)


def test_words_choose_the_blocks_in_wordings_that_were_held_out(trained):
    """The chooser alone, shown four blocks of known colours."""
    rng = np.random.default_rng(0)

    def problems(count, held_out):
        colours = np.array([rng.permutation(len(COLOURS))[:4] for _ in range(count)])
        slots = np.array([rng.permutation(4)[:2] for _ in range(count)])
        texts = []
        for row, pair in zip(colours, slots, strict=True):
            names = [COLOURS[index] for index in row]
            goal = Fact("on", tuple(names[slot] for slot in pair))
            texts.append(paraphrase(goal, blocks_from_names(names), rng, held_out))
        return torch.from_numpy(colours), torch.from_numpy(slots), texts

    words = vocabulary(problems(200, held_out=False)[2], COLOURS)
    design = load_high_level(trained).design.model_copy(update={"words": words, "colours": COLOURS, "size": (8, 8)})
    torch.manual_seed(0)
    chooser = Chooser(design)

    def logits(colours, texts, garbling):
        count = len(texts)
        zeros = torch.zeros
        numbers = torch.from_numpy(WordCoding(design).encode(texts, garbling))
        places = zeros(count, 2, *cell_centres(design).shape[:2])
        inputs = Inputs(zeros(count, 3, 8, 8), places, zeros(count, HAND_FEATURES), zeros(count, 2), numbers)
        found = Found(zeros(count, 4) == 0, zeros(count, 4), zeros(count, 4, 2), torch.ones(count, 4))
        kinds = torch.nn.functional.one_hot(colours, len(COLOURS) + 1).log()
        reading = Reading(kinds, zeros(count, 4, len(design.glyphs) + 1), zeros(count, 4, TRAITS))
        choice = chooser(inputs, Finder(finding_size(design))(inputs.pictures), found, reading)
        return torch.stack([choice.blocks, choice.anchors[:, :-1]], dim=2)

    optimizer = torch.optim.Adam(chooser.parameters(), lr=3e-3)
    for _ in range(100):
        colours, slots, texts = problems(16, held_out=False)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits(colours, texts, rng), slots).backward()
        optimizer.step()
    colours, slots, texts = problems(200, held_out=True)
    assert "atop" in " ".join(texts) and "atop" not in words
    assert (logits(colours, texts, None).argmax(dim=1) == slots).float().mean() > 0.97


def test_a_resumed_run_ends_with_the_same_weights(filmed, toyblocks, tmp_path, monkeypatch):
    def interrupt(progress):
        if progress.step == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(loop, "HELD_OUT_REPORTS", 1)
    toyblocks("train", filmed, "--out", tmp_path / "whole", *TINY)
    with pytest.raises(KeyboardInterrupt):
        train(
            filmed, tmp_path / "broken", TrainSettings(steps=6, batch_size=4, width=16), level="high", report=interrupt
        )
    printed = toyblocks("train", filmed, "--out", tmp_path / "broken", *TINY, "--workers", 1)
    assert "Resuming at step 3/6" in printed
    assert "held-out loss" in printed and "right block" in printed
    assert (tmp_path / "broken/high.safetensors").read_bytes() == (tmp_path / "whole/high.safetensors").read_bytes()
    assert {path.suffix for path in (tmp_path / "whole").iterdir() if path.name[0] != "."} == {".json", ".safetensors"}


def test_both_levels_train_and_run_together_on_another_robot_and_camera(lab, seen, toyblocks, tmp_path):
    high, low = tmp_path / "high", tmp_path / "low"
    toyblocks("train", lab, "--out", high, "--level", "high", "--minutes", 0.001)
    toyblocks("train", lab, "--out", low, "--input", "images", "--steps", 1, "--batch-size", 2)
    brief = ("--episodes", 2, "--time-limit", 1, "--videos", 0, "--out", tmp_path / "eval")
    assert "0 of 2" in toyblocks("eval", "--policy", low, "--high", high, "--dataset", lab, *brief)
    assert "so101" in toyblocks("eval", "--high", high, "--dataset", seen, *brief, status=2)
    assert "another --out" in toyblocks("train", lab, "--out", low, *TINY, status=2)
    assert "another --out" in toyblocks("train", lab, "--out", high, "--steps", 1, status=2)


def test_it_needs_pictures(filmed, unfilmed, toyblocks, tmp_path):
    assert "render.passes" in toyblocks("train", unfilmed, "--out", tmp_path / "out", *TINY, status=2)
    assert "no --input poses" in toyblocks(
        "train", filmed, "--out", tmp_path / "out", *TINY, "--input", "poses", status=2
    )
    assert not (tmp_path / "out").exists()


def test_damaged_and_later_checkpoints_are_named(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "copy")
    description = json.loads((folder / "high.json").read_text())
    (folder / "high.json").write_text(json.dumps(description | {"format_version": 99}))
    with pytest.raises(InputError, match="newer ToyBlocks"):
        load_high_level(folder)
    (folder / "high.json").write_text(json.dumps(description))
    (folder / "high.safetensors").write_bytes((trained / "high.safetensors").read_bytes()[:1000])
    with pytest.raises(InputError, match=r"high\.safetensors is cut short"):
        load_high_level(folder)
