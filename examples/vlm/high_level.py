"""The fine-tuned model as a high level:

VLM=results/vlm toyblocks eval --high examples/vlm/high_level.py:HighLevel --experiment ... --out ...
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
from pointer import Answer, Pointer

#: In place of an answer that can't be read: the arm waits.
NO_ANSWER = Answer("done", np.array([[0.5, 0.5]]))


class HighLevel:
    batched = True

    def __init__(self) -> None:
        self._pointer, self._actions = Pointer.load(Path(os.environ.get("VLM", "results/vlm")))

    def _read(self, text: str) -> Answer:
        answer = Answer.parse(text)
        return answer if answer and answer.action in self._actions else NO_ANSWER

    def infer(self, observation: dict[str, Any]) -> dict[str, Any]:
        pictures = observation[f"observation.images.{observation['goal.camera'][0]}"]
        _, height, width, _ = pictures.shape
        texts = self._pointer.answer(self._pointer.see(pictures), observation["task"])
        answers = list(map(self._read, texts))
        return {
            "goal.action": [answer.action for answer in answers],
            "goal.position": [answer.points[0] * (width, height) for answer in answers],
            "goal.position_target": [answer.points[-1] * (width, height) for answer in answers],
        }
