"""Learning a term for each column, or for the few columns that matter most."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit.additive.design import LearnedTerm
from logitkit.additive.evidence import VarianceChooser
from logitkit.additive.knots import NumberSummary
from logitkit.additive.learning import Learner
from logitkit.additive.lines import LineTerm
from logitkit.additive.options import AdditiveOptions
from logitkit.additive.priors import curve_axis, curve_components
from logitkit.additive.shrunken import BlockTerm, CorrelatedTerm, LevelTerm
from logitkit.additive.smooths import CurveSmooth
from logitkit.additive.terms import Categories

_NARROW_COLUMNS = 50
_ROWS_PER_CURVE = 5
_MOST_CURVES = 1000
_MOST_CURVED_CLASSES = 50
_MOST_SELECTION_STEPS = 20
_SPARE_CANDIDATES = 100


def is_worth_curves(n_rows: float, n_columns: int, n_classes: int) -> bool:
    """Whether there are rows enough to learn a curve for each numeric column, and few enough curves to be quick."""
    if n_classes > _MOST_CURVED_CLASSES or n_columns > _MOST_CURVES:
        return False
    return n_columns <= _NARROW_COLUMNS or n_rows >= _ROWS_PER_CURVE * n_columns


def learn_main_effects(learner: Learner, options: AdditiveOptions) -> dict[int, NumberSummary]:
    """Returns the distributions of the columns that were offered a curve."""
    columns, linear_block, _ = learner.predictors
    numbers = [position for position, column in enumerate(columns) if _is_varying_number(column)]
    curved = _curved_columns(learner, numbers, options)
    weights = learner.weights if learner.targets.weights.size else None
    distributions = {position: NumberSummary.of(columns[position], weights) for position in curved}
    terms: list[LearnedTerm] = []
    for position, column in enumerate(columns):
        if isinstance(column, Categories) and column.codes.min() < column.codes.max():
            terms.append(LevelTerm((position,), column.n_levels, learner.outputs))
        elif distribution := distributions.get(position):
            axis = curve_axis(distribution, position in options.monotone, options.straight)
            components = curve_components(distribution, axis, options.straight)
            terms.append(CurveSmooth(position, axis, components, learner.outputs))
    if options.max_columns is None:
        if straight := [position for position in numbers if position not in distributions]:
            terms.append(LineTerm(straight, learner.predictors, learner.weights, learner.outputs))
    elif len({options.source(term.columns[0]) for term in terms}) > options.max_columns:
        _select(learner, terms, options, room=options.max_columns)
        terms = []
    if linear_block is not None and linear_block.shape[1]:
        terms.append(BlockTerm(linear_block, learner.outputs))
    learner.start(terms)
    for term in terms:
        if isinstance(term, CorrelatedTerm):
            learner.tune(term)
    judged = [term for term in learner.terms.all if not isinstance(term, CorrelatedTerm)]
    learner.improve(judged, in_detail=False)
    learner.improve(judged)
    return distributions


def _is_varying_number(column: Any) -> bool:
    if isinstance(column, Categories):
        return False
    is_blank = np.isnan(column)
    return not is_blank.all() if is_blank.any() else bool(column.min() < column.max())


def _curved_columns(learner: Learner, numbers: Sequence[int], options: AdditiveOptions) -> Sequence[int]:
    """In a table that is too wide, only those that an option needs. The others get straight lines, or are left out."""
    if is_worth_curves(learner.weights.sum(), len(numbers), learner.n_classes):
        return numbers
    needed = {*options.monotone, *(position for pair in options.named_pairs for position in pair)}
    if options.max_columns is not None and numbers:
        standardised = LineTerm(numbers, learner.predictors, learner.weights, 1).encode(learner.predictors)
        pulls = np.square(learner.near.residuals @ standardised).sum(axis=0)[: len(numbers)]
        strongest = np.argsort(-pulls, kind="stable")[: options.max_columns + _SPARE_CANDIDATES]
        needed |= {numbers[index] for index in strongest}
    return [position for position in numbers if position in needed]


def _select(learner: Learner, terms: Sequence[LearnedTerm], options: AdditiveOptions, room: int) -> None:
    """Forward selection. A column is judged by what it adds to those already in, so a near copy adds little."""
    waiting: dict[int, list[LearnedTerm]] = {}
    for term in terms:
        waiting.setdefault(options.source(term.columns[0]), []).append(term)
    in_named_pairs = {options.source(position) for pair in options.named_pairs for position in pair}
    entering = sorted(in_named_pairs & set(waiting))
    stride = math.ceil(room / _MOST_SELECTION_STEPS)
    while room:
        learner.judge([term for own in waiting.values() for term in own], in_detail=False)
        ranked = sorted(waiting, key=lambda source: -sum(term.gain for term in waiting[source]))
        entering = entering or ranked[: min(stride, room)]
        learner.start([term for source in entering for term in waiting.pop(source)])
        room -= len(entering)
        entering = []
        # Only the likeliest columns are worth judging again at every step.
        waiting = {source: waiting[source] for source in ranked[: room + _SPARE_CANDIDATES] if source in waiting}
    learner.chooser = VarianceChooser()  # the columns that were left out say nothing about those that are in
