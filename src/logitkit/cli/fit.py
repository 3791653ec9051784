"""`logitkit fit`"""

import csv
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logitkit.cli.options import AsJson, Cost, Files, LabelRules, Report, with_reading_options
from logitkit.cli.terminal import note, progress_bar, say, say_json, tell_remarks
from logitkit.errors import InputError
from logitkit.tables.saving.output import check_outputs, write_texts

if TYPE_CHECKING:
    from logitkit.tables.reading import ReadOptions
    from logitkit.tables.training.api import TrainedModel


@with_reading_options
def fit_command(
    files: Files,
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
    shuffle: Annotated[
        bool, typer.Option("--shuffle", help="Shuffle the rows for the test, whatever groups or runs they show.")
    ] = False,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="A column of row weights.")] = None,
    base_rate: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The positive class's true share, if FILE was sampled by class."),
    ] = None,
    pairs: Annotated[
        int | None, typer.Option(metavar="N", help="Keep the best N pairs of columns. Default: as the rows support.")
    ] = None,
    pair: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Fit this pair, and search for none. Repeatable.")
    ] = None,
    monotone: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=up|down", help="The risk may only rise, or only fall, with it. Repeatable."),
    ] = None,
    max_columns: Annotated[int | None, typer.Option(metavar="N", help="Use at most this many columns.")] = None,
    linear: Annotated[
        bool, typer.Option("--linear", help="Fit straight lines, and no curves or pairs. The next three imply it.")
    ] = False,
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
    inputs = [*files, test]
    check_outputs([out, report], inputs)
    roles = _read_settings(role, "--role takes COLUMN=ROLE, such as zip=categorical")
    directions = _read_settings(monotone, "--monotone takes COLUMN=up or COLUMN=down")
    asked_pairs = _read_pairs(pairs, pair)

    from logitkit.tables.model import DataWarning
    from logitkit.tables.training.api import train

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
            shuffle=shuffle,
            weight=weight,
            base_rate=base_rate,
            pairs=asked_pairs,
            monotone=directions,
            max_columns=max_columns,
            linear=linear,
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
        summary.say_headline(result)
        summary.say_roles(model.file)
        say()
        summary.say_coefficients(model)
        say()
        summary.say_figures(result)
    tell_remarks(result.notes, result.warnings)


def _read_settings(texts: list[str] | None, usage: str) -> dict[str, str]:
    """Read each COLUMN=WORD. A column's name may hold "=" itself."""
    settings: dict[str, str] = {}
    for text in texts or ():
        name, _, word = text.rpartition("=")
        if not name:
            raise InputError(f"{usage}, not {text!r}.")
        word = word.strip().lower()
        if settings.setdefault(name, word) != word:
            raise InputError(f"{usage}, once for each column, and {name!r} is given two.")
    return settings


def _read_pairs(count: int | None, texts: list[str] | None) -> str | int | list[list[str]]:
    if not texts:
        return "auto" if count is None else count
    if count is not None:
        raise InputError("Give --pairs N to search for pairs, or --pair A,B to name them, and not both.")
    pairs = [next(csv.reader([text], skipinitialspace=True), []) for text in texts]
    for text, names in zip(texts, pairs, strict=True):
        if len(names) != 2:
            raise InputError(
                f"--pair takes two columns, such as age,plan, not {text!r}. Put double quotes round a name that has a "
                "comma."
            )
    return pairs
