"""Fitting an additive model: main effects first, then pairs, and last the exact optimum for what was learned."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit.additive import priors
from logitkit.additive.knots import Distribution
from logitkit.additive.learning import Learner
from logitkit.additive.lines import LineRidge
from logitkit.additive.options import Options
from logitkit.additive.pairs import MOST_PAIRS, PairSearch, pair_smooth
from logitkit.additive.ridges import BlockRidge, CellRidge, CorrelatedRidge, Features, LevelRidge, Ridge
from logitkit.additive.smooths import Smooth
from logitkit.additive.structure import Structure
from logitkit.additive.terms import AdditiveFit, Categories, Column, take_rows
from logitkit.additive.weights import weight_per_row
from logitkit.arrays import Floats, Ints
from logitkit.data.binned import Binned
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import NO_WEIGHTS, Targets
from logitkit.data.threads import serial_blas
from logitkit.errors import InputError, option

LEARNING_ROWS = 100_000
_LEARNING_CELLS = 5_000_000  # rows times columns, or rows times classes
_FEWEST_LEARNING_ROWS = 10_000
_NARROW_COLUMNS = 50
_ROWS_PER_CURVE = 5
_MOST_CURVES = 1000
_MOST_CURVED_CLASSES = 50
_MAIN_ROUNDS = 3
_CORRELATED_ROUNDS = 6
_PAIR_ROUNDS = 3
_PAIRS_A_ROUND = 16
_LAST_ROUNDS = 1
_MOST_SCREENED_COLUMNS = 100
_MOST_SELECTION_STEPS = 20

Term = Smooth | Ridge


def is_worth_curves(n_rows: float, n_columns: int, n_classes: int) -> bool:
    """Whether there are rows enough to learn a curve for each column, and few enough curves to learn them quickly."""
    if n_classes > _MOST_CURVED_CLASSES or n_columns > _MOST_CURVES:
        return False
    return n_columns <= _NARROW_COLUMNS or n_rows >= _ROWS_PER_CURVE * n_columns


def fit_additive(
    columns: Sequence[Column],
    y: Ints,
    n_classes: int,
    weights: Floats | None = None,
    options: Options = Options(),  # noqa: B008  (it is frozen)
    linear_block: Any = None,
) -> AdditiveFit:
    """Learn the terms, from a sample if the rows are many, and fit them to all the rows. Every class needs weight."""
    features, targets = _weighted_rows(columns, y, weights, linear_block)
    with serial_blas:
        structure, rows = _learn(features, targets, n_classes, options)
        if rows is None:
            block = Block(structure.matrix(features.columns, features.linear_block), targets)
            rows = MemoryRows(block, n_classes, options.threads)
        return structure.finish(rows)


def learn_structure(
    columns: Sequence[Column],
    y: Ints,
    n_classes: int,
    weights: Floats | None = None,
    options: Options = Options(),  # noqa: B008
    linear_block: Any = None,
) -> Structure:
    """The terms and their variances alone, for a caller that finishes on more rows than these."""
    with serial_blas:
        return _learn(*_weighted_rows(columns, y, weights, linear_block), n_classes, options)[0]


def _weighted_rows(
    columns: Sequence[Column], y: Ints, weights: Floats | None, linear_block: Any
) -> tuple[Features, Targets]:
    """A row with no weight must not even move a knot."""
    features = Features(columns, linear_block, len(y))
    targets = Targets(np.asarray(y, np.int32), NO_WEIGHTS if weights is None else np.asarray(weights, np.float64))
    if targets.weights.all():
        return features, targets
    counted = np.flatnonzero(targets.weights)
    return _take(features, counted), targets.take(counted)


def _take(features: Features, rows: Ints) -> Features:
    block = None if features.linear_block is None else features.linear_block[rows]
    return Features([take_rows(column, rows) for column in features.columns], block, len(rows))


def _sample(features: Features, targets: Targets, n_classes: int) -> tuple[Features, Targets]:
    """The rows to learn from. Rare classes are kept whole, and the others are weighted up to match."""
    width = max(len(features.columns), 4 * n_classes)
    size = np.clip(_LEARNING_CELLS // width, _FEWEST_LEARNING_ROWS, LEARNING_ROWS)
    if features.n_rows <= 1.5 * size:
        return features, targets
    counts = np.bincount(targets.labels, minlength=n_classes)
    caps = np.geomspace(1, size, 400)
    cap = caps[np.minimum(counts, caps[:, None]).sum(axis=1) <= size].max(initial=1)
    order = np.random.default_rng(0).permutation(features.n_rows)
    order = order[np.argsort(targets.labels[order], kind="stable")]
    kept = np.minimum(counts, math.ceil(cap))
    rows = np.sort(
        np.concatenate([order[first:][:own] for first, own in zip(np.cumsum(counts) - counts, kept, strict=True)])
    )
    taken = targets.take(rows)
    return _take(features, rows), taken._replace(weights=taken.weighted((counts / kept)[taken.labels]))


def _learn(
    features: Features, targets: Targets, n_classes: int, options: Options
) -> tuple[Structure, MemoryRows | None]:
    """Also gives the rows as the structure's matrix, where learning has already made that."""
    if options.monotone and n_classes > 2:
        raise InputError(
            f"{option('monotone')} needs two classes, and there are {n_classes}: one class's probability cannot rise "
            "without another's falling."
        )
    unit = 1.0
    if targets.weights.size and not options.weights_are_counts:
        unit = weight_per_row(features, targets.labels, targets.weights)
    sample, sampled = _sample(features, targets, n_classes)
    sample_unit = unit if sample is features else max(unit, weight_per_row(sample, sampled.labels, sampled.weights))
    learner = Learner(sample, sampled._replace(weights=sampled.weights / sample_unit), n_classes, options.threads)
    distributions = _learn_main_effects(learner, options)
    _learn_pairs(learner, distributions, options, features)
    structure = Structure(learner, options, unit)
    if sample is not features:
        return structure, None
    return structure, MemoryRows(Block(learner.rows().whole.matrix, targets), n_classes, options.threads)


def _learn_main_effects(learner: Learner, options: Options) -> dict[int, Distribution]:
    """Returns the distributions of the columns that have curves."""
    features, outputs = learner.features, learner.outputs
    numbers = [place for place, column in enumerate(features.columns) if not isinstance(column, Categories)]
    curved = numbers
    if options.max_columns is None and not is_worth_curves(learner.weights.sum(), len(numbers), learner.n_classes):
        asked_for = {*options.monotone, *(position for pair in options.named_pairs for position in pair)}
        curved = [position for position in numbers if position in asked_for]
    terms: list[Term] = []
    distributions = {}
    weights = learner.weights if learner.targets.weights.size else None
    for position, column in enumerate(features.columns):
        if isinstance(column, Categories):
            if column.codes.min() < column.codes.max():
                terms.append(LevelRidge((position,), column.n_levels, outputs))
        elif position in curved and (distribution := Distribution.of(column, weights)):
            distributions[position] = distribution
            axis = priors.curve_axis(distribution, position in options.monotone, options.straight)
            terms.append(
                Smooth((position,), (axis,), priors.curve_components(distribution, axis, options.straight), outputs)
            )
    if (
        options.max_columns is not None
        and len({options.source(term.columns[0]) for term in terms}) > options.max_columns
    ):
        _select(learner, terms, options)
        terms = []
    if lines := [position for position in numbers if position not in curved and _varies(features.columns[position])]:
        terms.append(LineRidge(lines, features, learner.weights, outputs))
    if features.linear_block is not None and features.linear_block.shape[1]:
        terms.append(BlockRidge((), features.linear_block.shape[1], outputs))
    learner.add(terms)
    is_correlated = any(isinstance(term, CorrelatedRidge) for term in terms)
    for _ in range(_CORRELATED_ROUNDS if is_correlated else _MAIN_ROUNDS):
        learner.judge_all()
        learner.refit()
    return distributions


def _varies(numbers: Any) -> bool:
    is_blank = np.isnan(numbers)
    return bool(not is_blank.all() and (is_blank.any() or numbers.min() < numbers.max()))


def _select(learner: Learner, terms: list[Term], options: Options) -> None:
    """Forward selection. A column is judged by what it adds to those already in, so a near copy adds little."""
    assert options.max_columns is not None
    waiting: dict[int, list[Term]] = {}
    for term in terms:
        waiting.setdefault(options.source(term.columns[0]), []).append(term)
    entering = sorted({options.source(position) for pair in options.named_pairs for position in pair} & set(waiting))
    room = options.max_columns
    while room:
        learner.judge([term for own in waiting.values() for term in own])
        ranked = sorted(waiting, key=lambda source: -sum(term.gain for term in waiting[source]))
        entering = entering or ranked[: min(math.ceil(options.max_columns / _MOST_SELECTION_STEPS), room)]
        learner.add([term for source in entering for term in waiting.pop(source)])
        learner.refit()
        room -= len(entering)
        entering = []
        # In a wide table, only the likeliest columns are worth judging again at every step.
        waiting = {
            source: waiting[source] for source in ranked[: _MOST_SCREENED_COLUMNS + 2 * room] if source in waiting
        }


def _sides(
    learner: Learner, distributions: dict[int, Distribution], options: Options, mains: list[Term]
) -> dict[int, priors.PairSide]:
    sides = {}
    for term in mains:
        position = term.columns[0]
        column = learner.features.columns[position]
        if isinstance(column, Categories):
            axis = priors.level_side(np.bincount(column.codes, learner.weights))
        else:
            axis = priors.number_side(distributions[position], term.axes[0], position in options.monotone)
        line = learner.binning.line(position, axis)
        shares = Binned(learner.binning.bins, [[line]]).slot_sums(learner.weights[None])[0][0] / learner.weights.sum()
        side = (
            priors.level_shapes(axis, shares)
            if isinstance(column, Categories)
            else priors.number_shapes(distributions[position], axis, shares)
        )
        if len(side.variances):
            sides[position] = side
    return sides


def _learn_pairs(
    learner: Learner, distributions: dict[int, Distribution], options: Options, all_rows: Features
) -> None:
    mains = [term for term, _ in learner.design.spans() if isinstance(term, Smooth | LevelRidge)]
    if options.straight or not options.pairs or len(mains) < 2:
        return
    if options.named_pairs:
        named = {position for pair in options.named_pairs for position in pair}
        sides = _sides(learner, distributions, options, [term for term in mains if term.columns[0] in named])
        for pair in options.named_pairs:
            if pair[0] in sides and pair[1] in sides:
                both = [all_rows.columns[position] for position in pair]
                is_large = (
                    all(isinstance(column, Categories) for column in both)
                    and max(column.n_levels for column in both) > priors.MOST_PAIR_LEVELS
                )
                learner.add(
                    [CellRidge(pair, all_rows, learner.outputs) if is_large else pair_smooth(pair, sides, learner)]
                )
        for _ in range(_MAIN_ROUNDS):
            learner.judge_all()
            learner.refit()
        return
    strongest = sorted(mains, key=lambda term: -term.gain)[:_MOST_SCREENED_COLUMNS]
    search = PairSearch(learner, _sides(learner, distributions, options, strongest), options)
    is_auto = options.pairs == "auto"
    most = options.pairs if isinstance(options.pairs, int) else MOST_PAIRS // math.ceil(learner.outputs / 4)
    for rounds_left in range(_PAIR_ROUNDS, 0, -1):
        room = most - len(search.admitted)
        found = search.admit(min(room, max(_PAIRS_A_ROUND, math.ceil(room / rounds_left))), is_auto) if room else []
        if not found:
            break
        learner.add(found)
        learner.judge_all()
        learner.refit()
    for _ in range(_LAST_ROUNDS if search.admitted else 0):
        learner.judge_all()
        learner.refit()
