"""A fit or an evaluation, on the terminal."""

from collections import Counter

from logitkit.cli.terminal import say, say_table
from logitkit.report import wording
from logitkit.tables.model import Model
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.assessment import Assessment
from logitkit.text import shorten

_MOST_COLUMNS = 60
_MOST_EFFECTS = 40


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
    """The main effects, strongest column first."""
    is_binary, drivers = model.positive is not None, model.drivers()
    rows = []
    for driver in drivers:
        for effect in driver.effects:
            text = wording.effect_text(effect, model.file)
            rows.append([shorten(driver.column, 30), text.change, text.coefficient, text.odds, text.towards])
    of_what = f"the log-odds of {wording.positive_class(model.file)}" if is_binary else "the class that each favours"
    say(f"Coefficients, for {of_what}, with {wording.penalty(model.file)}")
    header = ["column", "change", "coefficient", "odds", "class"][: 5 - is_binary]
    say_table(header, [row[: len(header)] for row in rows[:_MOST_EFFECTS]], "<<>>")
    if len(rows) > _MOST_EFFECTS:
        say("  These are the strongest; --json has them all.")


def say_figures(result: Assessment) -> None:
    """The figures, ending with the decision."""
    say(f"Results, from {result.method}")
    say_table(["", "value", "95% interval"], [line[:3] for line in wording.quality(result)], "<>")
    measure, options = wording.against_baselines(result)
    say(f"\n{wording.rule(result.model)}\n{wording.decision(result)}")
    say(f"{measure}: {'; '.join(f'{figure} ({name[0].lower()}{name[1:]})' for name, figure in options)}.")
