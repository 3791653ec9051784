"""The list of commands, and how their errors and warnings reach the user."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from logitkit.cli.demo import demo_command
from logitkit.cli.drift import drift_command
from logitkit.cli.evaluate import evaluate_command
from logitkit.cli.export import export_command
from logitkit.cli.fit import fit_command
from logitkit.cli.infer import infer_command
from logitkit.cli.predict import predict_command
from logitkit.cli.terminal import note, say, warn
from logitkit.errors import InputError, command_line

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("fit")(fit_command)
app.command("predict")(predict_command)
app.command("evaluate")(evaluate_command)
app.command("export")(export_command)
app.command("drift")(drift_command)
app.command("demo")(demo_command)
app.command("infer")(infer_command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"logitkit {version('logitkit')}")
        raise typer.Exit


@app.callback()
def _logitkit(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Logistic regression from a raw file to a decision. To see it work, run: logitkit demo"""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line and exit: with 0 on success, 1 for bad input and 2 for bad usage."""
    _prepare_streams()
    with command_line(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        try:
            app(arguments, prog_name="logitkit")
        except InputError as error:
            _fail(str(error))
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except MemoryError:
            _fail("There is not enough memory for this. Use fewer rows or columns.")


def _prepare_streams() -> None:
    """Python has None for a stream that the shell closed, as with ``>&-``, and would print nowhere or to the other."""
    if sys.stdout is None:
        # Opened for reading only, so that a result that is lost is an error, as it is for other commands.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console that cannot show a label must not stop the run


def _fail(message: str) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again on its way out, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    note(f"Error: {message}")
    raise SystemExit(1)
