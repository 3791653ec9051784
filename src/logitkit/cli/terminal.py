"""The terminal: results on standard output; warnings, errors and progress on standard error.

Text from a file is never read as markup or as an escape sequence.
"""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len

from logitkit.tables.saving.output import STANDARD_OUTPUT, naming_errors
from logitkit.text import visible


def say(text: str = "") -> None:
    """Print lines of a result. Pass single values through `visible` first, so that their line breaks show too."""
    with naming_errors(STANDARD_OUTPUT):
        print(_lines(text), flush=True)  # which keeps the order where both streams go to one file


def note(text: str) -> None:
    """Print a remark that is not part of the result."""
    print(_lines(text), file=sys.stderr)


def warn(text: str) -> None:
    """Print a warning."""
    note(f"Warning: {text}")


def tell_remarks(notes: list[str], warnings: list[str]) -> None:
    """Print notes and warnings. They go last, so that they are still on the screen at the end."""
    for text in notes:
        note(f"Note: {text}")
    for text in warnings:
        warn(text)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
    """Print aligned columns. `align` has a "<" or a ">" for each; those that it leaves out go to the left."""
    cells = [[visible(cell) for cell in row] for row in (header, *rows)]
    widths = [max(cell_len(row[column]) for row in cells) for column in range(len(header))]
    sides = align.ljust(len(header), "<")
    lines = ("  " + "  ".join(map(_padded, row, widths, sides)) for row in cells)
    say("\n".join(line.rstrip() for line in lines))


def say_json(result: Any) -> None:
    """Print one JSON object. JSON has no NaN or infinity, so they become null."""
    say(json.dumps(_finite(result), indent=2, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    """Yield `update(what, done, total)`, which draws a bar when standard error is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    with bar:
        task = bar.add_task("Starting", total=None)
        yield lambda what, done, total: bar.update(task, description=visible(what), completed=done, total=total)


def _padded(cell: str, width: int, side: str) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if side == ">" else cell + padding


def _lines(text: str) -> str:
    return "\n".join(visible(line) for line in text.split("\n"))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
