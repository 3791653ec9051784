"""A cell as a number, whether it is stored as one or written as the training file wrote it."""

from logitkit.export.formula import ColumnInput
from logitkit.export.sql.dialects import Dialect, double
from logitkit.export.sql.steps import QuerySteps

_CLOCK = "h:mm"
_MINUS_SIGN = "\u2212"
_OTHER_SEPARATORS = (" ", "'", "\u2019", "\u202f")  # of thousands


def read_number(steps: QuerySteps, column: str, spec: ColumnInput) -> str:
    """The name of the column's number, which is null for a blank."""
    dialect = steps.dialect
    text = read_text(steps, column)
    if spec.unit == _CLOCK:
        failure = dialect.failure(f"Column {column} must hold times such as 13:30, not ", text)
        number = hours_of(steps, column, text, failure)
    else:
        number = _amount(steps, column, text, spec)
    number = f"CASE WHEN {text} IN ({dialect.listed(spec.blanks)}) THEN NULL ELSE {number} END"
    for blank in spec.blank_numbers:
        number = f"NULLIF({number}, {double(blank)})"
    return steps.define("number", column, number)


def read_text(steps: QuerySteps, column: str) -> str:
    """The cell in lower case with no padding, and '' for a null."""
    text = "LOWER(TRIM(REPLACE(COALESCE(CAST(:cell AS TEXT), ''), :space, ' ')))"
    text = steps.dialect.write(text, cell=steps.cell(column), space=steps.dialect.literal("\xa0"))
    return steps.read("text", column, text)


def as_double(dialect: Dialect, column: str, text: str, cell: str | None = None) -> str:
    """A plain number, or an error. SQLite writes only 15 digits of a double, so any `cell` is cast in place of text."""
    number = dialect.write("CAST(:cell AS DOUBLE)", cell=cell or text)
    if not dialect.casts_anything:
        return number
    failure = dialect.failure(f"Column {column} must hold plain numbers, not ", text)
    # Beside a number, SQLite reads text as one only if all of it is a number.
    return f"CASE WHEN {text} = CAST({text} AS NUMERIC) THEN {number} ELSE {failure} END"


def hours_of(steps: QuerySteps, column: str, text: str, failure: str) -> str:
    """From 13:30, 13:30:15, 1:30 pm or 1 pm."""
    dialect = steps.dialect
    clock = dialect.write(
        "CASE WHEN :text LIKE '%m' AND :text NOT LIKE '%:%' THEN :bare || ':00' ELSE :bare END",
        text=text,
        bare=f"TRIM({dialect.replaced(text, {'am': '', 'pm': ''})})",
    )
    clock = steps.define("clock", column, clock)

    def part(template: str) -> str:
        return as_double(dialect, column, dialect.write(template, clock=clock))

    with_seconds = [
        part("SUBSTRING(:clock, 1, LENGTH(:clock) - 6)"),
        part("SUBSTRING(:clock, LENGTH(:clock) - 4, 2)") + " / 60",
        part("SUBSTRING(:clock, LENGTH(:clock) - 1)") + " / 3600",
    ]
    without = [
        part("SUBSTRING(:clock, 1, LENGTH(:clock) - 3)"),
        part("SUBSTRING(:clock, LENGTH(:clock) - 1)") + " / 60",
    ]
    is_past_twelve = dialect.write(
        "LTRIM(:clock, '0') LIKE '__:%' AND SUBSTRING(:clock, 1, 2) NOT IN ('10', '11', '12')", clock=clock
    )
    half_day = (
        f"CASE WHEN {text} NOT LIKE '%m' THEN 0 WHEN {is_past_twelve} THEN {failure} "
        f"WHEN {text} LIKE '12%am' THEN -12 WHEN {text} LIKE '%pm' AND {text} NOT LIKE '12%' THEN 12 ELSE 0 END"
    )
    return (
        f"(CASE WHEN {clock} LIKE '-%' THEN {failure} WHEN {clock} LIKE '%_:__:__' THEN {' + '.join(with_seconds)} "
        f"WHEN {clock} LIKE '%_:__' THEN {' + '.join(without)} ELSE {failure} END + {half_day})"
    )


def _amount(steps: QuerySteps, column: str, text: str, spec: ColumnInput) -> str:
    dialect = steps.dialect
    stored = as_double(dialect, column, text, steps.read("cell", column, steps.cell(column)))
    if not spec.unit and not spec.decimal:
        return stored

    bare = text
    if spec.unit:
        bare = steps.define("text", column, f"TRIM({dialect.replaced(text, dict.fromkeys(spec.unit_spellings, ''))})")
    is_text = steps.read("written", column, dialect.is_text.format(cell=steps.cell(column)))
    number = f"CASE WHEN {is_text} THEN {_written(steps, column, bare, spec.decimal)} ELSE {stored} END"
    if spec.needs_unit:
        failure = dialect.failure(f"Column {column} lacks its unit, {spec.unit}, in ", text)
        number = f"CASE WHEN {bare} <> {text} THEN {number} WHEN {number} = 0 THEN 0 ELSE {failure} END"
    return f"{number} / {double(100)}" if spec.unit == "%" else number


def _written(steps: QuerySteps, column: str, text: str, decimal: str | None) -> str:
    """Text must have training's decimal mark, since one cell alone cannot show what 1.200 is."""
    dialect = steps.dialect
    point = decimal or "."
    separator = "." if point == "," else ","
    signed = dialect.write(
        "CASE WHEN :text LIKE '(%)' THEN '-' || TRIM(SUBSTRING(:text, 2, LENGTH(:text) - 2)) "
        "WHEN :text LIKE '%_-' THEN '-' || TRIM(SUBSTRING(:text, 1, LENGTH(:text) - 1)) ELSE :text END",
        text=text,
    )
    spellings = {_MINUS_SIGN: "-", "- ": "-", **dict.fromkeys(_OTHER_SEPARATORS, separator)}
    signed = steps.define("text", column, dialect.replaced(signed, spellings))

    fits = f"{signed} NOT LIKE '%{separator}%'"
    if decimal:
        start = dialect.write("SUBSTRING(LTRIM(:signed, '+-'), 1, 4)", signed=signed)
        starts_well = f"{start} LIKE '_%{separator}%' AND {start} NOT LIKE '0%'"
        ends_well = f"({signed} LIKE '%{separator}___' OR {signed} LIKE '%{separator}___{point}%')"
        fits += f" OR ({starts_well} AND {ends_well} AND {signed} NOT LIKE '%{point}%{separator}%')"
    plain = dialect.replaced(signed, {separator: "", ",": "."} if point == "," else {separator: ""})
    example = f"1{separator if decimal else ''}200{point}50"
    failure = dialect.failure(f"Column {column} must hold numbers such as {example}, not ", text)
    return f"CASE WHEN {fits} THEN {as_double(dialect, column, plain)} ELSE {failure} END"
