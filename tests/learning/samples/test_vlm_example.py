"""examples/vlm, with a SmolVLM of a few thousand weights that is built here."""

import importlib
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from toyblocks.learning.samples.pointing import export_pointing

EXAMPLE = Path(__file__).parents[3] / "examples/vlm"
SIDE = 32
SPECIAL = ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>", "<pad>"]
TEMPLATE = "User:<image>{{ messages[0]['content'][1]['text'] }}<end_of_utterance>Assistant:"


@pytest.fixture(scope="module")
def pointer():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLE)
        yield importlib.import_module("pointer")


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny_model")
    tokens = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    splitter = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    splitter.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    splitter.decoder = decoders.ByteLevel()
    splitter.add_special_tokens(SPECIAL)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="<pad>")
    pictures = transformers.Idefics3ImageProcessor()
    transformers.Idefics3Processor(pictures, tokenizer, chat_template=TEMPLATE).save_pretrained(folder)

    layers = {"hidden_size": 64, "intermediate_size": 32, "num_attention_heads": 4, "initializer_range": 0.1}
    config = transformers.Idefics3Config(
        vision_config={**layers, "num_hidden_layers": 1, "image_size": SIDE, "patch_size": 8},
        text_config={**layers, "model_type": "llama", "num_hidden_layers": 2, "vocab_size": len(tokens)},
        image_token_id=0,
        pad_token_id=SPECIAL.index("<pad>"),
        scale_factor=2,
    )
    torch.manual_seed(0)
    model = transformers.Idefics3ForConditionalGeneration(config)
    torch.nn.init.normal_(model.lm_head.weight, std=0.3)  # it is frozen, so it must be able to say something firmly
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def samples(filmed, tmp_path_factory):
    """Its validation samples are its first two training samples, which even this model can learn."""
    folder = tmp_path_factory.mktemp("samples")
    export_pointing(filmed, folder, per_decision=1)
    rows = [json.loads(line) for line in (folder / "samples.jsonl").read_text().splitlines()[:2]]
    rows += [row | {"split": "validation"} for row in rows]
    (folder / "samples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def finetune(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["finetune.py", *map(str, arguments)])
        runpy.run_path(str(EXAMPLE / "finetune.py"), run_name="__main__")


@pytest.fixture(scope="module")
def tuned(pointer, tiny_model, samples, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned")
    finetune(samples, "--model", tiny_model, "--side", SIDE, "--steps", 300, "--out", out)
    return out


@given(action=st.sampled_from(["pick", "flip left"]), shares=st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_an_answer_reads_back(pointer, action, shares):
    points = np.reshape(shares, (2, 2))
    answer = pointer.Answer.parse(f" {pointer.Answer(action, points)}")
    assert answer.action == action
    assert answer.points == pytest.approx(points, abs=0.0011)


@pytest.mark.parametrize("text", ["", "pick", "pick 100", "pick 100 200 300", "The block is at 100 200."])
def test_other_text_is_no_answer(pointer, text):
    assert pointer.Answer.parse(text) is None


def test_fine_tuning_teaches_the_format_and_the_points(tuned):
    figures = json.loads((tuned / "pointer.json").read_text())
    assert figures["before"]["parsed"] == 0
    assert figures["after"]["parsed"] == figures["after"]["right_action"] == 1
    assert figures["after"]["error"] < 1 < figures["before"]["error"]


def test_the_saved_model_answers_in_pixels_and_runs_as_a_high_level(
    tuned, samples, filmed, toyblocks, tmp_path, monkeypatch
):
    monkeypatch.setenv("VLM", str(tuned))
    rows = [json.loads(line) for line in (samples / "samples.jsonl").read_text().splitlines()[:2]]
    observation = {
        "observation.images.front": np.stack([Image.open(samples / row["image"]) for row in rows]),
        "goal.camera": ["front", "front"],
        "task": [row["task"] for row in rows],
    }
    answer = runpy.run_path(str(EXAMPLE / "high_level.py"))["HighLevel"]().infer(observation)
    assert answer["goal.action"] == ["pick", "place"]
    assert answer["goal.position_target"][1] == pytest.approx(rows[1]["points"][1], abs=1)

    high = f"{EXAMPLE / 'high_level.py'}:HighLevel"
    brief = ("--episodes", 1, "--time-limit", 5, "--videos", 0)
    toyblocks("eval", "--high", high, "--dataset", filmed, "--out", tmp_path, *brief)
    assert json.loads((tmp_path / "metrics.json").read_text())["skills"]["pick"]["successes"] >= 1


def test_wrong_folders_are_refused_and_left_alone(tiny_model, samples, tuned, tmp_path, capsys):
    cases = {
        "is in use": (samples, "--out", tuned),
        "export pointing": (tmp_path, "--out", tmp_path / "out"),
        "Could not load": (samples, "--model", tmp_path, "--out", tmp_path / "out"),
        "covers 16 pixels": (samples, "--model", tiny_model, "--side", 24, "--out", tmp_path / "out"),
    }
    for message, arguments in cases.items():
        with pytest.raises(SystemExit) as stop:
            finetune(*arguments)
        assert stop.value.code == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
