"""A fit or an evaluation, on the terminal."""

from collections import Counter

from logitkit.cli.terminal import say, say_table
from logitkit.evaluation.effects import MainEffect, PairEffect
from logitkit.report import wording
from logitkit.report.drivers import shown_terms
from logitkit.report.effects import describe
from logitkit.tables.columns.drivers import Driver
from logitkit.tables.model import Model
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.assessment import Assessment
from logitkit.text import shorten

_MOST_COLUMNS = 60
_MOST_EFFECTS = 40


def say_headline(result: Assessment) -> None:
    """The file, and what the model is good for."""
    say(f"{result.source}: {result.rows:,} rows\n{wording.headline(result)}\n")


def say_roles(model: ModelFile) -> None:
    """Each column's role. Of a wide table, the plain numeric columns are only counted."""
    listed = model.columns
    if len(listed) > _MOST_COLUMNS:
        listed = [column for column in listed if column.role != "numeric"][:_MOST_COLUMNS]
    say("Columns (--role COLUMN=ROLE changes one)")
    if listed:
        say_table(
            ["column", "role", "why"], [(shorten(column.name, 40), column.role, column.reason) for column in listed]
        )
    rest = Counter(column.role for column in model.columns) - Counter(column.role for column in listed)
    if rest:
        say(f"  Not listed here, but by --json: {', '.join(f'{count:,} {role}' for role, count in rest.items())}.")


def say_coefficients(model: Model) -> None:
    """What each column does, strongest first: its shape in words, or its coefficients."""
    shapes, drivers = shown_terms(model.file)
    if shapes:
        _say_shapes(shapes, model.file)
    if shapes and drivers:
        say()
    if drivers:
        _say_drivers(drivers, model.file)
    if not (shapes or drivers):
        say("No column has any effect: the model gives every row the same probabilities.")


def say_figures(result: Assessment) -> None:
    """The figures, ending with the decision."""
    evaluation = result.evaluation
    say(f"Results, from {result.method}")
    if result.split_reason:
        say(f"  {result.split_reason}")
    say_table(["", "value", "95% interval"], [line[:3] for line in wording.quality(result)], "<>")
    if evaluation.outcomes.clusters:
        say(f"  {evaluation.sampling}")
    if gain := wording.curves_gain(result):
        say(f"  {gain}")
    _say_text_table("Gains, from the highest probabilities down", wording.gains(evaluation))
    _say_text_table("By segment, with 95% intervals", wording.segments(evaluation))

    measure, options = wording.against_baselines(result)
    say(f"\n{wording.rule(result.model)}\n{wording.decision(result)}")
    if advice := wording.threshold_advice(result):
        say(advice)
    say(f"{measure}: {'; '.join(f'{figure} ({name[0].lower()}{name[1:]})' for name, figure in options)}.")


def _say_text_table(title: str, table: wording.TextTable | None) -> None:
    if table is not None:
        say(f"\n{title}")
        say_table(table.header, table.lines, "<".ljust(len(table.header), ">"))


def _say_shapes(shapes: list[MainEffect | PairEffect], model: ModelFile) -> None:
    is_binary = model.positive is not None
    subject = wording.positive_class(model) if is_binary else "the class that each moves most"
    say(f"Effects on the odds of {subject}, strongest first")
    header = ["column", "odds range", "shape"] if is_binary else ["column", "odds range", "class", "shape"]
    rows = []
    for words in map(describe, shapes[:_MOST_EFFECTS]):
        rows.append([words.term, words.odds, *([] if is_binary else [words.towards]), words.shape])
    say_table(header, rows, "<>")
    if len(shapes) > _MOST_EFFECTS:
        say(f"  These are the strongest of {len(shapes):,}; --json has them all.")


def _say_drivers(drivers: list[Driver], model: ModelFile) -> None:
    is_binary = model.positive is not None
    rows = []
    for driver in drivers:
        for effect in driver.effects:
            text = wording.effect_text(effect, model)
            cells = [shorten(driver.column, 30), text.change, text.coefficient, text.odds]
            rows.append(cells if is_binary else [*cells, text.towards])
    subject = f"the log-odds of {wording.positive_class(model)}" if is_binary else "the class that each favours"
    penalty = f", with {wording.penalty(model)}" if model.training.kind == "linear" else ""
    say(f"Coefficients, for {subject}{penalty}")
    header = ["column", "change", "coefficient", "odds"]
    say_table(header if is_binary else [*header, "class"], rows[:_MOST_EFFECTS], "<<>>")
    if len(rows) > _MOST_EFFECTS:
        say("  These are the strongest; --json has them all.")
