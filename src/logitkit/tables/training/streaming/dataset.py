"""The labelled rows of files too large for memory, on Dask: counted, fitted and scored a part at a time."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.dask_rows import DaskRows, writable
from logitkit.data.partitions import Partitions
from logitkit.data.rows import Block
from logitkit.data.targets import NO_WEIGHTS, Targets
from logitkit.data.threads import thread_count
from logitkit.errors import InputError, is_command_line, option
from logitkit.tables.columns.encoder import LinearModel
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import listed
from logitkit.tables.reading.file_set import FileSet
from logitkit.tables.training.choices import Choices
from logitkit.tables.training.column_stats import ColumnStats
from logitkit.tables.training.dataset import Dataset, Predictions, examples_of
from logitkit.tables.training.doubts import extreme_values
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.folds import N_FOLDS, Split
from logitkit.tables.training.splitting.scheme import Placement, Splitter
from logitkit.tables.training.streaming.batches import Batch, Parser, parse_part
from logitkit.tables.training.streaming.cluster import Stream
from logitkit.tables.training.streaming.sampling import draw_sample
from logitkit.tables.training.trainer import FeatureMap, Fit, Trainer

MOST_SCORED = 4_000_000  # probabilities: they come to this process, to be ranked
_ROOM_TO_SPOOL = 4  # times the size of the text


class _Sides(NamedTuple):
    training: ColumnStats
    held_out: ColumnStats

    def merged(self, other: "_Sides") -> "_Sides":
        return _Sides(self.training.merged(other.training), self.held_out.merged(other.held_out))


class StreamedDataset(Dataset):
    """A cluster keeps the parsed rows. Locally Parquet is read again for each pass, and text, which is far slower to
    parse, is saved in `scratch` if there is ample room."""

    is_streamed = True

    def __init__(self, files: FileSet, reason: str, scratch: Path, choices: Choices) -> None:
        self._files = files
        self._reason = reason
        self._scratch = scratch
        self._choices = choices
        self._parts = Partitions.of_values(files.parts, thread_count(None))
        self.name = files.name
        drawn = draw_sample(files, self._parts, choices.target, choices.label_map, choices.seed)
        table, self.n_rows, self.rows_left_out = drawn
        self.sample = examples_of(table, choices)

    def split(self, sample: Examples, splitter: Splitter, placement: Placement, test_fold: int | None) -> None:
        """Reads every row, and so finds any bad cell before the first fit."""
        self.sample = sample
        parser = Parser(
            target=sample.target,
            label_map=self._choices.label_map,
            classes=sample.classes,
            columns=sample.columns,
            weight=sample.weight,
            splitter=splitter,
            test_fold=test_fold,
            scored_share=MOST_SCORED * N_FOLDS / len(sample.classes) / self.n_rows,
            is_command_line=is_command_line(),
        )
        parts = self._files.parts
        text_size = sum(part.size for part in parts if part.is_text)
        may_spool = _ROOM_TO_SPOOL * text_size < shutil.disk_usage(self._scratch).free
        places = [None if self._parts.is_on_cluster else self._scratch / str(index) for index in range(len(parts))]
        self._batches = self._parts.map("parse", partial(parse_part, parser, may_spool), places).held()
        self._sides: _Sides = self._batches.map("count", partial(_count, len(sample.classes))).combined(_Sides.merged)
        self._stats = self._sides.training.merged(self._sides.held_out)

    def predict(self, trainer: Trainer, split: Split, tuning: Sequence[Split]) -> Predictions:
        totals = self._sides.training.class_totals
        if absent := [label for label, total in zip(self.sample.classes, totals, strict=True) if not total]:
            raise InputError(
                f"The class {listed(absent)} is only among the rows that are held out, so it cannot be both learned "
                f"and tested. Give other rows to test on with {option('test')}, or merge it with another class by "
                f"{option('label_map', {'OLD': 'NEW'})}."
            )
        fit = self._fit(trainer, split.train, tuning, is_final=False)
        parts = self._batches.map("score", partial(_score, fit.model)).gather()
        return Predictions.joined([scored for part in parts for scored in part])

    def fit(self, trainer: Trainer) -> Fit:
        return self._fit(trainer, trainer.plan.all_folds, trainer.plan.tuning, is_final=True)

    def _fit(self, trainer: Trainer, folds: frozenset[int], tuning: Sequence[Split], is_final: bool) -> Fit:
        stats = self._stats if is_final else self._sides.training
        features = trainer.feature_map(folds, stats)
        sampled = trainer.training_rows(folds)
        matrix = features.matrix(self.sample.fields.take(sampled))
        encode = partial(_block, features, is_final)
        partitions = self._batches.map("encode", partial(_blocks, encode, self._parts.is_on_cluster)).held()
        # With weights, the sample does not stand for the rows of its classes, and the solver draws its own.
        drawn = Block(matrix, Targets(self.sample.y[sampled].astype(np.int32))) if self.sample.weight is None else None
        rows = DaskRows(
            partitions,
            matrix.shape._replace(rows=stats.rows),
            matrix.centre,
            stats.class_totals,
            has_offset=False,
            level_groups=features.level_groups,
            drawn=drawn,
        )
        fit = trainer.fit_rows(features, rows, tuning, is_final)
        partitions.graph.clear()  # the workers may drop these features now
        return fit

    def class_totals(self, without: Split | None = None) -> Floats:
        return self._stats.class_totals if without is None else self._sides.training.class_totals

    def columns(self) -> list[ColumnRole]:
        if len(self.sample.y) == self.n_rows:
            return self.sample.columns
        columns = []
        for column in map(self._stats.recounted, self.sample.columns):
            reason = f"{column.reason} (in the sample)"
            if column.role == "categorical":
                reason = f"{self._stats.count_levels(column):,} levels in all; {reason}"
            columns.append(column.model_copy(update={"reason": reason}))
        return columns

    def extreme_values(self) -> list[str]:
        return list(extreme_values(self.sample, self._stats.ranges))

    def notes(self) -> list[str]:
        return [
            f"{self.name} was fitted out of core, {self._reason}. Roles and tuning come from a sample of "
            f"{len(self.sample.y):,} rows; the fit and its figures use all their rows.",
            *self.sample.table.notes,
        ]


def _count(n_classes: int, batches: Iterable[Batch]) -> _Sides:
    sides = _Sides(ColumnStats(np.zeros(n_classes)), ColumnStats(np.zeros(n_classes)))
    for fields, y, weights, test in batches:
        counts = True if weights is None else weights > 0
        for stats, is_on_side in zip(sides, (~test.is_held_out, test.is_held_out), strict=True):
            rows = np.flatnonzero(is_on_side & counts)
            stats.add(ColumnStats.of(fields.take(rows), y[rows], None if weights is None else weights[rows], n_classes))
    return sides


def _blocks(encode: Callable[[Batch], Block], keeps: bool, batches: Stream) -> Stream:
    blocks = batches.then(encode)
    return blocks.kept().then(_with_writable_targets) if keeps else blocks


def _block(features: FeatureMap, is_final: bool, batch: Batch) -> Block:
    weights = NO_WEIGHTS if batch.weights is None else batch.weights
    targets = Targets(batch.y.astype(np.int32), weights)
    if not is_final:
        targets = targets._replace(weights=targets.weighted((~batch.test.is_held_out).astype(np.float64)))
    return Block(features.matrix(batch.fields), writable(targets))


def _with_writable_targets(block: Block) -> Block:
    return block._replace(targets=writable(block.targets))


def _score(model: LinearModel, batches: Stream) -> list[Predictions]:
    scored = []
    for fields, y, weights, test in batches:
        if len(rows := test.scored):
            probabilities = model.probabilities(model.encoder.encode(fields.take(rows), model.encoder.suits_dense))
            own_weights = None if weights is None else weights[rows]
            scored.append(Predictions(y[rows], probabilities, own_weights, test.units, test.times))
    return scored
