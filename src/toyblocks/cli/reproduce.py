"""`toyblocks reproduce`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from toyblocks.errors import InputError


def _build(experiment: dict[str, Any], name: str, out: Path, cores: int | None) -> None:
    from toyblocks.experiment.loading import load_experiment
    from toyblocks.pipeline.launch import launch

    with TemporaryDirectory() as folder:
        path = Path(folder) / f"{name}.yaml"
        path.write_text(json.dumps(experiment, indent=1, ensure_ascii=False), encoding="utf-8")
        try:
            loaded = load_experiment(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The experiment that the dataset records")) from error
    if status := launch(loaded, out, cores):
        raise typer.Exit(status)


def command(
    dataset: Annotated[Path, typer.Argument(help="A dataset folder, such as results/quickstart/dataset.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The results folder in which to build it again.")],
    files: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds your own HDRIs and table pictures, if it used any.")
    ] = None,
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Run a search strategy whose source the dataset holds.")
    ] = False,
    cores: Annotated[int | None, typer.Option(min=1, help="How many jobs run at once. Default: all cores.")] = None,
) -> None:
    """Build a dataset again from what it records, and compare the two. Exits with 1 if they differ."""
    from toyblocks.dataset.checks.comparison import first_difference, version_differences
    from toyblocks.dataset.reading.reader import Dataset
    from toyblocks.dataset.reproduction import experiment_of
    from toyblocks.dataset.writing.folders import refuse_nested
    from toyblocks.pipeline.layout import DATASET

    original = Dataset(dataset)
    refuse_nested(out, dataset)
    experiment = experiment_of(original, files, trust_code)
    name = Path(str(original.provenance.get("name"))).name or "reproduced"
    _build(experiment, name, out, cores)

    rebuilt = Dataset(out / DATASET)
    difference = first_difference(original, rebuilt)
    if difference:
        print(f"{rebuilt.root} differs from {dataset}. The first difference: {difference}.")
    else:
        print(f"{rebuilt.root} is the same as {dataset}: every row and picture of {len(original)} episodes.")
    if versions := version_differences(original, rebuilt):
        print("These versions differ:", *versions, sep="\n  ")
    elif difference:
        print("No recorded version differs. Another processor or a GPU can round differently.")
    if difference:
        raise typer.Exit(1)
