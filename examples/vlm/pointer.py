"""A vision-language model of the SmolVLM family that answers a picture and a task with an action and its points.

Tokens are what a CPU pays for. So the picture is small and is not split into tiles, the prompt is the task alone, and
the answer is a sample's without its tags: `place 657 313 592 421`, in thousandths of the width and the height.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForImageTextToText, AutoProcessor

from toyblocks import InputError

GRID = 1000
DIGITS = 3  # of a coordinate
LONGEST_ANSWER = 24  # tokens
END = "<end_of_utterance>"

FORMAT_VERSION = 1
RECORD = "pointer.json"
LORA_RANK = 16
#: The language model's attention, and the projection that turns the vision tower's output into tokens.
LORA_TARGETS = r".*(text_model.*\.[qkvo]_proj|modality_projection\.proj)"
#: Cross-entropy holds a 4 for a 5 as wrong as a 0. So each step that a coordinate's first digit is off costs this, too.
DISTANCE_WEIGHT = 4.0
LATER_DIGIT_WEIGHT = 0.2  # until the first digit is right, the others are noise
PROJECTION_PACE = 0.05  # it has twenty times as many inputs as the other layers

_ANSWER = re.compile(rf"\s*([a-z_ ]+?)((?: \d{{{DIGITS}}} \d{{{DIGITS}}}){{1,2}})\s*")


@dataclass(frozen=True, eq=False)
class Answer:
    action: str
    points: np.ndarray  # (1 or 2, 2) as shares of the width and the height: the block, then where it should go

    def __str__(self) -> str:
        numbers = np.clip(np.round(GRID * self.points), 0, GRID - 1).astype(int)
        return " ".join([self.action, *(f"{number:0{DIGITS}d}" for number in numbers.ravel())])

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = _ANSWER.fullmatch(text)
        return cls(match[1], np.array(match[2].split(), dtype=int).reshape(-1, 2) / GRID) if match else None


def _fastest_type(device: str) -> torch.dtype:
    """Without instructions for bfloat16, it is much slower than float32."""
    has_bfloat16 = torch.cuda.is_bf16_supported() if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_bfloat16 else torch.float32


class Pointer:
    """The model `name`, a folder or a name on the Hugging Face Hub, which sees pictures at `side` by `side` pixels."""

    def __init__(self, name: str, side: int) -> None:
        self.name = name
        self.side = side
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._type = _fastest_type(self._device)
        try:
            self.model = AutoModelForImageTextToText.from_pretrained(name, dtype=self._type, use_safetensors=True)
            self._processor = AutoProcessor.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise InputError(f"Could not load the model {name}: {str(error).splitlines()[0]}") from error
        self.model.to(self._device).requires_grad_(False)
        self._parts = self.model.model
        self._parts.text_model.set_attn_implementation("eager")  # for texts this short, the faster on a CPU
        self._tokenizer = self._processor.tokenizer
        self._digits = self._tokenizer.convert_tokens_to_ids(list("0123456789"))

        config = self.model.config
        token_side = config.vision_config.patch_size * config.scale_factor
        if side <= 0 or side % token_side:
            raise InputError(f"A token of {name} covers {token_side} pixels, so the side can't be {side}.")
        edge = "<fake_token_around_image>"
        self._picture_text = f"{edge}<global-img>{'<image>' * (side // token_side) ** 2}{edge}"

    def add_adapter(self) -> list[dict]:
        """Returns the weights to train, in groups that each have a `pace`: their share of the learning rate."""
        config = LoraConfig(r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules=LORA_TARGETS)
        self.model = get_peft_model(self.model, config)
        parts = [(self._parts.text_model, 1.0), (self._parts.connector, PROJECTION_PACE)]
        return [
            {"params": [weight for weight in part.parameters() if weight.requires_grad], "pace": pace}
            for part, pace in parts
        ]

    def save(self, folder: Path, actions: Sequence[str], figures: dict) -> None:
        self.model.save_pretrained(folder)
        record = {"format_version": FORMAT_VERSION, "model": self.name, "side": self.side, "actions": actions}
        (folder / RECORD).write_text(json.dumps(record | figures, indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> tuple[Self, list[str]]:
        """What `save` left, and the actions that it was taught."""
        if not (folder / RECORD).is_file() or not (folder / "adapter_model.safetensors").is_file():
            raise InputError(f"{folder} is no folder that finetune.py has saved.")
        record = json.loads((folder / RECORD).read_text())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was saved by a later version of finetune.py.")
        pointer = cls(record["model"], record["side"])
        pointer.model = PeftModel.from_pretrained(pointer.model, folder).merge_and_unload()
        return pointer, record["actions"]

    @torch.no_grad()
    def see(self, pictures: Sequence[np.ndarray]) -> Tensor:
        """(B, patches, channels) for pictures (H, W, 3) uint8. The tower is frozen, so this can be kept."""
        size = {"longest_edge": self.side}
        inputs = self._processor.image_processor(
            [[picture] for picture in pictures],
            do_image_splitting=False,
            size=size,
            max_image_size=size,
            return_tensors="pt",
        )
        pixels = inputs["pixel_values"][:, 0].to(self._device, self._type)
        return self._parts.vision_model(pixel_values=pixels).last_hidden_state

    def _prompt(self, task: str) -> str:
        content = [{"type": "image"}, {"type": "text", "text": task.replace("<image>", "image")}]
        text = self._processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        return text.replace("<image>", self._picture_text)

    def _tokens(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The ids (B, T), padded on the left so that all texts end together, and which (B, T) are no padding."""
        tokens = self._tokenizer(
            texts, padding=True, padding_side="left", add_special_tokens=False, return_tensors="pt"
        )
        return tokens["input_ids"].to(self._device), tokens["attention_mask"].to(self._device)

    def _inputs(self, seen: Tensor, texts: Sequence[str]) -> dict[str, Tensor]:
        ids, mask = self._tokens(texts)
        embeddings = self._parts.get_input_embeddings()(ids)
        is_picture = ids[..., None] == self.model.config.image_token_id
        embeddings = embeddings.masked_scatter(is_picture, self._parts.connector(seen).to(embeddings.dtype))
        return {"inputs_embeds": embeddings, "attention_mask": mask}

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._device, torch.bfloat16, enabled=self._type == torch.bfloat16)

    def loss(self, seen: Tensor, tasks: Sequence[str], answers: Sequence[Answer]) -> Tensor:
        """Summed over an answer's tokens, and averaged over the answers."""
        endings = [f" {answer}{END}" for answer in answers]
        ids, mask = self._tokens(endings)
        is_answer = mask == 1
        labels = ids[is_answer]
        with self._autocast():
            inputs = self._inputs(seen, [self._prompt(task) + end for task, end in zip(tasks, endings, strict=True)])
            states = self._parts.text_model(**inputs, use_cache=False).last_hidden_state
            states_before_labels = states[:, -ids.shape[1] - 1 : -1][is_answer]
            logits = self.model.lm_head(states_before_labels).float()

        which_digit = labels[:, None] == labels.new_tensor(self._digits)
        is_digit = which_digit.any(dim=1)
        is_first_digit = is_digit & ~is_digit.roll(1)
        weights = torch.where(is_digit & ~is_first_digit, LATER_DIGIT_WEIGHT, 1.0)
        surprise = (weights * cross_entropy(logits, labels, reduction="none")).sum()
        chances = logits[is_first_digit][:, self._digits].softmax(dim=1)
        true_digits = which_digit[is_first_digit].int().argmax(dim=1, keepdim=True)
        distance = (chances * (torch.arange(10, device=self._device) - true_digits).abs()).sum()
        return (surprise + DISTANCE_WEIGHT * distance) / len(answers)

    @torch.no_grad()
    def _continued(self, seen: Tensor, texts: Sequence[str], **options: object) -> list[str]:
        end = self._tokenizer.convert_tokens_to_ids(END)
        with self._autocast():
            inputs = self._inputs(seen, texts)
            ids = self.model.generate(**inputs, do_sample=False, eos_token_id=end, pad_token_id=end, **options)
        return self._tokenizer.batch_decode(ids, skip_special_tokens=True)

    def answer(self, seen: Tensor, tasks: Sequence[str]) -> list[str]:
        """Whatever the model says."""
        return self._continued(seen, list(map(self._prompt, tasks)), max_new_tokens=LONGEST_ANSWER)

    def forced_points(self, seen: Tensor, tasks: Sequence[str], actions: Sequence[str]) -> np.ndarray:
        """(B, 2) the first point when the action is given and only digits may follow, which any model can answer."""
        space = self._tokenizer.encode(" ", add_special_tokens=False)
        allowed = 2 * [space, *[self._digits] * DIGITS]
        texts = self._continued(
            seen,
            [f"{self._prompt(task)} {action}" for task, action in zip(tasks, actions, strict=True)],
            max_new_tokens=len(allowed),
            prefix_allowed_tokens_fn=lambda row, so_far: allowed[len(so_far)],
        )
        return np.array([text.split() for text in texts], dtype=int) / GRID
