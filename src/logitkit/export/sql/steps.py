"""Named expressions, each worked out once, in a chain of common table expressions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from logitkit.export.sql.dialects import Dialect, double

_NAME = re.compile(r"\b[a-z]+[0-9]+(?:_[a-z0-9_]*)?\b")
_HINT_WIDTH = 24
_SOURCE = "source"


class _Definition(NamedTuple):
    expression: str
    step: int
    uses: set[str]
    join: str | None = None


class QuerySteps:
    """An expression goes in the first step after those that it uses, and is carried on for as long as it is needed."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._definitions: dict[str, _Definition] = {}
        self._constant_tables: list[str] = []

    def cell(self, column: str) -> str:
        """A column of the table, for `read`. It is qualified, or SQLite would take an unknown name for a string."""
        return f"{_SOURCE}.{self.dialect.identifier(column)}"

    def read(self, kind: str, column: str, expression: str) -> str:
        """Name an expression of the table's own cells. `kind` and `column` make the name easy to follow."""
        return self._add(kind, column, _Definition(expression, step=0, uses=set()))

    def define(self, kind: str, column: str, expression: str) -> str:
        """Name an expression of earlier names."""
        uses = self._names_in([expression])
        step = 1 + max((self._definitions[name].step for name in uses), default=-1)
        return self._add(kind, column, _Definition(expression, step, uses))

    def look_up(
        self, column: str, key: str, effects: Mapping[str, Sequence[float]], others: Sequence[float]
    ) -> list[str]:
        """Name each output's effect for the level in `key`, by a join to a table of the `effects`."""
        table = f"logitkit_levels_{len(self._constant_tables) + 1}"
        headings = [f"effect_{output}" for output in range(len(others))]
        rows = ([self.dialect.literal(level), *map(double, numbers)] for level, numbers in effects.items())
        self._constant_tables.append(self.dialect.constant_table(table, ["level_key", *headings], rows))
        join = f"LEFT JOIN {table} ON {table}.level_key = {key}"
        step = self._definitions[key].step + 1
        found = [
            f"COALESCE({table}.{heading}, {double(other)})" for heading, other in zip(headings, others, strict=True)
        ]
        return [self._add("effect", column, _Definition(expression, step, {key}, join)) for expression in found]

    def query(self, table: str, outputs: Mapping[str, str]) -> str:
        """The whole SELECT. `outputs` has an expression of earlier names for each heading."""
        numbers_rows = self.dialect.numbers_rows or (self.dialect.joins_reorder and self._constant_tables)
        order = [self.read("row", "", "ROW_NUMBER() OVER ()")] if numbers_rows else []
        n_steps = 1 + max(definition.step for definition in self._definitions.values())
        needed_until = dict.fromkeys(self._names_in([*outputs.values(), *order]), n_steps)
        for definition in self._definitions.values():
            for name in definition.uses:
                needed_until[name] = max(needed_until.get(name, 0), definition.step)

        tables = list(self._constant_tables)
        source = f"{table} AS {_SOURCE}"
        for step in range(n_steps):
            carried = []
            defined = []
            for name, definition in self._definitions.items():
                if definition.step == step:
                    defined.append(f"{definition.expression} AS {name}")
                elif definition.step < step < needed_until.get(name, 0):
                    carried.append(name)
            columns = [", ".join(carried), *defined] if carried else defined
            joins = dict.fromkeys(part.join for part in self._definitions.values() if part.step == step and part.join)
            source = "\n".join([source, *joins])
            keyword = "AS MATERIALIZED" if self.dialect.materialises else "AS"
            tables.append(f"logitkit_step_{step + 1} {keyword} (\n{_select(columns, source)}\n)")
            source = f"logitkit_step_{step + 1}"

        columns = [f"{expression} AS {self.dialect.identifier(heading)}" for heading, expression in outputs.items()]
        ordering = [f"ORDER BY {source}.{name}" for name in order]
        return "\n".join([f"WITH {', '.join(tables)}", _select(columns, source), *ordering])

    def _add(self, kind: str, column: str, definition: _Definition) -> str:
        hint = "_".join(re.findall("[a-z0-9]+", column.lower()))[:_HINT_WIDTH]
        name = f"{kind}{len(self._definitions) + 1}" + (f"_{hint}" if hint else "")
        self._definitions[name] = definition
        return name

    def _names_in(self, expressions: Iterable[str]) -> set[str]:
        """A level that happens to be spelled like a name only has that name carried further."""
        return {name for text in expressions for name in _NAME.findall(text) if name in self._definitions}


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"
