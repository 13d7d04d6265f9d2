"""`--layout droid`: a model that takes what openpi's DROID client sends, and nothing else."""

from typing import Any

from toyblocks.dataset.export import droid
from toyblocks.dataset.layout import IMAGES
from toyblocks.errors import InputError
from toyblocks.evaluation.policies.model_inputs import Observation
from toyblocks.evaluation.policies.models import Model, Traits
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.evaluation.suites.picture_changes import fixed_cameras


def camera_roles(benchmark: Benchmark) -> dict[str, str]:
    """Our camera for each of DROID's keys. A benchmark that is no DROID rig is refused."""
    if misfit := droid.misfit(benchmark.robot, benchmark.clock.fps):
        raise InputError(f"--layout droid: {misfit}.")
    of_look = fixed_cameras(benchmark.looks[0])
    fixed = [name for name in benchmark.cameras if name in of_look]
    on_wrist = [name for name in benchmark.cameras if name not in of_look]
    return droid.camera_roles(fixed, on_wrist, exteriors=1)


class DroidModel(Model):
    """Translates each observation for `model`. Its answers are in the action space `DROID_VELOCITY`."""

    def __init__(self, model: Model, benchmark: Benchmark) -> None:
        self._model = model
        self._robot = benchmark.robot
        self._camera_roles = camera_roles(benchmark)
        self.name = model.name
        self.traits = Traits(batched=model.traits.batched, cameras=tuple(self._camera_roles.values()))

    def infer(self, observation: Observation) -> Any:
        values = droid.encode_state(self._robot, observation["observation.state"])
        values |= {key: observation[IMAGES + camera] for key, camera in self._camera_roles.items()}
        request = {droid.OBSERVATION + key: value for key, value in values.items()}
        return self._model.infer(request | {"prompt": observation["prompt"]})

    def reset(self) -> None:
        self._model.reset()

    def close(self) -> None:
        self._model.close()
