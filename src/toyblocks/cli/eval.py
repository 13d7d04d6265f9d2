"""`toyblocks eval`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from toyblocks.evaluation.results.metrics import Result


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def _check(options: dict[str, Any]) -> None:
    """Refuse a wrong option, by the name of its flag."""
    from toyblocks.errors import InputError
    from toyblocks.experiment.evaluation import run_settings

    try:
        run_settings(options)
    except InputError as error:
        key, _, cause = str(error).partition(":")
        flag = "--suite" if key == "suites" else f"--{key.replace('_', '-')}"
        raise InputError(f"{flag}:{cause}") from None


def _note_episode(result: "Result", count: int, total: int) -> None:
    _note(f"[{count}/{total}] {result.suite} {result.episode}: {result.outcome}, {result.seconds:.1f} s")


def _note(text: str) -> None:
    print(text, file=sys.stderr)


def _print_rates(metrics: dict[str, Any]) -> None:
    for name, figures in metrics["suites"].items():
        low, high = figures["interval"]
        print(
            f"{name}: {figures['success_rate']:.1%} success ({figures['successes']} of {figures['episodes']},"
            f" 95% interval {low:.1%} to {high:.1%}), progress {figures['progress']:.2f}"
        )


def command(
    out: Annotated[Path, _option("DIR", "For metrics.json, episodes.csv, report.html, videos and failures.")],
    policy: Annotated[
        str | None, _option("P", "expert, noop, replay, a checkpoint, module:object or ws://host:port.")
    ] = None,
    high: Annotated[
        str | None, _option("H", "The high level that commands P, in the same forms. Alone, it commands our skills.")
    ] = None,
    dataset: Annotated[Path | None, _option("D", "Run this dataset's episodes, or suites of its problems.")] = None,
    experiment: Annotated[str | None, _option("E", "Run new scenes of a .yaml, a .pddl or a goal sentence.")] = None,
    suite: Annotated[list[str] | None, _option("NAMES", "Such as nominal,lighting,knock; or all.")] = None,
    episodes: Annotated[
        int | None, _option("N", "Per suite. Default: as many as the dataset or experiment has.")
    ] = None,
    seed: Annotated[int | None, _option("N", "Picks the scenes. Default: 0.")] = None,
    split: Annotated[str | None, _option("NAME", "Only this split of the dataset: train or validation.")] = None,
    look: Annotated[str | None, _option("NAME", "plain, randomized or a look file. Default: the data's.")] = None,
    time_limit: Annotated[float | None, _option("S", "Simulated seconds per episode. Default: by the goal.")] = None,
    oracle: Annotated[
        str | None, _option("LEVEL", "high: the planner gives text and points. low: our skills carry out P's.")
    ] = None,
    layout: Annotated[str | None, _option("NAME", "droid: speak the keys and units of openpi's DROID server.")] = None,
    horizon: Annotated[int | None, _option("N", "Actions of a chunk to run before asking again. Default: all.")] = None,
    batch_size: Annotated[int | None, _option("N", "Episodes at once, if P takes batches. Default: 16.")] = None,
    timeout: Annotated[float | None, _option("S", "Seconds to wait for a server's answer. Default: 60.")] = None,
    videos: Annotated[int | None, _option("N", "Successes, and failures, to film per suite. Default: 1.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the episodes that DIR has of the same run.")] = False,
    compare: Annotated[list[Path] | None, _option("DIR", "Another run to show in the report. Repeatable.")] = None,
    tensorboard: Annotated[Path | None, _option("DIR", "Also log the metrics to this TensorBoard folder.")] = None,
    step: Annotated[int, _option("N", "The training step under which they are logged.")] = 0,
) -> None:
    """Run a policy in closed loop, and measure it. With --compare and no --policy, only write a report."""
    from toyblocks.errors import InputError
    from toyblocks.evaluation.results import report
    from toyblocks.evaluation.results.tensorboard import log_metrics, require_writer
    from toyblocks.experiment.evaluation import policy_kind

    others = compare or []
    for folder in others:  # a fault in one should not come to light only after the run
        report.read_run(folder, out / report.REPORT)
    if high and policy is None:
        policy = "expert"
    if policy is None:
        if not others or dataset or experiment:
            raise InputError("Give --policy: expert, noop, replay, a checkpoint, module:object or ws://host:port.")
        report.write_comparison(others, out)
        print(f"Report: {out / report.REPORT}")
        return
    if (dataset is None) == (experiment is None):
        raise InputError("Give either --dataset or --experiment.")
    if split and not dataset:
        raise InputError("--split picks among a dataset's episodes, so it needs --dataset.")
    policy_kind(policy)
    if high:
        policy_kind(high)
    options: dict[str, Any] = {
        "suites": suite,
        "episodes": episodes,
        "seed": seed,
        "time_limit": time_limit,
        "oracle": oracle,
        "high": high,
        "layout": layout,
        "horizon": horizon,
        "batch_size": batch_size,
        "timeout": timeout,
        "videos": videos,
    }
    _check(options)
    if tensorboard:
        require_writer(tensorboard)

    from toyblocks.evaluation.evaluate import evaluate
    from toyblocks.evaluation.suites.loading import from_dataset, from_experiment

    benchmark = from_dataset(dataset, look, split) if dataset else from_experiment(experiment or "", look)
    metrics = evaluate(policy, benchmark, out, resume=resume, progress=_note_episode, note=_note, **options)
    if others:
        report.write_comparison([out, *others], out)
    if tensorboard:
        log_metrics(metrics, tensorboard, step)
    _print_rates(metrics)
    print(f"Report: {out / report.REPORT}")
