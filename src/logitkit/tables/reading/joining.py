"""Put the cells of several files one under another, though a column's type may differ between them."""

from collections.abc import Sequence

import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.reading.cells import as_strings, plain_array
from logitkit.tables.reading.value_labels import as_labels, labels_of
from logitkit.text import shown


def joined_cells(tables: Sequence[pa.Table]) -> pa.Table:
    """Join tables that have the same columns. Each column takes the wider type if that loses nothing, or else is text.

    Examples
    --------
    >>> joined_cells([pa.table({"id": [2**60 + 1], "x": [1]}), pa.table({"id": [7.0], "x": [0.5]})]).to_pydict()
    {'id': ['1152921504606846977', '7'], 'x': [1.0, 0.5]}
    """
    if all(table.schema.equals(tables[0].schema, check_metadata=True) for table in tables):
        return pa.concat_tables(tables)
    columns = [_joined_column([table.select([name]) for table in tables]) for name in tables[0].column_names]
    schema = pa.schema([column.field(0) for column in columns])
    return pa.table([column.column(0) for column in columns], schema=schema)


def converted(cells: pa.Table, schema: pa.Schema, place: str) -> pa.Table:
    """These cells, which start at `place`, in the types that `joined_cells` chose for all the files."""
    columns = []
    for wanted in schema:
        column = cells.column(wanted.name)
        if pa.types.is_string(wanted.type):
            column = _as_text(cells.select([wanted.name]))
        elif column.type != wanted.type:
            try:
                column = column.cast(wanted.type)
            except pa.ArrowException as error:
                raise InputError(
                    f"Column {shown(wanted.name)} is stored as {column.type} from {place} and as {wanted.type} in "
                    "another file, which would change its values. Store it alike in all of them."
                ) from error
        columns.append(column)
    return pa.table(columns, schema=schema)


def _joined_column(pieces: list[pa.Table]) -> pa.Table:
    """Each piece is a table of one column."""
    # Codes mean something else where a survey's waves label them differently, so then only the labels can be joined.
    if all(labels_of(piece.field(0)) == labels_of(pieces[0].field(0)) for piece in pieces):
        try:
            return pa.concat_tables(pieces, promote_options="permissive")
        except pa.ArrowException:
            pass
    return pa.table({pieces[0].column_names[0]: pa.chunked_array([_as_text(piece) for piece in pieces])})


def _as_text(piece: pa.Table) -> pa.StringArray:
    cells = plain_array(piece.column(0))
    labels = labels_of(piece.field(0))
    return as_labels(cells, labels) if labels else as_strings(cells)
