"""`logitkit infer`: odds ratios with their uncertainty, from a file and a formula."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logitkit.cli.options import AsJson, Report, with_reading_options
from logitkit.cli.terminal import note, progress_bar, say, say_json

if TYPE_CHECKING:
    from logitkit.inference import Inference
    from logitkit.tables.reading import ReadOptions


def _column(meaning: str) -> Any:
    return typer.Option(metavar="COLUMN", help=meaning)


@with_reading_options
def infer_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The table: delimited text, Parquet or a workbook.")],
    formula: Annotated[str, typer.Argument(metavar="FORMULA", help='Such as "y ~ a + C(b)". It is run as code.')],
    *,
    firth: Annotated[bool, typer.Option("--firth", help="Firth's method, for separation and small samples.")] = False,
    cov: Annotated[str | None, typer.Option(metavar="HC0..HC3", help="Robust standard errors.")] = None,
    cluster: Annotated[str | None, _column("Rows with the same value may be correlated.")] = None,
    weights: Annotated[str | None, _column("How many times each row occurs.")] = None,
    offset: Annotated[str | None, _column("A known part of the log-odds.")] = None,
    trials: Annotated[str | None, _column("The outcome counts the successes among these.")] = None,
    interval: Annotated[
        str | None, typer.Option(metavar="wald|profile", help="Unset, profile for Firth and Wald otherwise.")
    ] = None,
    level: Annotated[float, typer.Option(metavar="SHARE", help="The confidence level.")] = 0.95,
    brief: Annotated[bool, typer.Option("--brief", help="Skip term tests, marginal effects and inflation.")] = False,
    report: Report = None,
    as_json: AsJson = False,
    reading: "ReadOptions",
) -> None:
    """Estimate odds ratios, with intervals and tests, from a formula."""
    from logitkit.cli.file_columns import FileColumns
    from logitkit.inference import infer
    from logitkit.tables.reading import read_table
    from logitkit.tables.saving.output import check_outputs, write_text

    check_outputs([report], [file])
    columns = {"cluster": cluster, "weights": weights, "offset": offset, "trials": trials}
    with progress_bar() as update:
        update("Reading", 0, None)
        table = read_table(file, reading)
        update("Fitting" if firth else "Fitting, and checking for separation", 0, None)
        result = infer(formula, FileColumns(table), firth=firth, cov=cov, interval=interval, level=level, **columns)
        update("Testing each term (--brief skips this)", 0, None)
        summary = result.summary(brief=brief)
    for remark in table.notes:
        note(remark)
    if report is not None:
        from logitkit.report.inference import inference_page

        write_text(report, inference_page(result, summary, table.source, table.notes), [file])
        note(f"Wrote the report to {report}")
    if as_json:
        say_json(_as_json(result, summary.tables) | {"notes": list(table.notes)})
    else:
        say(str(summary))


def _as_json(result: "Inference", tables: dict[str, Any]) -> dict[str, Any]:
    from logitkit.inference.results.summary import cautions

    attributes = (
        "formula", "classes", "event", "reference_levels", "aliased", "n_observations", "n_incomplete", "n_clusters",
        "firth", "cov", "interval", "level", "log_likelihood", "deviance", "null_deviance", "aic", "bic", "mcfadden_r2",
    )  # fmt: skip
    return {
        "rows": len(result.sample.events),
        **{name: getattr(result, name) for name in attributes},
        **{name: table.reset_index().to_dict("records") for name, table in tables.items()},
        "warnings": cautions(result),
    }
