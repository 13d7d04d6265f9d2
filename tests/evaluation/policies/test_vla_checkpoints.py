"""Checkpoints as `lerobot-train` leaves them, of a SmolVLA and a Diffusion policy that are built small here."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch
import transformers
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.scripts import lerobot_train
from tokenizers import Tokenizer, models, pre_tokenizers

from toyblocks.errors import InputError
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.policies.lerobot_checkpoint import LeRobotCheckpoint
from toyblocks.evaluation.suites.loading import from_experiment

IMAGES = "observation.images."
RENAMED = {f"{IMAGES}wrist": f"{IMAGES}camera1", f"{IMAGES}front": f"{IMAGES}camera2"}
QUICK = {"time_limit": 0.2, "videos": 0}


def save_small_vlm(folder):
    special = {"fake_image_token": "<fake>", "global_image_token": "<global>", "image_token": "<image>"}
    words = ["<pad>", "<unk>", *special.values(), "Put", "the", "red", "block", "on", "K", "."]
    splitter = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, pad_token="<pad>", unk_token="<unk>", extra_special_tokens=special
    )
    pictures = transformers.SmolVLMImageProcessor()
    videos = transformers.SmolVLMVideoProcessor()
    transformers.SmolVLMProcessor(pictures, tokenizer, videos).save_pretrained(folder)
    layers = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = layers | {"model_type": "llama", "num_key_value_heads": 2, "vocab_size": len(words), "pad_token_id": 0}
    vision = layers | {"image_size": 32, "patch_size": 8}
    transformers.SmolVLMConfig(text_config=text, vision_config=vision, pad_token_id=0).save_pretrained(folder)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Like lerobot/smolvla_base: three cameras of another size, and the six numbers of another robot."""
    folder = tmp_path_factory.mktemp("smolvla")
    save_small_vlm(folder / "vlm")
    inputs = {f"{IMAGES}camera{number}": PolicyFeature(FeatureType.VISUAL, (3, 256, 256)) for number in (1, 2, 3)}
    config = make_policy_config(
        "smolvla",
        input_features=inputs | {"observation.state": PolicyFeature(FeatureType.STATE, (6,))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (6,))},
        vlm_model_name=str(folder / "vlm"),
        resize_imgs_with_padding=(32, 32),
        num_vlm_layers=2,
        chunk_size=4,
        n_action_steps=4,
        num_steps=2,
        device="cpu",
        push_to_hub=False,
    )
    torch.manual_seed(0)
    for part in (get_policy_class("smolvla")(config), *make_pre_post_processors(config)):
        part.save_pretrained(folder / "base")
    return folder / "base"


def trained(out, dataset, *flags):
    arguments = ["--dataset.repo_id=local/toy", f"--dataset.root={dataset}", "--dataset.video_backend=pyav"]
    arguments += ["--policy.device=cpu", "--policy.push_to_hub=false", "--trackio.enable=false", "--steps=2"]
    arguments += ["--batch_size=2", "--num_workers=0", f"--output_dir={out}", *flags]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["lerobot-train", *arguments])
        lerobot_train.main()
    return out


def tuned(out, dataset, base, *flags):
    fast = ["--policy.optimizer_lr=0.05", "--policy.scheduler_warmup_steps=0"]
    return trained(out, dataset, f"--policy.path={base}", f"--rename_map={json.dumps(RENAMED)}", *fast, *flags)


@pytest.fixture(scope="module")
def fine_tuned(base, dataset, tmp_path_factory):
    return tuned(tmp_path_factory.mktemp("tuned") / "run", dataset, base)


def model_folder(run):
    return run / "checkpoints/last/pretrained_model"


def answer(model, **changes):
    observation = {IMAGES + name: np.full((1, 32, 48, 3), 90, np.uint8) for name in ("front", "wrist")}
    observation |= {"observation.state": np.zeros((1, 8), np.float32), "task": ["Put the red block"], "seed": [1]}
    model.reset()
    return model.infer(observation | changes)


def actions(out):
    return np.load(out / "episodes/nominal/000001.npz")["actions"]


def test_a_fine_tuned_vla_gets_its_cameras_under_the_base_models_names(fine_tuned, source, tmp_path):
    model = LeRobotCheckpoint(model_folder(fine_tuned), source)
    assert model.traits.cameras == ("wrist", "front")
    usual = answer(model)
    assert usual.shape == (1, 4, 8) and np.array_equal(usual, answer(model))
    for key in RENAMED:
        assert not np.array_equal(usual, answer(model, **{key: np.zeros((1, 32, 48, 3), np.uint8)}))
    assert not np.array_equal(usual, answer(model, task=["Put the K block"]))

    for size in (1, 2):
        assert evaluate(str(fine_tuned), source, tmp_path / str(size), batch_size=size, **QUICK)["episodes"] == 2
    assert actions(tmp_path / "1") == pytest.approx(actions(tmp_path / "2"), abs=1e-3)


@pytest.mark.parametrize(
    ("rig", "message"),
    [("fps: 50", "acts at 25 Hz, and these episodes run at 50"), ("robot: ur5e_robotiq", "ur5e_robotiq")],
)
def test_it_is_refused_on_another_rig(fine_tuned, tmp_path, rig, message):
    (tmp_path / "other.yaml").write_text(f"tasks: [{{generator: stack}}]\n{rig}")
    with pytest.raises(InputError, match=message):
        evaluate(str(fine_tuned), from_experiment(str(tmp_path / "other.yaml")), tmp_path / "out", **QUICK)


def test_a_lora_adapter_is_put_on_its_base(base, dataset, source, tmp_path):
    run = tuned(tmp_path / "run", dataset, base, "--peft.method_type=LORA", "--peft.r=2")
    assert not (model_folder(run) / "model.safetensors").exists()
    assert evaluate(str(run), source, tmp_path / "out", **QUICK)["episodes"] == 2

    without_adapter = shutil.copytree(model_folder(run), tmp_path / "plain", ignore=shutil.ignore_patterns("adapter*"))
    shutil.copy(base / "model.safetensors", without_adapter)
    adapted, plain = (answer(LeRobotCheckpoint(folder, source)) for folder in (model_folder(run), without_adapter))
    assert np.abs(adapted - plain).max() > 1e-3

    description = model_folder(run) / "adapter_config.json"
    description.write_text(description.read_text().replace(str(base), str(tmp_path / "moved")))
    with pytest.raises(InputError, match=r"LoRA adapter for '.*moved'"):
        evaluate(str(run), source, tmp_path / "out", **QUICK)


def test_a_diffusion_policy_acts_alike_at_any_batch_size(dataset, source, tmp_path):
    small = {"down_dims": "[8,16]", "n_groups": 2, "diffusion_step_embed_dim": 8, "spatial_softmax_num_keypoints": 2}
    small |= {"horizon": 4, "n_action_steps": 2, "drop_n_last_frames": 1, "num_inference_steps": 3}
    small |= {
        "type": "diffusion",
        "pretrained_backbone_weights": "null",
        "use_separate_rgb_encoder_per_camera": "false",
    }
    run = trained(tmp_path / "run", dataset, *(f"--policy.{key}={value}" for key, value in small.items()))
    for size in (1, 2):
        evaluate(str(run), source, tmp_path / str(size), batch_size=size, **QUICK)
    assert np.ptp(actions(tmp_path / "1"), axis=0).max() > 0.01
    assert actions(tmp_path / "1") == pytest.approx(actions(tmp_path / "2"), abs=1e-2)
