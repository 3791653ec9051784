"""A cell as seconds since 1970.

A database is only ever given an ISO date to read, since each would guess at any other in its own way.
"""

from logitkit.export.formula import FIRST_SHORT_YEAR, MONTH_NAMES, ColumnInput
from logitkit.export.sql.dialects import Dialect, double
from logitkit.export.sql.numbers import as_double, hours_of, read_text
from logitkit.export.sql.steps import QuerySteps

_GAPS = {", ": " ", ". ": " ", "/": " ", "-": " ", ".": " "}


def read_seconds(steps: QuerySteps, column: str, spec: ColumnInput) -> str:
    """The name of the column's seconds, which are null for a blank."""
    dialect = steps.dialect
    text = read_text(steps, column)
    failure = dialect.failure(f"Column {column} must hold dates such as {spec.date_example}, not ", text)
    if scale := spec.date_scale:
        number = as_double(dialect, column, dialect.replaced(text, {",": "."}))
        since = f"({number} - {double(scale.origin)}) * {double(scale.times)}"
        otherwise = f"FLOOR({since} / {double(scale.over)} + {double(scale.nudge)})"
    else:
        day, time = _day_and_time(steps, column, text, spec.date_order)
        midnight = dialect.write("CAST(:seconds AS DOUBLE)", seconds=dialect.seconds.format(text=day))
        hours = hours_of(steps, column, time, failure)
        otherwise = f"{midnight} + CASE WHEN {time} = '' THEN 0 ELSE FLOOR(3600 * {hours} + {double(0.5)}) END"
    seconds = f"CASE WHEN {text} LIKE '____-__-__%' THEN {_iso_seconds(dialect, f'UPPER({text})')} ELSE {otherwise} END"
    is_blank = f"{text} IN ({dialect.listed(spec.blanks)})"
    return steps.define("seconds", column, f"CASE WHEN {is_blank} THEN NULL ELSE COALESCE({seconds}, {failure}) END")


def _iso_seconds(dialect: Dialect, text: str) -> str:
    seconds = dialect.seconds.format(text=text)
    if dialect.zoned_seconds:
        has_zone = f"{text} LIKE '%:%+%' OR {text} LIKE '%:%-%' OR {text} LIKE '%Z'"
        seconds = f"CASE WHEN {has_zone} THEN {dialect.zoned_seconds.format(text=text)} ELSE {seconds} END"
    return dialect.write("FLOOR(CAST(:seconds AS DOUBLE))", seconds=seconds)


def _day_and_time(steps: QuerySteps, column: str, text: str, order: str | None) -> tuple[str, str]:
    """The names of the day in ISO's form, which is null if the text has none, and of the text that follows it."""
    write = steps.dialect.write
    (first, second, third), rest = _three_words(steps, column, text)
    first_month = steps.define("month", column, _named_month(steps.dialect, first))
    second_month = steps.define("month", column, _named_month(steps.dialect, second))
    shapes = {  # the year, month and day of each; 2024-01 and Jan 2024 are the first of the month
        f"{first_month} IS NOT NULL AND {third} = '' AND LENGTH({second}) = 4": (second, first_month, "'1'"),
        f"{first_month} IS NOT NULL": (third, first_month, second),
        f"{text} LIKE '____-__'": (first, second, "'1'"),
        f"LENGTH({first}) = 4": (first, f"COALESCE({second_month}, {second})", third),
        f"{second_month} IS NOT NULL": (third, second_month, first),
    }
    if order:
        word_of = dict(zip(order, (first, second, third), strict=True))
        shapes[f"LENGTH({first}) <= 2"] = (word_of["y"], word_of["m"], word_of["d"])

    parts = {}
    for place, name in enumerate(("year", "month", "day")):
        branches = " ".join(f"WHEN {condition} THEN {words[place]}" for condition, words in shapes.items())
        parts[name] = steps.define(name, column, f"CASE {branches} END")
    day = write(
        "CASE WHEN LTRIM(:year || :month || :day, '0123456789') = '' THEN CASE WHEN LENGTH(:year) = 4 THEN '' "
        f"WHEN LENGTH(:year) = 2 THEN CASE WHEN :year < '{FIRST_SHORT_YEAR}' THEN '20' ELSE '19' END END || :year "
        "|| CASE LENGTH(:month) WHEN 1 THEN '-0' WHEN 2 THEN '-' END || :month "
        "|| CASE LENGTH(:day) WHEN 1 THEN '-0' WHEN 2 THEN '-' END || :day END",
        **parts,
    )
    return steps.define("day", column, day), steps.define("time", column, f"TRIM({rest})")


def _three_words(steps: QuerySteps, column: str, text: str) -> tuple[list[str], str]:
    """The names of the first three words, and of the rest. 20240131 and SAS's 31jan2024 have no gaps to go by."""
    write = steps.dialect.write
    rest = write(
        "CASE WHEN LENGTH(:text) = 8 AND LTRIM(:text, '0123456789') = '' "
        "THEN SUBSTRING(:text, 1, 4) || ' ' || SUBSTRING(:text, 5, 2) || ' ' || SUBSTRING(:text, 7) "
        "WHEN LENGTH(:text) = 9 AND :spaced NOT LIKE '% %' "
        "THEN SUBSTRING(:text, 1, 2) || ' ' || SUBSTRING(:text, 3, 3) || ' ' || SUBSTRING(:text, 6) "
        "ELSE :spaced END || '   '",
        text=text,
        spaced=steps.dialect.replaced(text, _GAPS),
    )
    rest = steps.define("text", column, rest)
    words = []
    for _ in range(3):
        words.append(
            steps.define("word", column, write("SUBSTRING(:rest, 1, STR_POSITION(:rest, ' ') - 1)", rest=rest))
        )
        rest = steps.define("text", column, write("SUBSTRING(:rest, STR_POSITION(:rest, ' ') + 1)", rest=rest))
    return words, rest


def _named_month(dialect: Dialect, word: str) -> str:
    """The month's number as text, or null."""
    branches = [
        f"WHEN {word} IN ({dialect.listed(names)}) THEN '{month}'" for month, names in enumerate(MONTH_NAMES, 1)
    ]
    return f"CASE {' '.join(branches)} END"
