"""JSON lines, and a JSON array of records.

Numbers keep their digits, and a column may mix them with words such as "N/A", exactly as in a CSV file. Arrow's JSON
reader does neither: it rounds long ids, and refuses such a column.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.names import column_names
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table
from logitkit.text import listed

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_COMMENTS = ("//", "#", "```")
_SHAPE = 'A table needs one object like {"age": 31, "plan": "basic"} on each line, or an array of them.'


def looks_like_json(block: bytes) -> bool:
    """Whether the text opens with an object that has a key, or with an array of such, after any comments."""
    return bool(re.match(rb'(?:\s*+(?://|#|```).*+)*+\s*(\[\s*)?\{\s*"', block))


def json_tables(blocks: Iterable[bytes], origin: Origin, expected: Sequence[str], whole: bool) -> Iterator[Table]:
    """Stream the records. Unless the file is read `whole`, its columns are the keys in the first block."""
    origin.delimiter = ","  # As where commas separate the cells, the decimal mark is a point.
    keys: dict[str, None] = {}
    for records, positions in _records(iter(blocks), origin):
        columns = _columns(records, origin.name)
        late = [key for key in columns if key not in keys]
        if keys and late and not whole:
            origin.note(f"Keys that the first lines of {origin.name} lack were left out: {listed(late)}.")
        else:
            keys |= dict.fromkeys(late)
        limits.check_columns(len(keys), origin.name)
        arrays = [columns[key] if key in columns else pa.nulls(len(records), pa.string()) for key in keys]
        if arrays:
            yield Table(pa.table(arrays, names=column_names(list(keys), expected)), np.array(positions), origin)


def _records(blocks: Iterator[bytes], origin: Origin) -> Iterator[tuple[list[Any], list[int]]]:
    first_line = 1
    for block in blocks:
        if first_line == 1 and block.lstrip().startswith(b"["):
            records = _parse(b"".join([block, *blocks]).decode(), origin, first_line)
            origin.row_word = "record"
            positions = list(range(1, len(records) + 1))
        else:
            lines = dict(enumerate(map(str.strip, block.decode().split("\n")), first_line))
            origin.count("Comments skipped", [number for number, line in lines.items() if line.startswith(_COMMENTS)])
            positions = [number for number, line in lines.items() if line and not line.startswith(_COMMENTS)]
            records = [_parse(lines[number].removesuffix(","), origin, number) for number in positions]
            first_line += len(lines) - 1
        for record, position in zip(records, positions, strict=True):
            if not isinstance(record, dict):
                _refuse(origin, position, "is not an object")
        # By default pandas writes one object that holds whole columns.
        if len(records) == 1 and any(isinstance(cell, dict) and "0" in cell for cell in records[0].values()):
            _refuse(origin, positions[0], "holds columns and not a row")
        yield records, positions


def _parse(text: str, origin: Origin, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        _refuse(origin, line + error.lineno - 1, "is cut off, or is not one whole record")
    except RecursionError:
        _refuse(origin, line, "is nested too deeply")


def _refuse(origin: Origin, position: int, problem: str) -> NoReturn:
    raise InputError(f"The JSON on {origin.place(position)} {problem}. {_SHAPE}") from None


def _columns(records: list[Any], source: str, prefix: str = "") -> dict[str, pa.StringArray]:
    """Each key's cells. The keys of an object inside a record become columns such as ``address.city``."""
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_columns(len(keys), source)
    columns: dict[str, pa.StringArray] = {}
    for key in keys:
        cells = [record.get(key) for record in records]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {dict}:
            columns |= _columns([cell or {} for cell in cells], source, f"{prefix}{key}.")
            continue
        if kinds != {str}:
            cells = [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
        try:
            columns[prefix + key] = pa.array(cells, pa.string())
        except UnicodeError as error:
            raise InputError(f"The JSON in {source} escapes half of a character, under {listed([key])}.") from error
    return columns
