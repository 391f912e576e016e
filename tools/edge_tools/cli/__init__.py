"""The `edgewatch` program: its list of commands, and how it reports a failure."""

import importlib
import io
import logging
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.util import find_spec

from edge.config.address import without_passwords
from edge.errors import UserError

# Modules of this package, in the order of `--help`. Each has `app = typer.Typer()` with its
# commands, and imports anything heavy inside them.
GROUPS = [
    "demo",
    "training",
    "scanning",
    "evaluation",
    "setup",
    "devices",
    "fetching",
    "updates",
    "missed",
    "view",
    "arming",
    "hub",
    "users",
]

EXTRA = ("typer", "rich", "sklearn", "matplotlib")  # a base install has none of these


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status."""
    if not all(map(find_spec, EXTRA)):
        return _fail(
            "this is the device install, which runs edgewatchd only; for this program, "
            "install it again with the extra: pip install 'edgewatch[workstation]'"
        )
    import typer

    logging.basicConfig(format="edgewatch: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale lacks must not end it
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        return _program()(arguments, prog_name="edgewatch", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, status = error.format_message(), error.exit_code
    except typer.Abort:
        message, status = "stopped", 1
    except UserError as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    return _fail(without_passwords(message, arguments), status)


def _program() -> Callable[..., int | None]:
    import typer

    from edge_tools.cli.options import with_finite_numbers

    program = typer.Typer(
        help="Learn what is ordinary in front of a fixed camera, and report what is not.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @program.callback(invoke_without_command=True)
    def options(show: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
        if show:
            print(f"edgewatch {version('edgewatch')}")
            raise typer.Exit

    for group in GROUPS:
        program.add_typer(importlib.import_module(f"{__name__}.{group}").app)
    commands = typer.main.get_group(program)
    for command in commands.commands.values():
        command.callback = command.callback and with_finite_numbers(command.callback)
    return commands


def _fail(message: str, status: int = 1) -> int:
    print(f"edgewatch: {message}", file=sys.stderr)
    return status
