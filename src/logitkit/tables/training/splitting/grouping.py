"""Where a group's key is written: in one column, across two, or at the start of a column's cells."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Array, Bools
from logitkit.tables.columns.copies import fingerprints
from logitkit.tables.columns.fields import BLANK, FieldName, Fields, Levels, read_levels
from logitkit.tables.reading import Table, shown


@dataclass(frozen=True)
class Grouping:
    """`prefix` is a regular expression for the part of a cell that is the key, and `example` is one such part."""

    columns: tuple[str, ...]
    prefix: str | None = None
    example: str = ""

    @property
    def column(self) -> str | None:
        """The column that is the key just as it stands, if one is."""
        return self.columns[0] if len(self.columns) == 1 and self.prefix is None else None

    @property
    def name(self) -> str:
        """To follow "each"."""
        names = " and ".join(map(shown, self.columns))
        if self.prefix is not None:
            return f"prefix of {names} (such as {shown(self.example)})"
        return f"value of {names}" if self.column is not None else f"combination of {names}"

    def levels(self, table: Table) -> list[Levels]:
        """One for each of the columns."""
        texts = [table.column(name).text() for name in self.columns]
        return [read_levels(text if self.prefix is None else prefixes(text, self.prefix)) for text in texts]

    def keys(self, table: Table) -> tuple[Array, Bools]:
        """64 bits for each row's key, the same in any file, and whether a part of the key is blank."""
        parts = self.levels(table)
        fields = Fields(table.n_rows, dict(zip(map(FieldName, self.columns), parts, strict=True)))
        return fingerprints(fields), np.logical_or.reduce([are_blank(part) for part in parts])


def prefixes(text: pa.StringArray, pattern: str) -> pa.StringArray:
    """Missing where a cell does not begin with the pattern."""
    return pc.struct_field(pc.extract_regex(text, f"^(?P<key>{pattern})"), "key")


def are_blank(levels: Levels) -> Bools:
    return np.asarray((np.array(levels.keys, object) == BLANK)[levels.codes])
