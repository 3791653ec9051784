"""`logitkit infer`: odds ratios with their uncertainty, from a file and a formula."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logitkit.cli.options import AsJson, Files, Report, with_reading_options
from logitkit.cli.terminal import note, progress_bar, say, say_json

if TYPE_CHECKING:
    from logitkit.inference import Inference
    from logitkit.tables.reading import ReadOptions

_JSON_ATTRIBUTES = (
    "formula", "classes", "event", "reference_levels", "aliased", "n_observations", "n_incomplete", "n_uninformative",
    "n_clusters", "n_groups", "random_sd", "random_sd_se", "firth", "cov", "interval", "level", "degrees_of_freedom",
    "log_likelihood", "deviance", "null_deviance", "aic", "bic", "mcfadden_r2",
)  # fmt: skip


def _value(meaning: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(metavar=metavar, help=meaning)


@with_reading_options
def infer_command(
    files: Files,
    formula: Annotated[str, typer.Argument(metavar="FORMULA", help='Such as "y ~ a + C(b)". It is run as code.')],
    *,
    event: Annotated[str | None, _value("The class whose odds are modelled.", "LABEL")] = None,
    weights: Annotated[str | None, _value("How many times each row occurs.")] = None,
    frequency_weights: Annotated[str | None, _value("The same, even if they look like a survey's.")] = None,
    trials: Annotated[str | None, _value("The outcome counts the successes among these.")] = None,
    offset: Annotated[str | None, _value("A known part of the log-odds.")] = None,
    ordinal: Annotated[bool, typer.Option("--ordinal", help="The classes are ordered: proportional odds.")] = False,
    matched: Annotated[str | None, _value("Matched sets: the conditional likelihood.")] = None,
    absorb: Annotated[list[str] | None, _value("Fixed effects, not shown. Repeat it for two-way.")] = None,
    random_intercept: Annotated[str | None, _value("Groups with a normal random intercept.")] = None,
    firth: Annotated[bool, typer.Option("--firth", help="Firth's method, for separation and small samples.")] = False,
    sampling_weights: Annotated[str | None, _value("Survey or inverse-probability weights.")] = None,
    strata: Annotated[str | None, _value("The strata. Name the clusters with --cluster.")] = None,
    fpc: Annotated[str | None, _value("The population's clusters in the row's stratum.")] = None,
    domain: Annotated[str | None, _value('The part to analyse, as in "age >= 18".', "CONDITION")] = None,
    cluster: Annotated[str | None, _value("Rows with the same value may be correlated.")] = None,
    cov: Annotated[str | None, _value("classical, or robust: HC0 to HC3.", "KIND")] = None,
    interval: Annotated[str | None, _value("Unset, profile for Firth, else Wald.", "wald|profile")] = None,
    level: Annotated[float, _value("The confidence level.", "SHARE")] = 0.95,
    brief: Annotated[bool, typer.Option("--brief", help="Skip term tests, marginal effects and inflation.")] = False,
    report: Report = None,
    publication_table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a paper's table, as .md, .tex, .html or .docx.")
    ] = None,
    as_json: AsJson = False,
    reading: "ReadOptions",
) -> None:
    """Estimate odds ratios, with intervals and tests, from a formula."""
    from logitkit.cli.file_columns import FileColumns
    from logitkit.inference import infer
    from logitkit.inference.results.documents import check_suffix
    from logitkit.tables.reading import read_table
    from logitkit.tables.saving.output import atomic_output, check_outputs, write_text

    check_outputs([report, publication_table], files)
    if publication_table is not None:
        check_suffix(publication_table)
    with progress_bar() as update:
        update("Reading", 0, None)
        table = read_table(files, reading)
        update("Fitting" if firth else "Fitting, and checking for separation", 0, None)
        result = infer(
            formula,
            FileColumns(table),
            event=event,
            firth=firth,
            cov=cov,
            cluster=cluster,
            weights=weights,
            frequency_weights=frequency_weights,
            offset=offset,
            trials=trials,
            ordinal=ordinal,
            matched=matched,
            absorb=absorb or None,
            random_intercept=random_intercept,
            sampling_weights=sampling_weights,
            strata=strata,
            fpc=fpc,
            domain=domain,
            interval=interval,
            level=level,
        )
        update("Testing each term (--brief skips this)", 0, None)
        summary = result.summary(brief=brief)
        if publication_table is not None:
            update("Fitting each term alone", 0, None)
            content = result.publication_table().content_for(publication_table)
    for remark in table.notes:
        note(remark)
    if publication_table is not None:
        with atomic_output(publication_table, files) as scratch:
            scratch.write_bytes(content)
        note(f"Wrote the table to {publication_table}")
    if report is not None:
        from logitkit.report.inference import inference_page

        write_text(report, inference_page(result, summary, table.source, table.notes), files)
        note(f"Wrote the report to {report}")
    if as_json:
        say_json(_as_json(result, summary.tables) | {"notes": list(table.notes)})
    else:
        say(str(summary))


def _as_json(result: "Inference", tables: dict[str, Any]) -> dict[str, Any]:
    return {
        "rows": len(result.sample),
        **{name: getattr(result, name) for name in _JSON_ATTRIBUTES},
        **{name: table.reset_index().to_dict("records") for name, table in tables.items()},
        "warnings": result.cautions,
    }
