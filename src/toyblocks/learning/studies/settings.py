"""A study file: which policies are trained on which datasets, what they are tested on, and what is compared."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, field_validator, model_validator

from toyblocks.config.settings import Name, Settings
from toyblocks.errors import suggest
from toyblocks.experiment.evaluation import MAX_SECONDS, RECORDED, Suite
from toyblocks.learning.settings import TrainSettings
from toyblocks.tasks.sources import TaskSettings

LONGEST_LABEL = 40  # characters that a plot has room for


class StudiedPolicy(TrainSettings):
    """The options in which a policy differs from the study's `training`."""

    data: str | None = None
    """The experiment whose dataset it is trained on. By default the study's."""


_ENTRY: TypeAdapter[TaskSettings] = TypeAdapter(TaskSettings)


def _entry(values: dict[str, Any], other_keys: Collection[str]) -> TaskSettings:
    """The entry of `tasks` that is written beside those other keys. For an unknown key, either kind is suggested."""
    entry = {key: value for key, value in values.items() if key not in other_keys}
    try:
        return _ENTRY.validate_python(entry)
    except ValidationError as error:
        unknown = [fault["loc"][-1] for fault in error.errors() if fault["type"] == "extra_forbidden"]
        if not unknown or unknown[0] not in entry:
            raise
    kind = type(_ENTRY.validate_python({key: value for key, value in entry.items() if key not in unknown}))
    key = str(unknown[0])
    raise ValueError(f"unknown key '{key[:60]}'. {suggest(key, [*kind.model_fields, *other_keys])}")


class StudyTest(Settings):
    """An entry as in an experiment's `tasks`, with the other keys below written beside its own."""

    entry: TaskSettings
    data: str | None = None
    """The experiment whose robot, physics, cameras and looks the scenes have. By default the study's."""
    suite: Suite = "nominal"
    """The suite that changes the scenes."""
    time_limit: float | None = Field(None, gt=0, le=MAX_SECONDS)
    """Simulated seconds per episode. By default the study's."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_entry_apart(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {"entry": _ENTRY.validate_python(values)}
        own_keys = [key for key in cls.model_fields if key != "entry"]
        return {key: values[key] for key in own_keys if key in values} | {"entry": _entry(values, own_keys)}

    @field_validator("suite")
    @classmethod
    def _drawn(cls, suite: str) -> str:
        if suite == RECORDED:
            raise ValueError("a test draws new scenes, so it can't be 'recorded'. Did you mean 'nominal'?")
        return suite


def _by_label(names: Any) -> Any:
    """In a list, each name is its own label. A label may be a number."""
    if isinstance(names, list):
        return {str(name): name for name in names}
    return {str(label): name for label, name in names.items()} if isinstance(names, dict) else names


Label = Annotated[str, Field(min_length=1, max_length=LONGEST_LABEL)]
Labelled = Annotated[dict[Label, Name], BeforeValidator(_by_label)]


class Comparison(Settings):
    """Some of the policies on some of the tests, as a table and a plot."""

    title: str = Field(min_length=1, max_length=2 * LONGEST_LABEL)
    """What its policies differ in."""
    policies: Labelled = Field(min_length=2, max_length=20)
    """Their names, as a list or by label. Each is compared with the first."""
    tests: Labelled = Field(min_length=1, max_length=7)
    """Likewise."""


class Study(Settings):
    """`config/studies/<name>.yaml`, which `snakemake results/<name>` carries out."""

    data: str
    """The experiment whose dataset is trained on. Its physics and cameras are those of the tests too."""
    training: TrainSettings = TrainSettings()
    """What all the policies have in common."""
    policies: dict[Name, StudiedPolicy] = Field(min_length=1, max_length=1000)
    """By name: the keys in which each differs from `training`."""
    tests: dict[Name, StudyTest] = Field(min_length=1, max_length=100)
    """By name. Each of a test's problems is tried in one new scene, the same for every policy."""
    comparisons: dict[Name, Comparison] = Field(default_factory=dict, max_length=100)
    """By name."""
    seed: int = Field(1, ge=0, lt=2**63)
    """Picks the tests' problems and scenes."""
    time_limit: float | None = Field(None, gt=0, le=MAX_SECONDS)
    """Simulated seconds per test episode. By default as in `toyblocks eval`."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where policies that see images are trained and run. The others always use a CPU."""
    workers: int = Field(0, ge=0, le=1024)
    """Processes that decode video for each of those."""

    @model_validator(mode="after")
    def _compares_what_it_has(self) -> Self:
        for name, comparison in self.comparisons.items():
            for part in ("policies", "tests"):
                known = getattr(self, part)
                for wanted in getattr(comparison, part).values():
                    if wanted not in known:
                        raise ValueError(f"comparisons.{name}.{part}: there is no '{wanted}'. {suggest(wanted, known)}")
        return self

    def training_of(self, policy: str) -> TrainSettings:
        changes = self.policies[policy].model_dump(exclude_unset=True, exclude={"data"})
        return self.training.model_copy(update=changes)

    def data_of(self, part: StudiedPolicy | StudyTest) -> str:
        return part.data or self.data

    @property
    def experiments(self) -> list[str]:
        """The names of all that it uses."""
        return list(
            dict.fromkeys([*map(self.data_of, self.policies.values()), *map(self.data_of, self.tests.values())])
        )

    def comparisons_with(self, policy: str) -> list[Comparison]:
        return [comparison for comparison in self.comparisons.values() if policy in comparison.policies.values()]

    def tests_of(self, policy: str) -> list[str]:
        """Those of its comparisons. A policy that is in none takes the tests that are in none, or failing that, all."""
        if own := self.comparisons_with(policy):
            return list(dict.fromkeys(test for comparison in own for test in comparison.tests.values()))
        compared = {test for comparison in self.comparisons.values() for test in comparison.tests.values()}
        return [test for test in self.tests if test not in compared] or list(self.tests)
