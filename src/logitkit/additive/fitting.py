"""Fitting an additive model: main effects first, then pairs, and last the exact optimum for what was learned."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit.additive.learning import Learner
from logitkit.additive.main_effects import is_worth_curves, learn_main_effects
from logitkit.additive.options import DEFAULTS, AdditiveOptions
from logitkit.additive.pairs import learn_pairs
from logitkit.additive.shrunken import Predictors
from logitkit.additive.structure import Structure
from logitkit.additive.terms import AdditiveFit, Categories, Column
from logitkit.additive.weights import weight_per_row
from logitkit.arrays import Floats, Ints
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import NO_WEIGHTS, Targets
from logitkit.data.threads import serial_blas
from logitkit.errors import InputError, option

__all__ = ["fit_additive", "is_worth_curves", "learn_structure"]

_FEWEST_LEARNING_ROWS = 10_000
_MOST_LEARNING_ROWS = 100_000
_LEARNING_CELLS = 5_000_000
_COLUMNS_PER_CLASS = 4  # what one more class costs
_ROWS_PER_LEVEL = 4  # only the levels that come more than once show how much levels differ
_WORTH_SAMPLING = 1.5  # times the sample's rows


def fit_additive(
    columns: Sequence[Column],
    y: Ints,
    n_classes: int,
    weights: Floats | None = None,
    options: AdditiveOptions = DEFAULTS,
    linear_block: Any = None,
) -> AdditiveFit:
    """Learn the terms, from a sample if the rows are many, and fit them to all the rows. Every class needs weight."""
    predictors, targets = _rows_with_weight(columns, y, weights, linear_block)
    with serial_blas:
        learner, structure = _learn(predictors, targets, n_classes, options)
        binning = learner.binning if learner.predictors is predictors else None
        del learner
        block = Block(structure.matrix_of(predictors, binning), targets)
        return structure.finish(MemoryRows(block, n_classes, options.threads))


def learn_structure(
    columns: Sequence[Column],
    y: Ints,
    n_classes: int,
    weights: Floats | None = None,
    options: AdditiveOptions = DEFAULTS,
    linear_block: Any = None,
) -> Structure:
    """The terms and their variances alone, for a caller that finishes on more rows than these."""
    with serial_blas:
        return _learn(*_rows_with_weight(columns, y, weights, linear_block), n_classes, options)[1]


def _rows_with_weight(
    columns: Sequence[Column], y: Ints, weights: Floats | None, linear_block: Any
) -> tuple[Predictors, Targets]:
    """A row with no weight must not even move a knot."""
    predictors = Predictors(columns, linear_block, len(y))
    targets = Targets(np.array(y, np.int32), NO_WEIGHTS if weights is None else np.array(weights, np.float64))
    if targets.weights.all():
        return predictors, targets
    counted = np.flatnonzero(targets.weights)
    return predictors.take(counted), targets.take(counted)


def _learn(
    predictors: Predictors, targets: Targets, n_classes: int, options: AdditiveOptions
) -> tuple[Learner, Structure]:
    if options.monotone and n_classes > 2:
        raise InputError(
            f"{option('monotone')} needs an outcome of two classes, and this one has {n_classes}, so there is no one "
            "risk to rise or fall. Leave it out, or merge the classes into two."
        )
    unit = 1.0
    if targets.weights.size and not options.weights_are_counts:
        unit = weight_per_row(predictors, targets)
    sample, sample_targets = _sample(predictors, targets, n_classes)
    sample_unit = unit if sample is predictors else max(unit, weight_per_row(sample, sample_targets))
    in_rows = sample_targets._replace(weights=sample_targets.weights / sample_unit)
    learner = Learner(sample, in_rows, n_classes, options.threads)
    distributions = learn_main_effects(learner, options)
    learn_pairs(learner, distributions, options, all_rows=predictors)
    learner.widen_priors()
    return learner, Structure(learner, options, weight_per_row=unit)


def _sample(predictors: Predictors, targets: Targets, n_classes: int) -> tuple[Predictors, Targets]:
    """The rows to learn from. Rare classes are kept whole, and the others are weighted up to match."""
    width = max(len(predictors.columns), _COLUMNS_PER_CLASS * n_classes)
    size = int(np.clip(_LEARNING_CELLS // width, _FEWEST_LEARNING_ROWS, _MOST_LEARNING_ROWS))
    levels = max((column.n_levels for column in predictors.columns if isinstance(column, Categories)), default=0)
    size = max(size, _ROWS_PER_LEVEL * levels)
    if predictors.n_rows <= _WORTH_SAMPLING * size:
        return predictors, targets
    counts = np.bincount(targets.labels, minlength=n_classes)
    kept = np.zeros(n_classes, np.intp)
    for done, label in enumerate(np.argsort(counts, kind="stable")):
        kept[label] = min(counts[label], max(math.ceil((size - kept.sum()) / (n_classes - done)), 1))
    by_class = np.split(np.argsort(targets.labels, kind="stable"), np.cumsum(counts)[:-1])
    generator = np.random.default_rng(0)
    drawn = [generator.choice(own, count, replace=False) for own, count in zip(by_class, kept, strict=True)]
    rows = np.sort(np.concatenate(drawn))
    taken = targets.take(rows)
    return predictors.take(rows), taken._replace(weights=taken.weighted((counts / kept)[taken.labels]))
