"""`logitkit export`"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logitkit.cli.options import ModelPath, with_reading_options
from logitkit.cli.terminal import note, say, say_table
from logitkit.errors import InputError
from logitkit.tables.saving.output import atomic_output, check_outputs, write_text

if TYPE_CHECKING:
    import pandas as pd

    from logitkit.tables.reading import ReadOptions


class Target(StrEnum):
    SQL = "sql"
    ONNX = "onnx"
    SCORECARD = "scorecard"


@with_reading_options
def export_command(
    model: ModelPath,
    to: Annotated[Target, typer.Option(help="What to make of the model.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output. A scorecard's file is CSV.")
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="SQL: duckdb (default), sqlite, postgres, bigquery, snowflake or spark."),
    ] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="SQL: the table to score. Default: data.")] = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="SQL: copy it too. Repeatable.")] = None,
    points: Annotated[
        float | None, typer.Option(metavar="N", help="Scorecard: the total that stands for --odds. Default: 600.")
    ] = None,
    odds: Annotated[float | None, typer.Option(metavar="N", help="Scorecard: N to 1 against. Default: 50.")] = None,
    doubling: Annotated[
        float | None, typer.Option(metavar="N", help="Scorecard: the points that double the odds. Default: 20.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Scorecard: labelled rows on which to measure its cost.")
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Write a saved model as SQL, ONNX or a scorecard."""
    scale = {"points": points, "odds": odds, "doubling": doubling}
    own_options: dict[Target, dict[str, object]] = {
        Target.SQL: {"dialect": dialect, "table": table, "keep": keep or None},
        Target.SCORECARD: {**scale, "data": data},
    }
    for target, options in own_options.items():
        for name, value in options.items():
            if value is not None and target != to:
                raise InputError(f"--{name} goes with --to {target}, and not with --to {to}.")
    if to == Target.ONNX and out is None and sys.stdout.isatty():
        raise InputError("ONNX is not text. Name a file for it, as in --out model.onnx.")
    check_outputs([out], [model, data])

    from logitkit.tables.model import load

    loaded = load(model)
    if to == Target.SCORECARD:
        asked = {name: value for name, value in scale.items() if value is not None}
        _give_scorecard(loaded.scorecard(**asked, data=data, reading=reading), out)
    elif to == Target.SQL:
        query = loaded.to_sql("data" if table is None else table, dialect or "duckdb", keep=keep or ()) + "\n"
        if out is None:
            _give_query(query)
        else:
            write_text(out, query)
    elif out is None:
        sys.stdout.buffer.write(loaded.to_onnx())
    else:
        with atomic_output(out) as scratch:
            scratch.write_bytes(loaded.to_onnx())
    if out is not None:
        note(f"Wrote {out}")


def _give_query(query: str) -> None:
    """A pipe gets the query exactly, in UTF-8. A terminal is shown any control characters of a level, spelled out."""
    if sys.stdout.isatty():
        say(query.rstrip())
    else:
        sys.stdout.buffer.write(query.encode())


def _give_scorecard(card: "pd.DataFrame", out: Path | None) -> None:
    """A table on a terminal, and CSV anywhere else."""
    import pyarrow as pa

    from logitkit.tables.saving.writing import write_csv, write_rows

    rows = pa.table({heading: card[heading].tolist() for heading in card})
    if out is not None:
        write_rows([rows], out, inputs=())
    elif sys.stdout.isatty():
        say_table(list(card), card.itertuples(index=False), align="<" * (card.shape[1] - 1) + ">")
    else:
        write_csv([rows], sys.stdout.buffer, for_terminal=True)
    note("\n".join(card.attrs["summary"]))
