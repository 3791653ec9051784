"""The labelled rows of files too large for memory, parsed on Dask, to be counted, fitted and scored."""

import pickle
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.data.dask_rows import DaskRows, writable
from logitkit.data.partitions import Partitions
from logitkit.data.rows import Block
from logitkit.data.targets import NO_WEIGHTS, Targets
from logitkit.errors import InputError
from logitkit.inputs.features import read_features
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.solve import settings_for, solve
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.columns.encodings import CategoryEncoding, NumberEncoding
from logitkit.tables.columns.fields import Fields, positions_in, read_fields
from logitkit.tables.columns.labels import LabelMap, class_codes, read_labels
from logitkit.tables.columns.schema import ColumnRole, Label
from logitkit.tables.reading import Table
from logitkit.tables.reading.file_set import FILE_SHIFT, FileSet, Part
from logitkit.tables.training.census import Batch, Census, count_rows, merge_sides
from logitkit.tables.training.cluster import Spool, Stream
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.sampling import Holdout
from logitkit.tables.training.search import suits_dense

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
    sides: Path | None  # where the first pass notes which rows are held out, as that is slow to work out

    def __iter__(self) -> Iterator[Batch]:
        noted: list[Bools] = pickle.loads(self.sides.read_bytes()) if self.sides and self.sides.exists() else []
        parser, is_first_pass = self.parser, not noted
        for index, (table, y) in enumerate(self._labelled()):
            fields = read_fields(table, parser.columns)
            if is_first_pass:
                positions = table.positions + (self.part.number << FILE_SHIFT)
                noted.append(parser.holdout.holds(table, fields, positions) if parser.holdout else positions < 0)
            if index >= len(noted) or len(noted[index]) != len(y):
                raise InputError(f"{self.part.name} changed while it was being fitted. Run again once it is complete.")
            yield Batch(fields, y, noted[index])
        if is_first_pass and self.sides:
            self.sides.write_bytes(pickle.dumps(noted))

    def _labelled(self) -> Iterator[tuple[Table, Ints]]:
        for table in self.part:
            column = table.column(self.parser.target)
            y = class_codes(column, read_labels(column, self.parser.label_map), self.parser.classes)
            if y.max() >= 0:
                yield table if y.min() >= 0 else table.take(y >= 0), y[y >= 0]


class Fit(NamedTuple):
    optimum: LinearModel  # as the solver left it, which is the better start for another fit
    converged: bool

    def model(self) -> LinearModel:
        return self.optimum.encoder.centred(self.optimum.coef, self.optimum.intercept)


class StreamedRows:
    """A cluster keeps the parsed rows. Locally Parquet is read again for each pass, and text, which is far slower to
    parse, is saved in `scratch` if there is ample room."""

    def __init__(self, files: FileSet, parts: Partitions, parser: Parser, scratch: Path) -> None:
        self._n_classes, self._keeps = len(parser.classes), parts.is_on_cluster
        text_size = sum(part.size for part in files.parts if part.row_groups is None)
        spools = not self._keeps and 4 * text_size < shutil.disk_usage(scratch).free
        places = [None if self._keeps else scratch / str(index) for index in range(len(files.parts))]
        self._batches = parts.map("parse", partial(_parse, parser, spools), places).held()

    def count(self) -> tuple[Census, Census]:
        """The rows that are not held out, and those that are."""
        fitted, held_out = self._batches.map("count", partial(count_rows, self._n_classes)).combined(merge_sides)
        return fitted, held_out

    def fit(
        self,
        census: Census,
        sample: Examples,
        alpha: float,
        l1_ratio: float,
        tol: float,
        *,
        without_held_out: bool,
        start: Fit | None = None,
    ) -> Fit:
        """The optimum over the rows that `census` counted. `sample` has some of those rows, and no others."""
        encoder = census.encoder(sample.fields)
        if not encoder.width:
            raise InputError("Every column has one value in all the rows that are fitted: there is nothing to learn.")
        is_dense = suits_dense(encoder)
        encode = partial(_encode, encoder, is_dense, without_held_out)
        partitions = self._batches.map("encode", partial(_blocks, encode, self._keeps)).held()
        drawn = _block((encoder.encode(sample.fields, is_dense), Targets(sample.y.astype(np.int32), NO_WEIGHTS)))
        shape, totals = drawn.matrix.shape._replace(rows=census.rows), census.classes.astype(np.float64)
        groups = [span for encoding, span in encoder.spans() if isinstance(encoding, CategoryEncoding)]
        rows = DaskRows(partitions, shape, np.zeros(encoder.width), totals, False, level_groups=groups, drawn=drawn)
        problem = Problem(
            rows, loss_for(rows), elastic_net(alpha, l1_ratio, np.ones(encoder.width)), fit_intercept=True
        )
        theta = _carried_over(start.optimum, encoder, sample.fields) if start and start.converged else None
        solution = solve(problem, settings_for(rows, tol, _MOST_STEPS), theta)
        partitions.graph.clear()  # the workers may drop these features now
        return Fit(LinearModel(encoder, solution.theta[:, :-1], solution.theta[:, -1]), solution.converged)

    def score_held_out(self, model: LinearModel) -> tuple[Ints, Floats]:
        """The class and the probabilities of every held-out row."""
        parts = self._batches.map("score", partial(_score, model)).gather()
        y, probabilities = map(np.concatenate, zip(*(scored for part in parts for scored in part), strict=True))
        return y, probabilities


def _carried_over(model: LinearModel, encoder: Encoder, sample: Fields) -> Floats:
    """Coefficients and intercepts that give much the same scores on the features of another encoder."""
    coef = np.zeros((len(model.coef), encoder.width))
    before = {encoding.field: (encoding, model.coef[:, span]) for encoding, span in model.encoder.spans()}
    for encoding, span in encoder.spans():
        if encoding.field in before:
            old, weights = before[encoding.field]
            places = positions_in(old.feature_names(), encoding.feature_names())
            coef[:, span] = np.where(places >= 0, weights[:, places], 0)
            if isinstance(encoding, NumberEncoding) and isinstance(old, NumberEncoding):
                coef[:, span.start] *= encoding.scale / old.scale
    some = sample.take(np.arange(0, sample.n_rows, 1 + sample.n_rows // 1000))
    intercept = np.median(model.scores(model.encoder.encode(some)) - encoder.encode(some) @ coef.T, axis=0)
    return np.column_stack([coef, intercept])


def _parse(parser: Parser, spools: bool, place: Path | None, part: Part) -> Stream:
    """`place` is this part's own in the scratch folder, which a cluster does not have."""
    if place is None:
        return Stream(_Batches(parser, part, None), part.size).kept()
    is_spooled = spools and part.row_groups is None
    return Stream(
        Spool(_Batches(parser, part, None), place) if is_spooled else _Batches(parser, part, place), part.size
    )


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
