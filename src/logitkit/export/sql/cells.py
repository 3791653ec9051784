"""A table's cells as numbers, keys and parts of dates, whatever type the database stores them in.

A cell that cannot be read stops the query, as it stops `predict`. It never becomes a blank or a zero.
"""

from collections.abc import Iterable

from logitkit.export.formula import CALENDAR_STEPS, SECONDS_IN_A_DAY, ColumnInput, FieldSource, Formula
from logitkit.export.spelling import Replacement, Respelling
from logitkit.export.sql.dialects import double
from logitkit.export.sql.steps import QuerySteps

_REPLACEMENTS_A_STEP = 8  # SQLite's parser overflows at about thirty nested calls
_MARK = "\x01"  # a control character, which marks places in a cell for a moment
_CLOCK = "h:mm"


class Cells:
    """Gives the name of each source's value, and defines it on first use."""

    def __init__(self, formula: Formula, steps: QuerySteps) -> None:
        self._formula = formula
        self._steps = steps
        self._dialect = steps.dialect
        self._write = steps.dialect.write
        self._names: dict[FieldSource, str] = {}

    def value(self, source: FieldSource) -> str:
        """A number, null for a blank; or a key, '' for a blank."""
        if source not in self._names:
            self._names[source] = self._define(source)
        return self._names[source]

    def _define(self, source: FieldSource) -> str:
        column = source.column
        if source.part == "value":
            read = {"level": self._key, "number": self._number, "date": self._seconds}
            return read[self._formula.inputs[column].kind](column)
        value = self.value(FieldSource(column))
        if source.part == "time":
            return self._steps.define("days", column, f"{value} / {double(SECONDS_IN_A_DAY)}")
        for times, plus, over, modulo in CALENDAR_STEPS[source.part]:
            whole = f"FLOOR(({times} * {value} + {plus}) / {double(over)})"
            remainder = f"{whole} - {modulo} * FLOOR({whole} / {double(modulo)})" if modulo else whole
            value = self._steps.define(source.part, column, remainder)
        key = self._write("COALESCE(CAST(CAST(:value AS BIGINT) AS TEXT), '')", value=value)
        return self._steps.define(source.part, column, key)

    def _key(self, column: str) -> str:
        spec = self._formula.inputs[column]
        respelling = Respelling.of(self._formula, column)
        text = self._write("COALESCE(CAST(:cell AS TEXT), '')", cell=self._steps.cell(column))
        text = self._steps.read("text", column, text)
        for start in range(0, len(respelling.replacements), _REPLACEMENTS_A_STEP):
            replaced = self._replaced(text, respelling.replacements[start : start + _REPLACEMENTS_A_STEP])
            text = self._steps.define("text", column, replaced)

        # A mark after each space shows the spaces that follow another.
        closed = self._write(
            "REPLACE(REPLACE(REPLACE(TRIM(:text), ' ', ' ' || :mark), :mark || ' ', ''), :mark, '')",
            text=text if spec.keeps_case else f"LOWER({text})",
            mark=self._dialect.literal(_MARK),
        )
        key = self._steps.define("text", column, closed)
        if respelling.has_whole_numbers or spec.blank_numbers:
            key = self._shortest_number(column, key)
        is_blank = f"LOWER({key}) IN ({self._listed(spec.blanks)})"
        return self._steps.define("key", column, f"CASE WHEN {is_blank} THEN '' ELSE {key} END")

    def _shortest_number(self, column: str, key: str) -> str:
        """+007, 7.0 and 7,00 become 7, and anything else stays as it is."""
        bare = self._write("LTRIM(:key, '+-') || :mark", key=key, mark=self._dialect.literal(_MARK))
        for ending in (".00", ".0", ",00", ",0", ""):
            parts = {"ending": self._dialect.literal(ending), "mark": self._dialect.literal(_MARK)}
            bare = self._write("REPLACE(:bare, :ending || :mark, '')", bare=bare, **parts)
        digits = self._steps.define("digits", column, bare)
        shortest = self._write(
            "CASE WHEN :digits <> '' AND LTRIM(:digits, '0123456789') = '' "
            "THEN CASE WHEN :key LIKE '-%' THEN '-' ELSE '' END || COALESCE(NULLIF(LTRIM(:digits, '0'), ''), '0') "
            "ELSE :key END",
            digits=digits,
            key=key,
        )
        return self._steps.define("text", column, shortest)

    def _number(self, column: str) -> str:
        spec = self._formula.inputs[column]
        text = self._read_text(column)
        if spec.unit == _CLOCK:
            number = self._hours(column, text)
        elif spec.unit:
            number = self._with_unit(column, text, spec)
        else:
            # SQLite writes only 15 digits of a double, so a plain number is taken from the cell itself.
            cell = self._steps.read("cell", column, self._steps.cell(column))
            number = self._cast(column, text, cell)
            if spec.has_thousands:
                number = self._with_thousands(column, text, otherwise=number)
        number = f"CASE WHEN {text} IN ({self._listed(spec.blanks)}) THEN NULL ELSE {number} END"
        for blank in spec.blank_numbers:
            number = f"NULLIF({number}, {double(blank)})"
        return self._steps.define("number", column, number)

    def _with_unit(self, column: str, text: str, spec: ColumnInput) -> str:
        unit = str(spec.unit).lower()
        bare = self._replaced(text, [Replacement(f"{unit}s", "", most=1), Replacement(unit, "", most=1)])
        bare = self._steps.define("text", column, f"TRIM({bare})")
        number = self._cast(column, bare, bare)
        if spec.has_thousands:
            number = self._with_thousands(column, bare, otherwise=number)
        if spec.needs_unit:
            failure = self._dialect.failure(f"Column {column} lacks its unit, {unit}, in ", text)
            number = f"CASE WHEN {bare} <> {text} THEN {number} WHEN {number} = 0 THEN 0 ELSE {failure} END"
        return f"{number} / {double(100)}" if unit == "%" else number

    def _with_thousands(self, column: str, text: str, otherwise: str) -> str:
        digits = f"REPLACE({text}, ',', '')"
        is_grouped = f"({text} LIKE '%,___' AND {text} NOT LIKE '%.%') OR {text} LIKE '%,___.%'"
        return f"CASE WHEN {is_grouped} THEN {self._cast(column, digits, digits)} ELSE {otherwise} END"

    def _hours(self, column: str, text: str) -> str:
        """From h:mm or h:mm:ss."""

        def part(template: str) -> str:
            digits = self._write(template, text=text)
            return self._cast(column, digits, digits)

        with_seconds = [
            part("SUBSTRING(:text, 1, LENGTH(:text) - 6)"),
            part("SUBSTRING(:text, LENGTH(:text) - 4, 2)") + " / 60",
            part("SUBSTRING(:text, LENGTH(:text) - 1)") + " / 3600",
        ]
        without = [
            part("SUBSTRING(:text, 1, LENGTH(:text) - 3)"),
            part("SUBSTRING(:text, LENGTH(:text) - 1)") + " / 60",
        ]
        failure = self._dialect.failure(f"Column {column} must hold times such as 13:30, not ", text)
        return (
            f"CASE WHEN {text} LIKE '-%' THEN {failure} WHEN {text} LIKE '%_:__:__' THEN {' + '.join(with_seconds)} "
            f"WHEN {text} LIKE '%_:__' THEN {' + '.join(without)} ELSE {failure} END"
        )

    def _seconds(self, column: str) -> str:
        spec = self._formula.inputs[column]
        text = self._read_text(column)
        # Other orders of day and month are refused, since each database would guess at them in its own way.
        otherwise = self._dialect.failure(f"Column {column} must hold dates such as 2024-01-31, not ", text)
        seconds = f"COALESCE({self._iso_seconds(f'UPPER({text})')}, {otherwise})"
        if scale := spec.date_scale:
            since = f"({self._cast(column, text, text)} - {double(scale.origin)}) * {double(scale.times)}"
            otherwise = f"FLOOR({since} / {double(scale.over)} + {double(scale.nudge)})"
        else:
            hyphened = self._write(
                "SUBSTRING(:text, 1, 4) || '-' || SUBSTRING(:text, 5, 2) || '-' || SUBSTRING(:text, 7, 2)", text=text
            )
            is_compact = self._write("LENGTH(:text) = 8 AND LTRIM(:text, '0123456789') = ''", text=text)
            compact = f"COALESCE({self._iso_seconds(hyphened)}, {otherwise})"
            otherwise = f"CASE WHEN {is_compact} THEN {compact} ELSE {otherwise} END"
        expression = (
            f"CASE WHEN {text} IN ({self._listed(spec.blanks)}) THEN NULL "
            f"WHEN {text} LIKE '____-__-__%' THEN {seconds} ELSE {otherwise} END"
        )
        return self._steps.define("seconds", column, expression)

    def _iso_seconds(self, text: str) -> str:
        seconds = self._dialect.seconds.format(text=text)
        if self._dialect.zoned_seconds:
            has_zone = f"{text} LIKE '%:%+%' OR {text} LIKE '%:%-%' OR {text} LIKE '%Z'"
            seconds = f"CASE WHEN {has_zone} THEN {self._dialect.zoned_seconds.format(text=text)} ELSE {seconds} END"
        return self._write("FLOOR(CAST(:seconds AS DOUBLE))", seconds=seconds)

    def _read_text(self, column: str) -> str:
        """The cell in lower case with no padding, and '' for a null."""
        text = "LOWER(TRIM(REPLACE(COALESCE(CAST(:cell AS TEXT), ''), :space, ' ')))"
        text = self._write(text, cell=self._steps.cell(column), space=self._dialect.literal("\xa0"))
        return self._steps.read("text", column, text)

    def _cast(self, column: str, text: str, cell: str) -> str:
        number = self._write("CAST(:cell AS DOUBLE)", cell=cell)
        if not self._dialect.casts_anything:
            return number
        failure = self._dialect.failure(f"Column {column} must hold plain numbers, not ", text)
        # Beside a number, SQLite reads text as one only if all of it is a number.
        return f"CASE WHEN {text} = CAST({text} AS NUMERIC) THEN {number} ELSE {failure} END"

    def _replaced(self, text: str, replacements: Iterable[Replacement]) -> str:
        for old, new, _ in replacements:
            text = f"REPLACE({text}, {self._dialect.literal(old)}, {self._dialect.literal(new)})"
        return text

    def _listed(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self._dialect.literal, texts))
