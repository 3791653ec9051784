"""Learning the pairs: those that were named, or those that a search finds."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from logitkit.additive import priors
from logitkit.additive.design import LearnedTerm
from logitkit.additive.knots import NumberSummary
from logitkit.additive.learning import Learner
from logitkit.additive.options import AdditiveOptions
from logitkit.additive.pair_search import PairSearch, pair_smooth
from logitkit.additive.priors import PairSide
from logitkit.additive.shrunken import CellTerm, LevelTerm, Predictors, codes_of
from logitkit.additive.smooths import CurveSmooth, PairSmooth
from logitkit.additive.terms import Axis, Categories
from logitkit.arrays import Floats

_MOST_PAIRS = 40
_OUTPUTS_AT_MOST_PAIRS = 4  # with more classes than this there are fewer pairs, since each costs a pass a class
_MOST_SCREENED_COLUMNS = 100
_ROUNDS = 3
_PAIRS_A_ROUND = 16
_FINE_SHAPES = 160
_FREEDOM_FOR_FINE_SHAPES = 16  # a pair with this many effective parameters can use more shapes than it was found with
_SIGNAL = 5.0  # the log marginal likelihood that main effects must gain to show that the labels are not noise


def learn_pairs(
    learner: Learner, distributions: Mapping[int, NumberSummary], options: AdditiveOptions, all_rows: Predictors
) -> None:
    """`all_rows` holds every combination of levels that the model will be fitted to."""
    mains = [term for term in learner.terms.all if isinstance(term, CurveSmooth | LevelTerm)]
    if options.straight or not options.pairs or len(mains) < 2:
        return
    if options.named_pairs:
        named = {position for pair in options.named_pairs for position in pair}
        sides = _sides(learner, [term for term in mains if term.columns[0] in named], distributions, options)
        found = _start_named_pairs(learner, sides, options, all_rows)
    else:
        strongest = sorted(mains, key=lambda term: -term.gain)[:_MOST_SCREENED_COLUMNS]
        sides = _sides(learner, strongest, distributions, options)
        found = _search(learner, sides, options, has_signal=strongest[0].gain > _SIGNAL)
    if found:
        _refine(learner, sides)
        learner.improve(learner.terms.all)


def _sides(
    learner: Learner,
    mains: Sequence[CurveSmooth | LevelTerm],
    distributions: Mapping[int, NumberSummary],
    options: AdditiveOptions,
) -> dict[int, PairSide]:
    """Each column as it enters pairs, unless that leaves it constant."""

    def shares_on(position: int, axis: Axis) -> Floats:
        [sums] = learner.binning.on_axes([[(position, axis)]]).slot_sums(learner.weights[None])
        return np.asarray(sums[0] / sums.sum())

    sides = {}
    for term in mains:
        [position] = term.columns
        if isinstance(term, CurveSmooth):
            knots = priors.number_side(distributions[position], term.axis, position in options.monotone)
            sides[position] = priors.number_shapes(distributions[position], knots, shares_on(position, knots))
        else:
            level_weights = np.bincount(codes_of(learner.predictors.columns[position]), learner.weights)
            levels = priors.level_side(np.asarray(level_weights, np.float64))
            sides[position] = priors.level_shapes(levels, shares_on(position, levels))
    return {position: side for position, side in sides.items() if len(side.variances)}


def _start_named_pairs(
    learner: Learner, sides: Mapping[int, PairSide], options: AdditiveOptions, all_rows: Predictors
) -> bool:
    terms: list[LearnedTerm] = []
    for pair in options.named_pairs:
        if not all(position in sides for position in pair):
            continue
        both = (all_rows.columns[position] for position in pair)
        levels = [column.n_levels for column in both if isinstance(column, Categories)]
        if len(levels) == 2 and math.prod(levels) > _FINE_SHAPES:
            terms.append(CellTerm(pair, all_rows, learner.outputs))
        else:
            terms.append(pair_smooth(pair, sides, learner))
    learner.start(terms)
    learner.improve(terms)
    return bool(terms)


def _search(learner: Learner, sides: Mapping[int, PairSide], options: AdditiveOptions, has_signal: bool) -> bool:
    if len(sides) < 2:
        return False
    search = PairSearch(learner, sides, options, has_signal)
    affordable = _MOST_PAIRS // math.ceil(learner.outputs / _OUTPUTS_AT_MOST_PAIRS)
    most = options.pairs if isinstance(options.pairs, int) else affordable
    for rounds_left in range(_ROUNDS, 0, -1):
        room = most - len(search.admitted)
        found = search.admit(min(room, max(_PAIRS_A_ROUND, math.ceil(room / rounds_left))))
        if not found:
            break
        learner.add(found)
        learner.improve([term for term in learner.terms.smooths if isinstance(term, PairSmooth)])
    return bool(search.admitted)


def _refine(learner: Learner, sides: Mapping[int, PairSide]) -> None:
    smooths = learner.terms.smooths
    for index, coarse in enumerate(smooths):
        if isinstance(coarse, PairSmooth) and coarse.freedom > _FREEDOM_FOR_FINE_SHAPES:
            smooths[index] = pair_smooth(coarse.columns, sides, learner, shapes=_FINE_SHAPES)
            smooths[index].variances = coarse.variances
            smooths[index].values = coarse.values
