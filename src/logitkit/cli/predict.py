"""`logitkit predict`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logitkit.cli.options import AllowBlanks, Files, ModelPath, with_reading_options
from logitkit.cli.terminal import note, progress_bar, tell_remarks
from logitkit.tables.saving.output import check_outputs

if TYPE_CHECKING:
    import pyarrow as pa

    from logitkit.tables.reading import ReadOptions


@with_reading_options
def predict_command(
    model: ModelPath,
    files: Files,
    out: Annotated[
        Path | None, typer.Option(metavar="SCORED.csv", help="A .csv, .csv.gz or .parquet. Default: standard output.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add three reasons for each row, largest first.")] = False,
    reasons: Annotated[int, typer.Option(metavar="N", show_default=False, help="Explain with N of them.")] = 0,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Copy it too. Repeatable.")] = None,
    allow_blanks: AllowBlanks = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score every row of a file, in order, with a saved model. Columns are matched by name."""
    check_outputs([out], [model, *files])

    from logitkit.tables.saving.model_file import read_model_file
    from logitkit.tables.saving.writing import print_rows, write_rows
    from logitkit.tables.scoring.scorer import Scorer

    scorer = Scorer(read_model_file(model), files, reading, allow_blanks=allow_blanks)

    def batches() -> Iterator["pa.Table"]:
        with progress_bar() as progress:
            for batch in scorer.outputs(reasons or explain, keep or ()):
                progress(f"Scored {scorer.rows:,} rows", 0, None)
                yield batch

    if out is None:
        print_rows(batches())
    else:
        write_rows(batches(), out, [model, *files])
        note(f"Wrote {scorer.rows:,} {'row' if scorer.rows == 1 else 'rows'} to {out}")
    tell_remarks(scorer.notes, scorer.warnings)
