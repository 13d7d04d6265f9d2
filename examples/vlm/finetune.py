"""Fine-tune SmolVLM with LoRA on the samples of `toyblocks export pointing`, and measure how well it points."""

import argparse
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from pointer import Answer, Pointer
from torch import Tensor

from toyblocks import InputError

BATCH_SIZE = 8
ANSWERS_AT_ONCE = 48
LEARNING_RATE = 6e-4  # at its peak, after which it falls to zero in a straight line
WARM_UP = 0.03  # of the budget
LARGEST_GRADIENT = 1.0
STEPS_A_LINE = 20


@dataclass(frozen=True, eq=False)
class Sample:
    picture: Path
    task: str
    answer: Answer


def read_export(folder: Path) -> tuple[dict[str, list[Sample]], np.ndarray]:
    """The samples by split, and the pictures' width and height."""
    if not (folder / "export.json").is_file():
        raise InputError(f"{folder} is no folder that `toyblocks export pointing` has written.")
    size = np.array(json.loads((folder / "export.json").read_text())["size"])
    splits: dict[str, list[Sample]] = {"train": [], "validation": []}
    for line in (folder / "samples.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        answer = Answer(row["action"], np.array(row["points"]) / size)
        splits[row["split"]].append(Sample(folder / row["image"], row.get("task", row["prompt"]), answer))
    for split, samples in splits.items():
        if not samples:
            raise InputError(f"{folder} has no '{split}' samples. `dataset.validation` holds out a share of scenes.")
    return splits, size


class Sight:
    """Runs the vision tower once for each picture."""

    def __init__(self, pointer: Pointer) -> None:
        self._pointer = pointer
        self._seen: dict[Sample, Tensor] = {}

    def __call__(self, samples: Sequence[Sample]) -> Tensor:
        if new := [sample for sample in samples if sample not in self._seen]:
            pictures = [np.array(Image.open(sample.picture)) for sample in new]
            self._seen.update(zip(new, self._pointer.see(pictures), strict=True))
        return torch.stack([self._seen[sample] for sample in samples])


def shuffled_batches(samples: list[Sample], rng: np.random.Generator) -> Iterator[list[Sample]]:
    while True:
        for batch in batched(rng.permutation(len(samples)), BATCH_SIZE):
            yield [samples[index] for index in batch]


def train(pointer: Pointer, sight: Sight, batches: Iterator[list[Sample]], minutes: float, steps: int | None) -> int:
    """For `steps` if they are given, and else for `minutes` of CPU time. Returns how many steps it took."""
    optimizer = torch.optim.AdamW(pointer.add_adapter(), betas=(0.9, 0.98), weight_decay=0, fused=True)
    started = time.process_time()
    losses: list[float] = []
    while (spent := len(losses) / steps if steps else (time.process_time() - started) / 60 / minutes) < 1:
        batch = next(batches)
        loss = pointer.loss(sight(batch), [sample.task for sample in batch], [sample.answer for sample in batch])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(pointer.model.parameters(), LARGEST_GRADIENT)
        for group in optimizer.param_groups:
            group["lr"] = group["pace"] * LEARNING_RATE * min(spent / WARM_UP, 1 - spent)
        optimizer.step()
        losses.append(loss.item())
        if len(losses) % STEPS_A_LINE == 0:
            print(f"{spent:.0%}: step {len(losses)}, loss {np.mean(losses[-STEPS_A_LINE:]):.2f}", flush=True)
    return len(losses)


def pixel_errors(points: np.ndarray, samples: list[Sample], size: np.ndarray) -> dict:
    """Of a first point (N, 2) for each sample: the mean with its standard error, and the means by action."""
    errors = np.linalg.norm((points - [sample.answer.points[0] for sample in samples]) * size, axis=1)
    actions = np.array([sample.answer.action for sample in samples])
    by_action = {str(action): errors[actions == action].mean() for action in np.unique(actions)}
    return {"error": errors.mean(), "standard_error": errors.std() / np.sqrt(len(errors)), "by_action": by_action}


def baseline(training: list[Sample], tests: list[Sample], size: np.ndarray) -> dict:
    """Without a look at the picture: the mean point of the training samples that have the same action."""
    points = np.array([sample.answer.points[0] for sample in training])
    actions = np.array([sample.answer.action for sample in training])
    means = {action: points[actions == action].mean(axis=0) for action in np.unique(actions)}
    guesses = [means.get(sample.answer.action, points.mean(axis=0)) for sample in tests]
    return pixel_errors(np.array(guesses), tests, size)


def measure(pointer: Pointer, sight: Sight, tests: list[Sample], size: np.ndarray) -> dict:
    texts: list[str] = []
    points = []
    for batch in batched(tests, ANSWERS_AT_ONCE):
        tasks = [sample.task for sample in batch]
        texts += pointer.answer(sight(batch), tasks)
        points.append(pointer.forced_points(sight(batch), tasks, [sample.answer.action for sample in batch]))
    answers = list(map(Answer.parse, texts))
    is_right = [bool(one and one.action == sample.answer.action) for one, sample in zip(answers, tests, strict=True)]
    return pixel_errors(np.concatenate(points), tests, size) | {
        "parsed": np.mean([answer is not None for answer in answers]),
        "right_action": np.mean(is_right),
        "first_answer": texts[0],
    }


def show(name: str, figures: dict) -> None:
    line = f"{name}: the block's point is off by {figures['error']:.1f} ± {figures['standard_error']:.1f} pixels"
    if "parsed" in figures:
        line += f"; {figures['parsed']:.0%} of answers parse, and {figures['right_action']:.0%} have the right action"
    print(line, flush=True)


def finetune(options: argparse.Namespace) -> None:
    if options.out.exists() and (not options.out.is_dir() or any(options.out.iterdir())):
        raise InputError(f"{options.out} is in use. Choose another --out.")
    splits, size = read_export(options.samples)
    rng = np.random.default_rng(options.seed)
    torch.manual_seed(options.seed)
    training = splits["train"][: options.pictures]
    tests = splits["validation"][: options.tests]
    pointer = Pointer(options.model, options.side)
    options.out.mkdir(parents=True, exist_ok=True)
    sight = Sight(pointer)

    figures = {"mean point": baseline(training, tests, size), "before": measure(pointer, sight, tests, size)}
    for name, values in figures.items():
        show(name, values)
    steps = train(pointer, sight, shuffled_batches(training, rng), options.minutes, options.steps)
    figures["after"] = measure(pointer, sight, tests, size)
    show("after", figures["after"])
    actions = sorted({sample.answer.action for sample in training})
    pointer.save(options.out, actions, {"steps": steps, "pictures": len(training), "tests": len(tests), **figures})


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def duration(text: str) -> float:
    if not 0 < float(text) < np.inf:
        raise ValueError
    return float(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("samples", type=Path, help="The folder that `toyblocks export pointing` wrote.")
    parser.add_argument("--out", type=Path, default=Path("results/vlm"), help="For the adapter and the figures.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="A Hub name or a folder.")
    parser.add_argument("--side", type=count, default=192, help="Pixels that pictures are scaled to; its own is 512.")
    parser.add_argument("--minutes", type=duration, default=10, help="CPU time to train for.")
    parser.add_argument("--steps", type=count, help="Gradient steps, in place of --minutes.")
    parser.add_argument("--pictures", type=count, help="How many training samples to use, if not all.")
    parser.add_argument("--tests", type=count, default=144, help="How many validation samples to measure on.")
    parser.add_argument("--seed", type=int, default=0, help="Decides the adapter's first weights and the order.")
    try:
        finetune(parser.parse_args())
    except InputError as error:
        parser.exit(2, f"{error}\n")
