"""A step: one product, with all that decides it. Its fingerprint covers everything that its stage is told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toyblocks.pipeline import layout
from toyblocks.pipeline.graph.code import OwnCode
from toyblocks.pipeline.layout import Piece
from toyblocks.pipeline.receipts import Product
from toyblocks.storage.digests import digest


@dataclass(frozen=True, eq=False)
class Step:
    """One product, and the call of a stage's function that makes it."""

    kind: "StepKind"
    label: str  # `layout.job_pattern`, filled in
    product: Product
    pieces: tuple[Piece, ...]
    sources: tuple["Step", ...]  # what it is made from
    lookups: tuple["Step", ...]  # what it reads besides, of which only a part counts towards its fingerprint

    @property
    def stage(self) -> str:
        return self.kind.stage


def _by_content(value: Any, files: Mapping[str, Any]) -> Any:
    """JSON `value` with each path in `files` replaced, so that a project can move without a rerun."""
    if isinstance(value, dict):
        return {key: _by_content(item, files) for key, item in value.items()}
    if isinstance(value, list):
        return [_by_content(item, files) for item in value]
    return files.get(value, value)


class StepKind:
    """Makes the steps that share a stage and its settings.

    Args:
        settings: The keyword arguments of the stage's function, as JSON values. They fill in wildcards too.
        pace: More of those, which never change the output.
        wildcards: Those that neither the settings nor a step's piece give.
        files: For each path in the settings, what stands for its content.
        also: JSON values that decide the output too, such as a hash of plug-ins.
        gpu: Whether its jobs need one.
        megabytes: The memory that one of their processes needs, where the settings tell.

    Attributes:
        code: A hash of the stage's code, with `also`.
    """

    def __init__(
        self,
        stage: str,
        code: OwnCode,
        settings: Mapping[str, Any],
        *,
        pace: Mapping[str, Any] | None = None,
        wildcards: Mapping[str, Any] | None = None,
        files: Mapping[str, Any] | None = None,
        also: Any = None,
        gpu: bool = False,
        megabytes: int = 0,
    ) -> None:
        self.stage = stage
        self.settings = {**settings, **(pace or {})}
        self.files = tuple(files or ())
        self.gpu = gpu
        self.megabytes = megabytes
        self.code = digest(code.dependencies(stage), also)
        self._wildcards = {**settings, **(wildcards or {})}
        self._job_pattern = layout.job_pattern(stage)
        self.digest = digest(stage, self.code, _by_content(dict(settings), files) if files else settings)

    def step(
        self,
        pieces: Sequence[Piece] = (),
        sources: Sequence[Step] = (),
        *,
        lookups: Sequence[Step] = (),
        looked_up: Any = None,
    ) -> Step:
        """`looked_up` stands for the part of the `lookups` that counts."""
        wildcards = self._wildcards | (vars(pieces[0]) if pieces else {})
        outputs = tuple(pattern.format_map(wildcards) for pattern in layout.STAGES[self.stage].outputs)
        episodes = [(piece.problem, piece.start, piece.stop) for piece in pieces]
        made_from = [step.product.fingerprint for step in sources]
        product = Product(outputs, digest(self.digest, episodes, made_from, looked_up))
        label = self._job_pattern.format_map(wildcards)
        return Step(self, label, product, tuple(pieces), tuple(sources), tuple(lookups))
