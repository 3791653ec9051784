"""A wide table is parsed as one long column, and must come out as a narrow one would."""

import csv
import io
import random

import pyarrow as pa
import pytest

from logitkit.tables.reading.formats import regular

CELLS = ["", " ", "1.5", "a,b", 'say "so"', "two\nlines", "\n", "é", "\ufeffx", "a;b", "\t"]


def records(rows, delimiter):
    written = [io.StringIO() for _ in rows]
    for text, row in zip(written, rows, strict=True):
        csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(row)
    return [text.getvalue() for text in written]


def parsed(lines, delimiter, width):
    schema = pa.schema([(f"c{place}", pa.string()) for place in range(width)])
    return regular.parse_regular(pa.array(lines), delimiter, schema)


@pytest.fixture(autouse=True)
def _every_table_is_wide(monkeypatch):
    monkeypatch.setattr(regular, "WIDE_COLUMNS", 1)
    monkeypatch.setattr(regular, "_COLUMNS_AT_ONCE", 2)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_cells_come_back_as_they_were_written(delimiter):
    draw = random.Random(0)
    for _ in range(100):
        width = draw.randint(2, 5)
        rows = [draw.choices(CELLS, k=width) for _ in range(draw.randint(1, 4))]
        lines = records(rows, delimiter)
        if draw.random() < 0.5:
            lines[-1] = lines[-1].removesuffix("\n")
        assert [list(row.values()) for row in parsed(lines, delimiter, width).to_pylist()] == rows


def test_a_long_row_does_not_make_up_for_a_short_one():
    assert parsed(["1,2,3,4\n", "5,6\n"], ",", 3) is None
