"""Stata, SPSS and SAS files, with their value labels, through pyreadstat. Each is loaded whole."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.errors import InputError, option
from logitkit.tables.reading import limits
from logitkit.tables.reading.formats.frames import from_pandas
from logitkit.tables.reading.names import column_names
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table
from logitkit.tables.reading.value_labels import with_labels

_PROGRAMS = {"stata": "Stata", "spss": "SPSS", "sas": "SAS"}
_TRANSPORT_START = b"HEADER RECORD"
_TRANSPORT_RECORD_BYTES = 80

# For each column, each code's label.
ValueLabels = dict[str, dict[Any, str]]


def statistical_tables(
    file: BinaryIO, kind: str, path: Path, origin: Origin, expected: Sequence[str]
) -> Iterator[Table]:
    """Read a file of this `kind`. Values that it declares to be missing are blank."""
    import pyreadstat

    try:
        frame, metadata = _read(file, kind, origin.options.encoding)
        labels: ValueLabels = metadata.variable_value_labels
        if kind == "sas":
            labels = _catalogue_labels(path, metadata, origin)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, EOFError) as error:
        raise InputError(
            f"{origin.name} is not a whole {_PROGRAMS[kind]} file: it is cut off, damaged, or in an encoding that "
            f"{option('encoding')} must name."
        ) from error
    limits.check_columns(frame.shape[1], origin.name)

    fields = []
    arrays = []
    for name, stored in zip(column_names(list(frame.columns), expected), frame.columns, strict=True):
        field, array = _labelled(name, from_pandas(frame[stored]), labels.get(stored, {}))
        fields.append(field)
        arrays.append(array)
    yield Table(pa.table(arrays, schema=pa.schema(fields)), np.arange(len(frame)) + 1, origin)


def _read(file: Any, kind: str, encoding: str | None) -> Any:
    """A DataFrame and its metadata."""
    import pyreadstat

    start = file.read(len(_TRANSPORT_START))
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if kind == "stata":
        return pyreadstat.read_dta(file, encoding=encoding)
    if kind == "spss":
        return pyreadstat.read_sav(file, encoding=encoding) if start.startswith(b"$FL") else pyreadstat.read_por(file)
    if start != _TRANSPORT_START:
        return pyreadstat.read_sas7bdat(file, encoding=encoding)
    if size % _TRANSPORT_RECORD_BYTES:  # The format has no count of its rows, so nothing else shows a cut.
        raise EOFError
    return pyreadstat.read_xport(file, encoding=encoding)


def _catalogue_labels(path: Path, metadata: Any, origin: Origin) -> ValueLabels:
    """SAS keeps value labels in a second file: one of the same name, or else the folder's formats.sas7bcat."""
    import pyreadstat

    candidates = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    catalogue = next((candidate for candidate in candidates if candidate.is_file()), None)
    if catalogue is None:
        return {}
    formats = pyreadstat.read_sas7bcat(str(catalogue), encoding=origin.options.encoding)[1].value_labels
    by_name = {name.upper(): labels for name, labels in formats.items()}
    labels = {}
    for column, written in metadata.original_variable_types.items():
        name = re.sub(r"[\d.]+$", "", written or "").upper()  # without its width, as in SEXFMT8.
        if name in by_name:
            labels[column] = by_name[name]
    if labels:
        origin.note(f"The value labels of {origin.name} were taken from {catalogue.name}.")
    return labels


def _labelled(name: str, cells: pa.Array, labels: dict[Any, str]) -> tuple[pa.Field, pa.Array]:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        # A label on a letter belongs to one of Stata's or SAS's missing values, such as .a
        codes = {code: label for code, label in labels.items() if not isinstance(code, str) and np.isfinite(code)}
        if codes:
            return with_labels(pa.field(name, pa.float64()), codes), cells.cast(pa.float64())
    elif labels and (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        texts = [labels.get(cell, cell) for cell in cells.to_pylist()]
        levels = pa.array(list(dict.fromkeys([*labels.values(), *filter(None, texts)])), pa.string())
        cells = pa.DictionaryArray.from_arrays(pc.index_in(pa.array(texts, pa.string()), levels), levels)
    return pa.field(name, cells.type), cells
