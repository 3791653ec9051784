"""`logitkit evaluate`"""

import warnings
from typing import TYPE_CHECKING, Annotated

import typer

from logitkit.cli.options import AllowBlanks, AsJson, Cost, Files, LabelRules, ModelPath, Report, with_reading_options
from logitkit.cli.terminal import note, progress_bar, say_json, tell_remarks
from logitkit.tables.saving.output import check_outputs

if TYPE_CHECKING:
    from logitkit.tables.reading import ReadOptions


@with_reading_options
def evaluate_command(
    model: ModelPath,
    files: Files,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also give the results for each segment or period of it.")
    ] = None,
    report: Report = None,
    as_json: AsJson = False,
    label_rules: LabelRules = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The labels, if named otherwise here.")] = None,
    cost: Cost = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="Row weights. Default: as in training.")] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Groups for the intervals. Default: as in training.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Periods for the intervals. Default: as in training.")
    ] = None,
    allow_blanks: AllowBlanks = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Measure a saved model on a labelled file. Nothing is retuned."""
    check_outputs([report], [model, *files])

    from logitkit.cli.summary import say_figures, say_headline
    from logitkit.report import write_report
    from logitkit.tables.model import DataWarning, load

    with progress_bar() as progress, warnings.catch_warnings(action="ignore", category=DataWarning):
        progress("Scoring", 0, None)
        result = load(model).evaluate(
            files,
            target=target,
            label_map=label_rules,
            cost=cost,
            by=by,
            weight=weight,
            group=group,
            time=time,
            allow_blanks=allow_blanks,
            reading=reading,
        )
        if report is not None:
            write_report(result, report)
    if as_json:
        say_json(result.to_dict())
    else:
        say_headline(result)
        say_figures(result)
    tell_remarks(result.notes, result.warnings)
    if report is not None:
        note(f"Wrote {report}")
