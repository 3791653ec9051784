"""Tell one file's format from its contents, and read it."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from logitkit.errors import InputError
from logitkit.tables.reading.formats.arff_file import arff_tables, looks_like_arff
from logitkit.tables.reading.formats.columnar import FEATHER_1_START, FEATHER_START, feather_tables, parquet_tables
from logitkit.tables.reading.formats.delimited import delimited_tables
from logitkit.tables.reading.formats.json_records import json_tables, looks_like_json
from logitkit.tables.reading.formats.libsvm import libsvm_tables, looks_like_libsvm
from logitkit.tables.reading.formats.packing import ZIP_START, opened, seekable
from logitkit.tables.reading.formats.statistical import statistical_tables
from logitkit.tables.reading.formats.text import text_blocks
from logitkit.tables.reading.formats.workbook import workbook_tables
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table

# How each binary format starts, as a pattern.
_SIGNATURES = {
    "parquet": rb"PAR1\x15",  # The first page's header follows the name, and rules out a column called PAR1.
    "xlsx": ZIP_START + rb"|\xd0\xcf\x11\xe0",
    "feather": FEATHER_START + rb"\x00\x00|" + FEATHER_1_START + rb"\x00|\xff\xff\xff\xff",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",  # before Stata 13: the version, the byte order, 1 and 0
    "spss": rb"\$FL[23]@|(?s:.{40})ASCII SPSS PORT FILE",
    "sas": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
}
LOADED_WHOLE = ("xlsx", "stata", "spss", "sas")


def file_tables(
    path: Path, origin: Origin, expected: Sequence[str], *, whole: bool = False, row_groups: range | None = None
) -> Iterator[Table]:
    """The rows of one file, in whatever portions suit its format. Some portions may be empty.

    `whole` says that the caller will join them all, so that later ones may have more columns. `row_groups` picks
    some of a Parquet file's.
    """
    with opened(path, origin.name) as stream:
        if not (start := stream.peek()):
            raise InputError(f"{origin.name} is empty.")
        kind = origin.options.format or binary_format(start)
        if kind not in _SIGNATURES:
            yield from _text_tables(stream, origin, expected, whole)
            return
        file = seekable(stream, origin.name)
        if kind == "parquet":
            yield from parquet_tables(file, origin, expected, row_groups)
        elif kind == "feather":
            yield from feather_tables(file, origin, expected)
        elif kind == "xlsx":
            yield from workbook_tables(file, origin, expected)
        else:
            yield from statistical_tables(file, kind, path, origin, expected)


def binary_format(start: bytes) -> str | None:
    """The format of a file that starts with these bytes; None for text."""
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def _text_tables(file: BinaryIO, origin: Origin, expected: Sequence[str], whole: bool) -> Iterator[Table]:
    origin.row_word = "line"
    rest = text_blocks(file, origin)
    first = next(rest, b"")
    blocks = chain([first], rest)
    kind = origin.options.format or _text_format(first, has_delimiter=origin.options.delimiter is not None)
    if kind == "json":
        return json_tables(blocks, origin, expected, whole)
    if kind == "arff":
        return arff_tables(blocks, origin, expected)
    if kind == "libsvm":
        return libsvm_tables(blocks, origin)
    return delimited_tables(blocks, origin, expected, whole)


def _text_format(block: bytes, has_delimiter: bool) -> str:
    if looks_like_json(block):
        return "json"
    if looks_like_arff(block):
        return "arff"
    return "libsvm" if not has_delimiter and looks_like_libsvm(block) else "csv"
