"""The `toyblocks` command. Each module of this package is a subcommand, given by its function `command`."""

import importlib
import pkgutil
import sys

import typer

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.storage.files import full_disk_message


def application() -> typer.Typer:
    """The command, with every subcommand."""
    app = typer.Typer(
        help="Verified robot demonstrations from a goal, written as a LeRobot dataset.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            app.command(module.name)(importlib.import_module(f"{__name__}.{module.name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line and exit: with 2 for bad input, and 1 for any other failure."""
    try:
        application()(arguments, prog_name="toyblocks")
    except (ToyBlocksError, OSError) as error:
        if message := full_disk_message(error):
            print(f"error: {message}", file=sys.stderr)
            sys.exit(1)
        if not isinstance(error, ToyBlocksError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
