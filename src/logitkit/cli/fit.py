"""`logitkit fit`"""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logitkit.cli.options import AsJson, Cost, LabelRules, Report, with_reading_options
from logitkit.cli.terminal import note, progress_bar, say, say_json, tell_remarks
from logitkit.errors import InputError
from logitkit.tables.reading.file_names import find_files
from logitkit.tables.saving.output import check_outputs, write_texts

if TYPE_CHECKING:
    from logitkit.tables.reading import ReadOptions
    from logitkit.tables.training.pipeline import TrainedModel


@with_reading_options
def fit_command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="Delimited text (or gzip), Parquet, xlsx or LIBSVM; or a folder or pattern of Parquet or CSV files.",
        ),
    ],
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column to predict.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL.json", help="Save the model.")] = None,
    report: Report = None,
    as_json: AsJson = False,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class to flag. Default: 1, true or yes, else the rarer.")
    ] = None,
    cost: Cost = None,
    threshold: Annotated[
        str | None,
        typer.Option(metavar="P|METRIC", help="A probability, or accuracy, balanced_accuracy, youden, f1, f2..."),
    ] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=ROLE", help="numeric, categorical, text, date, id or unused. Repeatable."),
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave it out. Repeatable.")] = None,
    label_rules: LabelRules = None,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="Take the figures from this file.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Keep each of its values in one fold.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="Test on the latest rows by it.")] = None,
    penalty: Annotated[
        str, typer.Option(metavar="KIND", show_default=False, help="l2 (ridge, the default), l1, elasticnet or none.")
    ] = "auto",
    strength: Annotated[
        float | None, typer.Option("--C", metavar="C", help="The penalty's inverse strength. Default: tuned.")
    ] = None,
    l1_ratio: Annotated[float | None, typer.Option(metavar="SHARE", help="The elastic net's share of L1.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the folds.")] = 0,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")] = None,
    memory: Annotated[
        float | None, typer.Option(metavar="GB", help="Go out of core if the fit needs more. Default: what is free.")
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Fit a model to a file, and test it on rows that it never saw."""
    found = find_files(files)
    inputs = [*(found.paths if found else ()), test]
    check_outputs([out, report], inputs)
    roles = dict(map(_read_role, role or ()))

    from logitkit.tables.model import DataWarning
    from logitkit.tables.training.pipeline import train

    with progress_bar() as progress, warnings.catch_warnings(action="ignore", category=DataWarning):
        model = train(
            files,
            target,
            positive=positive,
            cost=cost,
            threshold=threshold,
            roles=roles,
            ignore=ignore or (),
            label_map=label_rules,
            test=test,
            group=group,
            time=time,
            penalty=penalty,
            C=strength,
            l1_ratio=l1_ratio,
            seed=seed,
            reading=reading,
            scheduler=scheduler,
            memory=memory,
            progress=progress,
        )
        texts = {} if out is None else {out: model.to_json()}
        if report is not None:
            from logitkit.report.decision import decision_page

            texts[report] = decision_page(model.assessment)
    write_texts(texts, inputs)
    show_fit(model, as_json)
    for path in texts:
        note(f"Wrote {path}")


def show_fit(model: "TrainedModel", as_json: bool) -> None:
    """Print a fit: the roles, the coefficients, the figures and the decision, then any warnings."""
    from logitkit.cli import summary

    result = model.assessment
    if as_json:
        say_json(model.to_dict())
    else:
        say(f"{result.source}: {result.rows:,} rows\n")
        summary.say_roles(model.file)
        say()
        summary.say_coefficients(model)
        say()
        summary.say_figures(result)
    tell_remarks(result.notes, result.warnings)


def _read_role(text: str) -> tuple[str, str]:
    name, _, role = text.rpartition("=")
    if not name:
        raise InputError(f"--role takes COLUMN=ROLE, such as zip=categorical, not {text!r}.")
    return name, role.strip().lower()
