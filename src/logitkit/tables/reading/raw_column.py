"""A column's cells as they were read and as text, before anyone decides whether they are numbers or dates."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.tables.reading.cells import as_strings, plain_array, tidy, without
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.value_labels import as_labels, labels_of
from logitkit.text import shown

# An age with a label for 99, or a scale with labels only at its ends, is still a number.
_LABELLED_SHARE_OF_LEVELS = 2 / 3


@dataclass(frozen=True, eq=False)
class RawColumn:
    """The column called `name` among `all_cells`. The other columns help to settle how this one is written."""

    name: str
    all_cells: pa.Table
    positions: Ints
    origin: Origin

    @cached_property
    def _field(self) -> pa.Field:
        return self.all_cells.field(self.name)

    @cached_property
    def value_labels(self) -> dict[float, str]:
        """What a Stata, SPSS or SAS file calls each of this column's codes."""
        return labels_of(self._field)

    @property
    def is_categorical(self) -> bool:
        """Whether the file or DataFrame declares this column to be categorical, or has labels for most of its codes."""
        if self.value_labels:
            codes = self.values.drop_null().unique().to_pylist()
            return sum(code in self.value_labels for code in codes) > _LABELLED_SHARE_OF_LEVELS * len(codes)
        return bool(pa.types.is_dictionary(self._field.type))

    @cached_property
    def stored(self) -> pa.Array:
        """The cells in their own type and in one piece, for copying to an output. Codes give way to their labels."""
        cells = plain_array(self.all_cells.column(self.name))
        return as_labels(cells, self.value_labels) if self.value_labels else cells

    @cached_property
    def values(self) -> pa.Array:
        """The cells in their own type, with null for those that the user named as missing."""
        markers = self.origin.options.missing or ()
        if not self.value_labels:
            return without(self.stored, markers)
        codes = without(plain_array(self.all_cells.column(self.name)), markers)
        return pc.if_else(without(self.stored, markers).is_null(), pa.scalar(None, codes.type), codes)

    def original(self) -> pa.StringArray:
        """The cells as written, such as ``007``, or their value labels."""
        return as_labels(self.values, self.value_labels) if self.value_labels else as_strings(self.values)

    def text(self) -> pa.StringArray:
        """The cells trimmed and in one Unicode form, with blanks and markers such as ``?`` and ``NA`` as null."""
        return self._text

    @cached_property
    def _text(self) -> pa.StringArray:
        return tidy(self.original())

    def markers(self) -> list[str]:
        """The spellings, such as ``NA``, that `text` takes for blanks."""
        hidden = self.original().filter(self.text().is_null())
        return list(tidy(hidden.unique(), markers=("",)).drop_null().unique().to_pylist())

    def declared_levels(self) -> list[str]:
        """The levels in the order that the file gives them, spelled as in `text`; none if it gives no order."""
        if self.value_labels:
            levels = as_labels(self.values.unique().sort(), self.value_labels)
        elif pa.types.is_dictionary(self._field.type) and not self._has_arbitrary_order():
            chunks = self.all_cells.column(self.name).chunks
            levels = as_strings(plain_array(pa.chunked_array([chunk.dictionary for chunk in chunks])))
        else:
            return []
        return list(tidy(levels).drop_null().unique().to_pylist())

    @property
    def is_ordered(self) -> bool:
        """Whether the declared levels are a scale, as an ordered factor's are and labelled codes may be."""
        kind = self._field.type
        return bool(self.value_labels or (pa.types.is_dictionary(kind) and kind.ordered))

    def error(self, row: int, problem: str) -> InputError:
        """Build an error that names a cell and its place; `problem` continues the sentence, as in ``"is odd."``."""
        cell = self.values.slice(row, 1)
        text = as_labels(cell, self.value_labels) if self.value_labels else as_strings(cell)
        place = self.origin.place(int(self.positions[row]))
        return InputError(f"Column {shown(self.name)}, {place}: {shown(text[0].as_py() or '')} {problem}")

    def _has_arbitrary_order(self) -> bool:
        """Polars numbers the levels of a Categorical as it meets them."""
        return any(key.startswith(b"_PL_CATEGORICAL") for key in self._field.metadata or {})
