"""Fit and score every fold over a grid, extend the grid while that gains, and choose a point."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from scipy.special import expit

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.errors import InputError
from logitkit.inputs.convergence import warn_unless_converged
from logitkit.inputs.training_set import penalty_scales
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import Penalty, elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.newton import Settings
from logitkit.solvers.path import PathSolver
from logitkit.solvers.solve import Solution, solve
from logitkit.tuning.fold_scores import Candidate, Scoring, held_out_scores, negative_log_loss
from logitkit.tuning.folds import Fold, Folds
from logitkit.tuning.grid import MOST_GROWTH, gaining_edges, next_decade

_COEFFICIENTS_AT_ONCE = 1 << 20
_POOR = 1.1
_TIE = 1e-12  # scores that differ by less than this share are the same figure, summed in another order


@dataclass
class Search:
    """`scores` and `iterations` are (tasks, folds, l1_ratios, strengths), with the strongest first.

    With `keeps_log_losses`, `log_scores` holds the negative log-losses in the same shape. Otherwise it is all NaN.
    """

    folds: Folds
    scoring: Scoring
    l1_ratios: list[float]
    factors: Floats
    standardize: bool
    fit_intercept: bool
    settings: Settings
    verbose: bool
    keeps_log_losses: bool
    alphas: Floats = field(init=False)
    scores: Floats = field(init=False)
    log_scores: Floats = field(init=False)
    iterations: Array = field(init=False)
    _weakest: dict[tuple[int, int, int], Floats] = field(default_factory=dict)  # the fit that each path ended on
    _has_warned: bool = False

    def run(self, alphas: Floats, may_grow: bool) -> None:
        self.alphas = alphas
        self.scores, self.log_scores, self.iterations = self._evaluate(alphas, is_weaker=False)
        for _ in range(MOST_GROWTH if may_grow else 0):
            stronger, weaker = self.gaining()
            if stronger:
                self._extend(stronger=True)
            if weaker:
                self._extend(stronger=False)
            if not (stronger or weaker):
                break

    def gaining(self) -> tuple[bool, bool]:
        """Whether any task still gains at the strong end of the grid, and at the weak end."""
        stronger, weaker = zip(*(gaining_edges(mean_scores(scores)) for scores in self.scores), strict=True)
        return any(stronger), any(weaker)

    def _extend(self, stronger: bool) -> None:
        alphas = next_decade(self.alphas[0 if stronger else -1], stronger)
        scores, log_scores, iterations = self._evaluate(alphas, is_weaker=not stronger, is_stronger=stronger)
        order = -1 if stronger else 1
        self.alphas = np.concatenate([self.alphas, alphas][::order])
        self.scores = np.concatenate([self.scores, scores][::order], axis=-1)
        self.log_scores = np.concatenate([self.log_scores, log_scores][::order], axis=-1)
        self.iterations = np.concatenate([self.iterations, iterations][::order], axis=-1)

    def _evaluate(self, alphas: Floats, is_weaker: bool, is_stronger: bool = False) -> tuple[Floats, Floats, Ints]:
        shape = (self.folds.n_tasks, len(self.folds.splits), len(self.l1_ratios), len(alphas))
        scores, log_scores, iterations = np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, np.int32)
        for task, index in np.ndindex(shape[:2]):
            if (fold := self.folds.build(index, task)) is None:
                continue
            judge, scales = self.scoring(fold), penalty_scales(fold.training.rows, self.standardize)
            at_once = max(_COEFFICIENTS_AT_ONCE // (len(self.factors) * (len(fold.training.classes) - 1)), 1)
            for place, l1_ratio in enumerate(self.l1_ratios):
                line, unit = (task, index, place), elastic_net(1.0, l1_ratio, self.factors, scales)
                fits = self._path(fold, unit, alphas.tolist(), self._weakest[line] if is_weaker else None)
                for first in range(0, len(alphas), at_once):
                    span, solutions = slice(first, first + at_once), list(islice(fits, at_once))
                    candidates = []
                    for alpha, solution in zip(alphas[span].tolist(), solutions, strict=True):
                        self._warn_once(solution, fold, f" on fold {index + 1} at alpha={alpha:.3g}")
                        candidates.append(Candidate(alpha, l1_ratio, fold.for_new_rows(solution.theta)))
                    scores[line][span] = judge(candidates)
                    if self.keeps_log_losses:
                        log_scores[line][span] = negative_log_loss(fold)(candidates)
                    iterations[line][span] = [solution.iterations for solution in solutions]
                if not is_stronger:
                    self._weakest[line] = solutions[-1].theta
                if self.verbose:
                    print(
                        f"fold {index + 1} of {shape[1]}  l1_ratio {l1_ratio:<5g} alpha {alphas[0]:.3g} to "
                        f"{alphas[-1]:.3g}  best score {np.fmax.reduce(scores[line]):.6g}",
                        file=sys.stderr,
                    )
        return scores, log_scores, iterations

    def _path(self, fold: Fold, unit: Penalty, alphas: list[float], start: Floats | None) -> Iterator[Solution]:
        """A path goes on from its last coefficients alone: to keep its solver would keep every fold's sample of X."""
        rows = fold.training.rows
        if start is None:
            yield from PathSolver(rows, unit, self.fit_intercept, self.settings).solve(alphas)
            return
        for alpha in alphas:
            solution = solve(Problem(rows, loss_for(rows), unit.times(alpha), self.fit_intercept), self.settings, start)
            start = solution.theta
            yield solution

    def _warn_once(self, solution: Solution, fold: Fold, which: str) -> None:
        if not (solution.converged or self._has_warned):
            self._has_warned = True
            warn_unless_converged(solution, fold.training.layout, fold.training.classes.tolist(), which)

    def out_of_fold(self, alpha: float, l1_ratio: float) -> tuple[Ints, Floats, Floats]:
        """The label, probability and weight of each held-out row of each fold, for two classes."""
        parts = []
        for index in range(len(self.folds.splits)):
            if (fold := self.folds.build(index, 0)) is not None:
                rows = fold.training.rows
                penalty = elastic_net(alpha, l1_ratio, self.factors, penalty_scales(rows, self.standardize))
                theta = fold.for_new_rows(
                    solve(Problem(rows, loss_for(rows), penalty, self.fit_intercept), self.settings).theta
                )
                for span, scores in held_out_scores(fold, theta[None]):
                    parts.append((fold.labels[span], expit(scores[0, 0]), fold.weights[span]))
        labels, probabilities, weights = map(np.concatenate, zip(*parts, strict=True))
        return labels, probabilities, weights


def scored_folds(scores: Floats) -> Bools:
    return np.asarray(np.isfinite(scores).any(axis=(-2, -1)))


def mean_scores(scores: Floats) -> Floats:
    """Over the folds that gave any score. A point that lacks one of those is NaN, so all compete on the same rows."""
    usable = scores[scored_folds(scores)]
    return np.asarray(np.where(np.isfinite(usable), usable, np.nan).sum(axis=0) / (len(usable) or np.nan))


def best_points(scores: Floats) -> Bools:
    """The best point of the grid and its equals."""
    means = mean_scores(scores)
    if np.isnan(means).all():
        raise InputError(
            "No strength could be scored on the folds. Each fold needs two classes to learn from, and metrics such as "
            "roc_auc need every class among its test rows too. Use fewer folds, a stratified cv or the default scoring."
        )
    return np.asarray(means >= (best := np.nanmax(means)) - _TIE * abs(best))


def choose(scores: Floats, log_scores: Floats, l1_ratios: list[float], rule: str) -> tuple[int, int]:
    """The places of the ratio and the strength. Of equals the strongest wins, and then the largest L1 share.

    A ranking can be as good at any strength, so where there are `log_scores` they come first among equals.
    """
    best = best_points(scores)
    if np.isfinite(log_scores[:, best]).any():
        best = best_points(np.where(best, log_scores, np.nan))
    strength = int(best.any(axis=0).argmax())
    ratio = int(np.where(best[:, strength], l1_ratios, -1).argmax())
    by_fold = scores[scored_folds(scores), ratio, strength]
    if rule == "1se" and len(by_fold) > 1:
        means, error = mean_scores(scores)[ratio], by_fold.std(ddof=1) / np.sqrt(len(by_fold))
        strength = int(np.argmax(means >= means[strength] - error))
    return ratio, strength


def warn_of_poor_probabilities(log_scores: Floats, ratio: int, strength: int) -> bool:
    """When a score that only ranks has chosen a point whose log-loss is far from the best on the grid."""
    losses = -mean_scores(log_scores)
    if is_poor := bool(losses[ratio, strength] > _POOR * np.fmin.reduce(losses, axis=None)):
        warnings.warn(
            "scoring judges only the order of the rows, and has chosen a model whose probabilities are poor: its "
            f"log-loss is {losses[ratio, strength]:.3g}, where another strength gives {np.nanmin(losses):.3g}. "
            "If you will use predict or predict_proba, leave scoring at its default.",
            stacklevel=3,
        )
    return is_poor


def warn_of_unscored_folds(scores: Floats) -> None:
    if len(unscored := np.flatnonzero(~scored_folds(scores).all(axis=0))):
        warnings.warn(
            f"{len(unscored)} of the {scores.shape[1]} folds gave no score and did not count in the choice (the first "
            f"is fold {unscored[0] + 1}). Usually a class is missing from them: use fewer folds, or a stratified cv.",
            stacklevel=3,
        )
