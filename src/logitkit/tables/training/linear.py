"""The linear model: a straight line for each number, with one strength of the penalty, chosen by log-loss."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats, Ints
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Block, MemoryRows, Rows
from logitkit.data.targets import NO_WEIGHTS, Targets
from logitkit.data.threads import thread_count
from logitkit.errors import InputError
from logitkit.inputs.features import read_features
from logitkit.inputs.training_set import uncentred
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.path import PathSolver
from logitkit.solvers.solve import Solution, settings_for, solve
from logitkit.solvers.termination import Settings
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.columns.encodings import rows_for_own_level
from logitkit.tables.columns.fields import FieldName, Fields
from logitkit.tables.scoring.settings import PenaltyChoice
from logitkit.tables.training.column_stats import ColumnStats
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.fold_encoder import FoldColumns, FoldEncoder, RowSpaceEncoder
from logitkit.tables.training.folds import Plan, Split
from logitkit.tables.training.trainer import FeatureMap, Fit, KnownClasses, Trainer
from logitkit.tuning.choice import choose
from logitkit.tuning.held_out import negative_log_loss
from logitkit.tuning.search import Candidate, Fold, Judge, StrengthSearch

_MOST_STEPS = 1000
_FINAL_TOL = 1e-8
_IN_A_FOLD = Settings(tol=1e-4, max_iter=_MOST_STEPS)  # far inside the figures' intervals
_NEARLY_EQUAL = 5e-4  # as a share of the log-loss
_FIRST_STRETCH = 0.5  # decades below a strength of one
_SECOND_STRETCH = 2
_LAST_STRETCH = 4
_MANY_CLASSES = 20
_LEAD_IN = (100, 30, 10, 3)  # times the strength
_MOST_KEPT_SCORES = 500_000  # of one split at one strength
_ROWS_FOR_AN_INTERCEPT = 1000
_WIDE = 5  # columns a row, from which the folds in their row spaces take less memory than two copies of the table
_MOST_ROWS_IN_A_ROW_SPACE = 2000  # its cost grows with the square of the rows


def strength_grid(total_weight: float, l1_ratio: float, n_classes: int = 2) -> list[Floats]:
    """The alphas to try, strongest first: a first stretch, then others that are tried only while they gain.

    The features have scale 1, so a loss summed over n rows curves by at most n / 4 and slopes by at most n / 2 along
    each. The grid starts where the penalty outweighs that. It never looks at a label, so folds can share it.

    With many classes each has only its share of those rows, and a fit is costly. The grid then starts lower, and goes
    on a decade at a time.
    """
    per_decade = 3 if l1_ratio else 2
    has_many_classes = n_classes > _MANY_CLASSES
    weight = total_weight * _MANY_CLASSES / n_classes if has_many_classes else total_weight
    strongest = min(2 * weight, weight / (2 * l1_ratio)) if l1_ratio else 2 * weight
    steps = np.arange(np.ceil(np.log10(strongest) * per_decade), -_LAST_STRETCH * per_decade - 1, -1)
    ends = np.arange(-1, _LAST_STRETCH) if has_many_classes else (_FIRST_STRETCH, _SECOND_STRETCH)
    edges = [np.count_nonzero(steps >= -decades * per_decade) for decades in ends]
    return [stretch for stretch in np.split(10.0 ** (steps / per_decade), edges) if stretch.size]


@dataclass(frozen=True)
class _LinearFeatures(FeatureMap):
    """The numbers are standardised, so they need no centre."""

    encoder: Encoder

    @property
    def level_groups(self) -> list[slice]:
        return self.encoder.level_spans()

    def matrix(self, fields: Fields) -> Matrix:
        return read_features(self.encoder.encode(fields, self.encoder.suits_dense)).matrix()


class _FoldRows:
    """A fold's training rows, encoded by what they alone show. `rows` is None if they leave nothing to learn."""

    def __init__(
        self, encoder: FoldEncoder | RowSpaceEncoder, rows: Ints, y: Ints, weights: Floats | None, n_classes: int
    ) -> None:
        self._encoder = encoder
        self.classes = KnownClasses(y, n_classes)
        self.rows: MemoryRows | None = None
        if not encoder.is_empty and len(self.classes) > 1:
            self.rows = _in_memory(encoder.encode(rows), self.classes.renumbered(y), weights, len(self.classes))

    def matrix(self, rows: Ints, centre: Floats) -> Matrix:
        """Other rows, on the same features."""
        return read_features(self._encoder.encode(rows)).centred(centre)

    def scores(self, rows: Ints, alpha: float, l1_ratio: float) -> Floats | None:
        """Of other rows, by a fit on these."""
        if self.rows is None:
            return None
        theta = _solve(self.rows, alpha, l1_ratio, _IN_A_FOLD).theta
        return self.matrix(rows, self.rows.centre).scores(theta).T


class LinearTrainer(Trainer):
    def __init__(self, examples: Examples, plan: Plan, penalty: PenaltyChoice) -> None:
        super().__init__(examples, plan)
        self._penalty = penalty
        self._all_rows = self.training_rows(plan.all_folds)
        self._encoder_of_all = Encoder.learn(self._fields_of(self._all_rows))
        self.check_size(self._encoder_of_all.width)
        # One run keeps to one kind of matrix, as each kind compiles its own kernels.
        self._is_dense = self._encoder_of_all.suits_dense
        self._is_wide_ridge = _is_wide_ridge(examples.fields, self._encoder_of_all, penalty)
        self._row_spaces: dict[frozenset[int], RowSpaceEncoder] = {}
        self._columns = FoldColumns(examples.fields)
        self._search = StrengthSearch(self._build_fold, [penalty.l1_ratio], _IN_A_FOLD)
        # Weights of any size share the grid of their average.
        mean_weight = examples.class_totals(self._all_rows).sum() / len(self._all_rows)
        grid = strength_grid(len(self._all_rows), penalty.l1_ratio, self.n_classes)
        self._stretches = [mean_weight * stretch for stretch in grid]
        self._kept_scores: dict[tuple[Split, float], tuple[KnownClasses, Floats]] = {}
        self._tested: LinearModel | None = None  # as the solver left it, which is the better start for another fit

    def strength(self, tuning: Sequence[Split]) -> float:
        """The one with the least log-loss over these splits. Of near equals, the strongest and steadiest wins."""
        if self._penalty.alpha is not None:
            return self._penalty.alpha
        alphas = self._search.grow([tuning], self._stretches[0], weaker=self._stretches[1:])
        scores = self._search.scores(tuning, alphas)
        if not np.isfinite(scores).any():  # no fold had anything to learn
            return float(alphas[0])
        return float(alphas[choose(scores, [self._penalty.l1_ratio], tie=_NEARLY_EQUAL)[1]])

    def fit(self, tuning: Sequence[Split]) -> Fit:
        alpha = self.strength(tuning)
        encoder = self._encoder_of_all
        if not encoder.width:
            logs = np.log(self.examples.class_totals(self._all_rows))
            intercept = np.diff(logs) if self.n_classes == 2 else logs - logs.mean()
            return Fit(LinearModel(encoder, np.zeros((len(intercept), 0)), intercept), True, alpha)
        features = encoder.encode(self._fields_of(self._all_rows), self._is_dense)
        y = self.examples.y[self._all_rows]
        rows = _in_memory(features, y, self.examples.weights_of(self._all_rows), self.n_classes)
        solution = _solve(rows, alpha, self._penalty.l1_ratio, settings_for(rows, _FINAL_TOL, _MOST_STEPS))
        return _finished(encoder, solution, rows.centre, alpha)

    def held_out(self, split: Split, tuning: Sequence[Split], columns: Collection[str] | None = None) -> Floats:
        alpha = self.strength(tuning)
        if columns is None and (split, alpha) in self._kept_scores:
            classes, kept = self._kept_scores[split, alpha]
            return classes.probabilities(kept, len(kept))
        training = self._fold_rows(split.train, columns)
        test = self.plan.rows(split.test)
        scores = training.scores(test, alpha, self._penalty.l1_ratio)
        if columns is None and scores is not None:
            self._kept_scores[split, alpha] = training.classes, scores
        return training.classes.probabilities(scores, len(test))

    def best_auc_alone(self, column: str) -> float:
        numbers = self.examples.fields.values.get(FieldName(column))
        if not isinstance(numbers, np.ndarray) or self.examples.weights is not None:
            return 1.0
        return _best_auc_of_lines(numbers, self.examples.y)

    def feature_map(self, folds: frozenset[int], stats: ColumnStats) -> FeatureMap:
        encoder = stats.encoder(self._fields_of(self.training_rows(folds)))
        if not encoder.width:
            raise InputError("Every column has one value in all the rows that are fitted: there is nothing to learn.")
        self.check_size(encoder.width)
        return _LinearFeatures(encoder)

    def fit_rows(self, features: Any, rows: Rows, tuning: Sequence[Split], is_final: bool) -> Fit:
        alpha = self.strength(tuning)
        encoder = features.encoder
        settings = settings_for(rows, _FINAL_TOL, _MOST_STEPS) if is_final else _IN_A_FOLD
        # Only the final fit may start from another, or it would pass on what the held-out rows taught.
        start = self._carried_over(self._tested, encoder) if is_final and self._tested else None
        solution = _solve(rows, alpha, self._penalty.l1_ratio, settings, start)
        if solution.converged and not is_final:
            self._tested = LinearModel(encoder, solution.theta[:, :-1], solution.theta[:, -1])
        return _finished(encoder, solution, rows.centre, alpha)

    def _fields_of(self, rows: Ints) -> Fields:
        fields = self.examples.fields
        return fields if len(rows) == fields.n_rows else fields.take(rows)

    def _fold_rows(self, folds: frozenset[int], columns: Collection[str] | None = None) -> _FoldRows:
        rows = self.training_rows(folds)
        encoder: FoldEncoder | RowSpaceEncoder
        if columns is not None:
            encoder = self._fold_encoder(rows, FoldColumns(self.examples.fields.of_columns(columns)))
        elif not self._is_wide_ridge:
            encoder = self._fold_encoder(rows, self._columns)
        elif folds in self._row_spaces:
            encoder = self._row_spaces[folds]
        else:
            encoder = RowSpaceEncoder(self._fold_encoder(rows, self._columns), rows, self.examples.fields.n_rows)
            self._row_spaces[folds] = encoder
        return _FoldRows(encoder, rows, self.examples.y[rows], self.examples.weights_of(rows), self.n_classes)

    def _fold_encoder(self, rows: Ints, columns: FoldColumns) -> FoldEncoder:
        # A level that has its own effect in the saved model must have one in the folds that test it.
        n_all = len(self._all_rows)
        least_rows = max(rows_for_own_level(n_all) * len(rows) // n_all - 1, 1)
        return FoldEncoder(columns, rows, least_rows, self._is_dense)

    def _build_fold(self, folds: frozenset[int]) -> Fold | None:
        training = self._fold_rows(folds)
        if training.rows is None:
            return None
        splits = [split for split in self.plan.splits if split.train == folds]
        judges = {split.test: self._judge(split, training, training.rows.centre) for split in splits}
        factors = np.ones(training.rows.shape.columns)
        return Fold(training.rows, lambda l1_ratio: elastic_net(1.0, l1_ratio, factors), dict(judges.items()))

    def _judge(self, split: Split, training: _FoldRows, centre: Floats) -> Judge:
        """By log-loss. The scores of an outer split are kept, as the figures will want those of the winner."""
        rows = self.plan.rows(split.test)
        classes = training.classes
        matrix = training.matrix(rows, centre)
        labels = classes.renumbered(self.examples.y[rows])
        weights = self.examples.weights_of(rows)
        # No strength does better than another on a class that the fold has never seen.
        counted = np.where(labels >= 0, 1.0 if weights is None else weights, 0.0)
        tested = MemoryRows(Block(matrix, Targets(np.maximum(labels, 0), counted)), len(classes), thread_count(None))
        is_outer = split in self.plan.tests or split in self.plan.tuning
        keeps_scores = is_outer and len(rows) * len(classes) <= _MOST_KEPT_SCORES

        def judge(candidates: Sequence[Candidate]) -> Sequence[float]:
            for candidate in candidates if keeps_scores else ():
                self._kept_scores[split, candidate.alpha] = classes, matrix.scores(candidate.theta).T
            return negative_log_loss(tested)(candidates) if counted.any() else [np.nan] * len(candidates)

        return judge

    def _carried_over(self, model: LinearModel, encoder: Encoder) -> Floats:
        """Coefficients and intercepts that give much the same scores on the features of another encoder."""
        coef = np.zeros((len(model.coef), encoder.width))
        before = {encoding.sides[0].field: (encoding, model.coef[:, span]) for encoding, span in model.encoder.spans()}
        for encoding, span in encoder.spans():
            if (field := encoding.sides[0].field) in before:
                coef[:, span] = encoding.carried_over(*before[field])
        some = self.examples.fields.take(self._all_rows[:: 1 + len(self._all_rows) // _ROWS_FOR_AN_INTERCEPT])
        intercept = np.median(model.scores(model.encoder.encode(some)) - encoder.encode(some) @ coef.T, axis=0)
        return np.column_stack([coef, intercept])


def rough_probabilities(fields: Fields, y: Ints) -> Floats:
    """Of these very rows, by one untuned fit. Its strength grows with the width, so that it cannot memorise them."""
    rows = np.arange(len(y))
    encoder = FoldEncoder(FoldColumns(fields), rows, least_rows=rows_for_own_level(len(y)), is_dense=False)
    fold = _FoldRows(encoder, rows, y, weights=None, n_classes=int(y.max()) + 1)
    width = fold.rows.shape.columns if fold.rows else 0
    return fold.classes.probabilities(fold.scores(rows, alpha=width**0.5, l1_ratio=0.0), len(y))


def _is_wide_ridge(fields: Fields, encoder: Encoder, penalty: PenaltyChoice) -> bool:
    is_ridge = penalty.l1_ratio == 0 and penalty.alpha != 0
    is_wide = len(encoder.encodings) >= _WIDE * fields.n_rows and fields.n_rows <= _MOST_ROWS_IN_A_ROW_SPACE
    return is_ridge and is_wide and all(encoding.may_be_dense for encoding in encoder.encodings)


def _best_auc_of_lines(numbers: Floats, y: Ints) -> float:
    """The most that a fit on one number can reach, as the mean over the classes.

    With straight lines, a class's probability has one peak along the number. So each of its rows is outranked by all
    the other classes' rows between it and the peak, and those are fewest with the peak at the class's median. A blank
    has an effect of its own, so it may be outranked by none.
    """
    column = pd.Series(numbers)
    others_below = column.rank() - column.groupby(y).rank()
    outranking = (others_below - others_below.groupby(y).transform("median")).abs().fillna(0)
    sizes = np.bincount(y)
    return float(1 - np.mean(np.bincount(y, outranking) / (sizes * (len(y) - sizes))))


def _in_memory(features: Any, y: Ints, weights: Floats | None, n_classes: int) -> MemoryRows:
    targets = Targets(y.astype(np.int32), NO_WEIGHTS if weights is None else weights)
    return MemoryRows(Block(read_features(features).matrix(targets.weights), targets), n_classes, thread_count(None))


def _solve(rows: Rows, alpha: float, l1_ratio: float, settings: Settings, start: Floats | None = None) -> Solution:
    unit = elastic_net(1.0, l1_ratio, np.ones(rows.shape.columns))
    if start is None and alpha > 0 and len(rows.class_weights) > _MANY_CLASSES and rows.whole is not None:
        # From zero, every class starts far from its few rows. Stronger penalties lead there in far fewer steps.
        *_, nearby = PathSolver(rows, unit, True, _IN_A_FOLD).solve([alpha * factor for factor in _LEAD_IN])
        start = nearby.theta
    return solve(Problem(rows, loss_for(rows), unit.times(alpha), fit_intercept=True), settings, start)


def _finished(encoder: Encoder, solution: Solution, centre: Floats, alpha: float) -> Fit:
    coef, intercept = uncentred(solution.theta, centre)
    return Fit(encoder.centred(coef, intercept), solution.converged, alpha)
