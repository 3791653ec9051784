"""One part of a large file, parsed a batch at a time, with each row placed on its side of the test."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.errors import InputError, command_line
from logitkit.tables.columns.fields import Fields, read_fields
from logitkit.tables.columns.labels import LabelMap, class_codes, read_labels
from logitkit.tables.columns.schema import ColumnRole, Label
from logitkit.tables.columns.weights import read_weights
from logitkit.tables.reading import Table
from logitkit.tables.reading.file_set import FILE_SHIFT, Part
from logitkit.tables.training.folds import uniform
from logitkit.tables.training.splitting.scheme import Splitter
from logitkit.tables.training.streaming.cluster import Spool, Stream


class HeldOutRows(NamedTuple):
    """Which rows of a batch are held out, and which of those are scored, with the latter's units and times."""

    is_held_out: Bools
    scored: Ints
    units: Array
    times: Floats | None


class Batch(NamedTuple):
    """Some labelled rows, parsed."""

    fields: Fields
    y: Ints
    weights: Floats | None
    test: HeldOutRows


@dataclass(frozen=True)
class Parser:
    """How every part is read, as the sample settled it. `scored_share` thins a test fold too large to be ranked."""

    target: str
    label_map: LabelMap | None
    classes: list[Label]
    columns: list[ColumnRole]
    weight: str | None
    splitter: Splitter
    test_fold: int | None
    scored_share: float
    is_command_line: bool

    def labelled(self, part: Part) -> Iterator[tuple[Table, Ints]]:
        for table in part:
            column = table.column(self.target)
            y = class_codes(column, read_labels(column, self.label_map), self.classes)
            if y.max() >= 0:
                yield table if y.min() >= 0 else table.take(y >= 0), y[y >= 0]

    def held_out_rows(self, table: Table, fields: Fields, positions: Ints) -> HeldOutRows:
        if self.test_fold is None:
            return HeldOutRows(np.zeros(table.n_rows, bool), np.empty(0, np.intp), np.empty(0, np.uint64), None)
        placement = self.splitter.place(table, fields, positions)
        is_held_out = placement.folds == self.test_fold
        rows = np.flatnonzero(is_held_out)
        scored = rows[uniform(positions[rows], self.splitter.rule.seed, purpose=2) < self.scored_share]
        _, units, times = placement.take(scored)
        return HeldOutRows(is_held_out, scored, units, times)


@dataclass(frozen=True)
class _Batches:
    parser: Parser
    part: Part
    record: Path | None  # where the first pass notes which rows are held out, as that is slow to work out

    def __iter__(self) -> Iterator[Batch]:
        noted: list[HeldOutRows] = []
        if self.record and self.record.exists():
            noted = pickle.loads(self.record.read_bytes())
        is_first_pass = not noted
        parser = self.parser
        for index, (table, y) in enumerate(parser.labelled(self.part)):
            fields = read_fields(table, parser.columns)
            if is_first_pass:
                noted.append(parser.held_out_rows(table, fields, table.positions + (self.part.number << FILE_SHIFT)))
            if index >= len(noted) or len(noted[index].is_held_out) != len(y):
                raise InputError(f"{self.part.name} changed while it was being fitted. Run again once it is complete.")
            weights = None if parser.weight is None else read_weights(table.column(parser.weight))
            yield Batch(fields, y, weights, noted[index])
        if is_first_pass and self.record:
            self.record.write_bytes(pickle.dumps(noted))


def parse_part(parser: Parser, may_spool: bool, place: Path | None, part: Part) -> Stream:
    """`place` is this part's own in the scratch folder, which a cluster does not have."""
    if place is None:
        with command_line(parser.is_command_line):  # a worker does not know whom its errors are for
            return Stream(_Batches(parser, part, None), part.size).kept()
    if may_spool and part.is_text:
        return Stream(Spool(_Batches(parser, part, None), place), part.size)
    return Stream(_Batches(parser, part, place), part.size)
