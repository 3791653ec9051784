"""A table's cells as numbers, keys and parts of dates, whatever type the database stores them in.

A cell that cannot be read stops the query, as it stops `predict`. It never becomes a blank or a zero.
"""

from logitkit.export.formula import CALENDAR_STEPS, SECONDS_IN_A_DAY, FieldSource, Formula
from logitkit.export.spelling import Respelling
from logitkit.export.sql.dates import read_seconds
from logitkit.export.sql.dialects import double
from logitkit.export.sql.numbers import read_number
from logitkit.export.sql.steps import QuerySteps

_REPLACEMENTS_A_STEP = 8  # SQLite's parser overflows at about thirty nested calls
_MARK = "\x01"  # a control character, which marks places in a cell for a moment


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
            spec = self._formula.inputs[column]
            if spec.kind == "level":
                return self._key(column)
            read = read_number if spec.kind == "number" else read_seconds
            return read(self._steps, column, spec)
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
            some = respelling.replacements[start : start + _REPLACEMENTS_A_STEP]
            replaced = self._dialect.replaced(text, {old: new for old, new, _ in some})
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
        is_blank = f"LOWER({key}) IN ({self._dialect.listed(spec.blanks)})"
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
