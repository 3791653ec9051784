"""`logitkit drift`"""

from typing import TYPE_CHECKING

from logitkit.cli.options import AsJson, Files, ModelPath, Report, with_reading_options
from logitkit.cli.terminal import note, progress_bar, say, say_json, say_table, tell_remarks
from logitkit.tables.saving.output import check_outputs, write_text
from logitkit.text import shorten

if TYPE_CHECKING:
    from logitkit.tables.reading import ReadOptions

_MOST_COLUMNS = 60


@with_reading_options
def drift_command(
    model: ModelPath, files: Files, as_json: AsJson = False, report: Report = None, *, reading: "ReadOptions"
) -> None:
    """Show how far a file's columns and scores have moved from the training rows. It needs no labels."""
    check_outputs([report], [model, *files])

    from logitkit.tables.saving.model_file import read_model_file
    from logitkit.tables.scoring.scorer import find_drift

    with progress_bar() as progress:
        progress("Comparing", 0, None)
        drift = find_drift(read_model_file(model), files[0] if len(files) == 1 else files, reading)
        if report is not None:
            from logitkit.report.drift import drift_page

            write_text(report, drift_page(drift), [model, *files])
    if as_json:
        say_json(drift.to_dict())
    else:
        say(f"{drift.source}: {drift.rows:,} rows\n\n{drift.conclusion}\n")
        lines = [
            (shorten(shift.column, 30), f"{shift.psi:.3f}", shift.status, shorten(shift.change, 90))
            for shift in drift.shifts[:_MOST_COLUMNS]
        ]
        if lines:
            say_table(["column", "PSI", "shift", "largest change"], lines, align="<>")
        if len(drift.shifts) > _MOST_COLUMNS:
            say("  These have moved the most; --json has them all.")
    tell_remarks(drift.notes, drift.warnings)
    if report is not None:
        note(f"Wrote {report}")
