"""What differs between databases. SQLGlot quotes every name and string, and translates casts and calls."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from logitkit.errors import InputError, option
from logitkit.text import shorten

_UNSEEN = {"\x01", "\t", "\n", "\r", "\xa0", "\u202f"}  # written by their codes, so that an editor cannot change them
_MOST_VALUES = 1000  # SQLite 3.40 builds no index on one list of 20,000, and scans it for every row


@dataclass(frozen=True)
class Dialect:
    """`seconds` is the time since 1970 of an ISO `{text}`, and `zoned_seconds` that of one which names its zone.

    `is_text` says whether a `{cell}` is stored as text.
    """

    name: str
    is_text: str
    seconds: str
    zoned_seconds: str | None = None
    greatest: str = "GREATEST"
    character: str = "CHR"
    # Whether the planner would otherwise copy a step's expression into each place that uses it.
    materialises: bool = False
    # Whether the rows must be numbered, since a parallel scan would reorder them.
    numbers_rows: bool = False
    # Whether they must be numbered only in a query that has a join.
    joins_reorder: bool = False
    # Whether CAST gives 0 for text that is no number, in place of an error.
    casts_anything: bool = False

    def identifier(self, name: str) -> str:
        return exp.to_identifier(_checked(name), quoted=True).sql(self.name)

    def literal(self, value: bool | int | str) -> str:
        if value in _UNSEEN:
            return f"{self.character}({ord(str(value))})"
        return exp.convert(_checked(value) if isinstance(value, str) else value).sql(self.name)

    def listed(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self.literal, texts))

    def replaced(self, text: str, replacements: Mapping[str, str]) -> str:
        for old, new in replacements.items():
            text = f"REPLACE({text}, {self.literal(old)}, {self.literal(new)})"
        return text

    def constant_table(self, name: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
        """A common table expression whose first column is text, and whose others are doubles."""
        lines = [f"  ({', '.join(row)})" for row in rows]
        lists = [",\n".join(lines[start : start + _MOST_VALUES]) for start in range(0, len(lines), _MOST_VALUES)]
        if self.name == "bigquery":  # it has no VALUES in a query
            fields = ", ".join([f"{headings[0]} STRING", *(f"{heading} FLOAT64" for heading in headings[1:])])
            selects = [f"SELECT * FROM UNNEST(ARRAY<STRUCT<{fields}>>[\n{values}\n])" for values in lists]
        else:
            name = f"{name} ({', '.join(headings)})"
            selects = [f"SELECT * FROM (VALUES\n{values}\n) AS listed" for values in lists]
        return f"{name} AS ({' UNION ALL '.join(selects)})"

    def write(self, template: str, **parts: str) -> str:
        """Translate a `template` from SQLGlot's own dialect. Each ``:name`` in it is a part that is already written."""
        written: dict[str, Any] = {name: exp.Var(this=part) for name, part in parts.items()}
        return exp.replace_placeholders(_parsed(template), **written).sql(self.name)

    def failure(self, message: str, cell: str) -> str:
        """An expression that stops the query, with an error that quotes the message and the cell."""
        text = self.write(":message || :cell", message=self.literal(message), cell=cell)
        if self.casts_anything:
            return f"JSON_EXTRACT('{{}}', {text})"
        return self.write("CAST(:text AS DOUBLE)", text=text)


_DIALECTS = [
    Dialect(
        "duckdb",
        is_text="(TYPEOF({cell}) = 'VARCHAR' OR TYPEOF({cell}) LIKE 'ENUM%')",
        seconds="EPOCH(CAST({text} AS TIMESTAMP))",
        zoned_seconds="EPOCH(CAST({text} AS TIMESTAMPTZ))",
        joins_reorder=True,
    ),
    Dialect(
        "sqlite",
        is_text="TYPEOF({cell}) = 'text'",
        # By itself, STRFTIME would take 31 February for a day in March.
        seconds="CASE WHEN DATE(SUBSTR({text}, 1, 10), '+0 days') = SUBSTR({text}, 1, 10) "
        "THEN STRFTIME('%s', {text}) END",
        greatest="MAX",
        character="CHAR",
        materialises=True,
        casts_anything=True,
    ),
    Dialect(
        "postgres",
        is_text="CAST(PG_TYPEOF({cell}) AS TEXT) IN ('text', 'character varying', 'character')",
        seconds="EXTRACT(EPOCH FROM CAST({text} AS TIMESTAMP))",
        zoned_seconds="EXTRACT(EPOCH FROM CAST({text} AS TIMESTAMPTZ))",
        materialises=True,
        numbers_rows=True,
    ),
    Dialect(
        "bigquery",
        is_text="JSON_TYPE(TO_JSON({cell})) = 'string'",
        seconds="UNIX_SECONDS(CAST({text} AS TIMESTAMP))",
    ),
    Dialect(
        "snowflake",
        is_text="IS_VARCHAR(TO_VARIANT({cell}))",
        seconds="DATE_PART(EPOCH_SECOND, CAST({text} AS TIMESTAMP_NTZ))",
        zoned_seconds="DATE_PART(EPOCH_SECOND, CAST(REPLACE({text}, ' Z', 'Z') AS TIMESTAMP_TZ))",
    ),
    Dialect(
        "spark",
        is_text="TYPEOF({cell}) = 'string'",
        seconds="TIMESTAMPDIFF(SECOND, CAST('1970-01-01' AS TIMESTAMP_NTZ), CAST({text} AS TIMESTAMP_NTZ))",
        zoned_seconds="UNIX_SECONDS(CAST({text} AS TIMESTAMP))",
    ),
]


def find_dialect(name: str) -> Dialect:
    wanted = str(name).lower().replace("postgresql", "postgres")
    for dialect in _DIALECTS:
        if dialect.name == wanted:
            return dialect
    known = ", ".join(dialect.name for dialect in _DIALECTS)
    raise InputError(f"{option('dialect')} must be one of {known}, not {name!r}.")


def double(number: float) -> str:
    """A literal with every digit. Without an exponent, some databases would take it for a decimal."""
    digits = repr(float(number))
    digits = digits if "e" in digits else f"{digits}e0"
    return f"({digits})" if digits.startswith("-") else digits


@cache
def _parsed(template: str) -> Any:
    return sqlglot.parse_one(template)


def _checked(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the null character in '{shorten(text)}'. Remove it, and fit again.")
    return text
