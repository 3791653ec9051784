"""Weka's ARFF files, dense or sparse, through liac-arff."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import arff
import numpy as np
import pyarrow as pa

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.names import column_names
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table
from logitkit.text import shown

_BATCH_CELLS = 1_000_000
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*(?P<type>.*)")
_LEVELS = re.compile(rf"\{{(?:\s*+(?:{_QUOTED}|[^\s,{{}}]++)\s*+[,}}])++")


def looks_like_arff(block: bytes) -> bool:
    """Whether the first line that is no comment declares a relation."""
    return bool(re.match(rb"(?i)(?:\s*+%.*+)*+\s*@relation\s", block))


def arff_tables(blocks: Iterable[bytes], origin: Origin, expected: Sequence[str]) -> Iterator[Table]:
    """Stream an ARFF file, given as blocks of whole lines. A nominal attribute is a categorical column."""
    lines = _Lines(blocks)
    try:
        contents = arff.load(lines, return_type=arff.DENSE_GEN)
        names, kinds = zip(*contents["attributes"], strict=True)
        limits.check_columns(len(names), origin.name)
        numbered = ((lines.number, row) for row in contents["data"])
        while batch := list(islice(numbered, max(_BATCH_CELLS // len(names), 1))):
            positions, rows = zip(*batch, strict=True)
            arrays = [_array(cells, kind) for cells, kind in zip(zip(*rows, strict=True), kinds, strict=True)]
            yield Table(pa.table(arrays, names=column_names(names, expected)), np.array(positions), origin)
    except InputError:
        raise
    except (arff.ArffException, ValueError, TypeError) as error:
        raise InputError(
            f"{origin.name} is not sound ARFF by line {lines.number}, {shown(lines.text)}. Check its cells against the "
            "attributes, and whether the file is cut off."
        ) from error


def _array(cells: Sequence[Any], kind: str | list[str]) -> pa.Array:
    if isinstance(kind, list):
        positions = {level: position for position, level in enumerate(kind)}
        codes = pa.array([None if cell is None else positions[cell] for cell in cells], pa.int32())
        return pa.DictionaryArray.from_arrays(codes, pa.array([level or "" for level in kind], pa.string()))
    return pa.array(cells, pa.string() if kind == "STRING" else pa.float64())


class _Lines:
    """The file's lines as liac-arff takes them, and which of them it took last."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = blocks
        self.number = 0
        self.text = ""

    def __iter__(self) -> Iterator[str]:
        for block in self._blocks:
            for line in block.decode().removesuffix("\n").split("\n"):
                self.number += 1
                self.text = line.strip()
                yield _declaration(self.text) if self.text.startswith("@") else self.text


def _declaration(line: str) -> str:
    """Reword what Weka allows and liac-arff does not: dates, ranges, tabs and a comment at the end of the line."""
    if line.lower().startswith("@relation"):
        return "@relation table"
    attribute = _ATTRIBUTE.fullmatch(line)
    if attribute is None:
        return line
    if levels := _LEVELS.match(attribute["type"]):
        kind = levels[0]
    elif re.match(r"(?i)date|string", attribute["type"]):
        kind = "STRING"
    elif re.match(r"(?i)numeric|real|integer", attribute["type"]):
        kind = "NUMERIC"  # Weka's "integer" may hold fractions, which liac-arff would cut off.
    else:
        kind = ""
    # liac-arff takes exponential time to refuse a list of levels that is not closed.
    if not kind or kind.endswith(","):
        raise ValueError(line)
    return f"@attribute {attribute['name']} {kind}"
