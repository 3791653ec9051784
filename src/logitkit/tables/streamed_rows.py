"""The labelled rows of files too large for memory, parsed on Dask, to be counted, fitted and scored."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.dask_rows import DaskRows, writable
from logitkit.data.matrix import NO_WEIGHTS, Shape, Targets
from logitkit.data.partitions import Partitions
from logitkit.data.rows import Block
from logitkit.errors import InputError
from logitkit.estimators.features import read_features
from logitkit.objective.penalty import Penalty
from logitkit.objective.problem import Problem
from logitkit.solvers.solve import settings_for, solve
from logitkit.tables.census import Batch, Census, count_rows, merge_sides
from logitkit.tables.cluster import Spool, Stream
from logitkit.tables.encoder import Encoder, LinearModel
from logitkit.tables.fields import Fields, read_fields
from logitkit.tables.file_set import FILE_SHIFT, FileSet, Part
from logitkit.tables.labels import LabelMap, class_codes, read_labels
from logitkit.tables.sampling import Holdout
from logitkit.tables.schema import ColumnRole, Label
from logitkit.tables.search import suits_dense

_MOST_STEPS = 1000


@dataclass(frozen=True)
class Parser:
    """How every part is read, as the sample settled it."""

    target: str
    label_map: LabelMap | None
    classes: list[Label]
    columns: list[ColumnRole]
    holdout: Holdout | None


@dataclass(frozen=True)
class _Batches:
    parser: Parser
    part: Part

    def __iter__(self) -> Iterator[Batch]:
        parser = self.parser
        for table in self.part:
            column = table.column(parser.target)
            y = class_codes(column, read_labels(column, parser.label_map), parser.classes)
            if y.max() >= 0:
                labelled = table if y.min() >= 0 else table.take(y >= 0)
                positions = labelled.positions + (self.part.number << FILE_SHIFT)
                is_held_out = parser.holdout.holds(labelled, positions) if parser.holdout else positions < 0
                yield Batch(read_fields(labelled, parser.columns), y[y >= 0], is_held_out)


class StreamedRows:
    """A cluster keeps the parsed rows. Locally Parquet is read again for each pass, and text, which is far slower to
    parse, is saved in `scratch` if there is ample room."""

    def __init__(self, files: FileSet, parts: Partitions, parser: Parser, scratch: Path) -> None:
        self._n_classes, self._keeps = len(parser.classes), parts.is_on_cluster
        text_size = sum(part.size for part in files.parts if part.row_groups is None)
        spools = not self._keeps and 4 * text_size < shutil.disk_usage(scratch).free
        paths = [scratch / str(part.number) if spools and part.row_groups is None else None for part in files.parts]
        self._batches = parts.map("parse", partial(_parse, parser, self._keeps), paths).held()

    def count(self) -> tuple[Census, Census]:
        """The rows that are not held out, and those that are."""
        fitted, held_out = self._batches.map("count", partial(count_rows, self._n_classes)).combined(merge_sides)
        return fitted, held_out

    def fit(
        self, census: Census, sample: Fields, alpha: float, l1_ratio: float, tol: float, without_held_out: bool
    ) -> tuple[LinearModel, bool]:
        """The optimum over the rows that `census` counted, and whether it was reached."""
        encoder = census.encoder(sample)
        if not encoder.width:
            raise InputError("Every column has one value in all the rows that are fitted: there is nothing to learn.")
        is_dense = suits_dense(encoder)
        encode = partial(_encode, encoder, is_dense, without_held_out)
        partitions = self._batches.map("encode", partial(_blocks, encode, self._keeps)).held()
        some = sample.take(np.arange(min(sample.n_rows, 1000)))
        shape: Shape = read_features(encoder.encode(some, is_dense)).matrix().shape._replace(rows=census.rows)
        rows = DaskRows(partitions, shape, np.zeros(encoder.width), census.classes.astype(np.float64), False)
        problem = Problem(rows, Penalty.elastic_net(alpha, l1_ratio, np.ones(encoder.width)), fit_intercept=True)
        solution = solve(problem, settings_for(rows, tol, _MOST_STEPS))
        partitions.graph.clear()  # the workers may drop these features now
        return encoder.centred(solution.theta[:, :-1], solution.theta[:, -1]), solution.converged

    def score_held_out(self, model: LinearModel) -> tuple[Ints, Floats]:
        """The class and the probabilities of every held-out row."""
        parts = self._batches.map("score", partial(_score, model)).gather()
        y, probabilities = map(np.concatenate, zip(*(scored for part in parts for scored in part), strict=True))
        return y, probabilities


def _parse(parser: Parser, keeps: bool, spool: Path | None, part: Part) -> Stream:
    batches = _Batches(parser, part)
    stream = Stream(batches if spool is None else Spool(batches, spool), part.size)
    return stream.kept() if keeps else stream


def _blocks(encode: Any, keeps: bool, batches: Stream) -> Stream:
    encoded = batches.then(encode)
    return (encoded.kept() if keeps else encoded).then(_block)


def _encode(encoder: Encoder, is_dense: bool, without_held_out: bool, batch: Batch) -> tuple[Any, Targets]:
    weights = (~batch.is_held_out).astype(np.float64) if without_held_out else NO_WEIGHTS
    return encoder.encode(batch.fields, is_dense), Targets(batch.y.astype(np.int32), weights)


def _block(encoded: tuple[Any, Targets]) -> Block:
    """The features are standardised, so they need no centre."""
    return Block(read_features(encoded[0]).matrix(), writable(encoded[1]))


def _score(model: LinearModel, batches: Stream) -> list[tuple[Ints, Floats]]:
    is_dense = suits_dense(model.encoder)
    return [
        (y[rows], model.probabilities(model.encoder.encode(fields.take(rows), is_dense)))
        for fields, y, is_held_out in batches
        if len(rows := np.flatnonzero(is_held_out))
    ]
