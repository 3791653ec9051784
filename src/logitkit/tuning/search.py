"""The search over strengths: fit each fold along a grid, score it, and extend the grid while that gains."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.rows import Rows
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Problem
from logitkit.solvers.path import PathSolver
from logitkit.solvers.solve import Solution, solve
from logitkit.solvers.termination import Settings
from logitkit.tuning.choice import gaining_edges, mean_scores

Key = TypeVar("Key", bound=Hashable)

_COEFFICIENTS_AT_ONCE = 1 << 20  # fits wait to be scored together, since one product with X then serves them all
_NO_STRENGTHS: Floats = np.empty(0)


class Candidate(NamedTuple):
    alpha: float
    l1_ratio: float
    theta: Floats  # for the fold's centred columns, with the intercept last


Judge = Callable[[Sequence[Candidate]], Sequence[float]]  # a score for each: larger is better, and NaN never wins


@dataclass(frozen=True)
class Fold:
    """Rows to fit, and the ways to score the fits. Folds need not have the same columns or classes."""

    rows: Rows
    penalty: Callable[[float], Penalty]  # for an L1 share, at strength one
    judges: Mapping[Hashable, Judge]
    on_solution: Callable[[float, Solution], None] | None = None  # is told of each strength and its fit


class _Trial(NamedTuple):
    scores: dict[Hashable, float]  # by judge
    iterations: int
    theta: Floats | None


@dataclass
class _Path:
    """What is kept of one fold's fits at one L1 share."""

    trials: dict[float, _Trial] = field(default_factory=dict)  # by strength
    weakest: Candidate | None = None


class StrengthSearch(Generic[Key]):
    """Builds a fold when it is wanted and then lets it go, so that only one holds memory at a time.

    Each fit is made once, and scored by all of its fold's judges. A *split* is a fold's key and one judge's name, so
    splits that train on the same rows, as in nested cross-validation, share their fits. `build_fold` gives None for a
    fold with nothing to learn. Strengths are always listed strongest first.
    """

    def __init__(
        self,
        build_fold: Callable[[Key], Fold | None],
        l1_ratios: Sequence[float],
        settings: Settings,
        *,
        fit_intercept: bool = True,
        keeps_fits: bool = False,
        on_path: Callable[[Key, float, Sequence[float], Floats], None] | None = None,
    ) -> None:
        self._build_fold = build_fold
        self._l1_ratios = l1_ratios
        self._settings = settings
        self._fit_intercept = fit_intercept
        self._keeps_fits = keeps_fits
        self._on_path = on_path  # is told the fold, the L1 share, the strengths and the first judge's scores
        self._paths: dict[Key, dict[float, _Path]] = {}  # by L1 share, and empty for a fold with nothing to learn

    def scores(self, splits: Sequence[tuple[Key, Hashable]], alphas: Floats) -> Floats:
        """(splits, l1_ratios, strengths). Only the fits that have not been made yet are made."""
        scores = np.full((len(splits), len(self._l1_ratios), len(alphas)), np.nan)
        for table, (key, judge) in zip(scores, splits, strict=True):
            if trials := self._trials(key, alphas):
                table[:] = [[trial.scores.get(judge, np.nan) for trial in line] for line in trials]
        return scores

    def iterations(self, keys: Sequence[Key], alphas: Floats) -> Ints:
        """The solver's steps, as (folds, l1_ratios, strengths)."""
        counts = np.zeros((len(keys), len(self._l1_ratios), len(alphas)), np.int32)
        for table, key in zip(counts, keys, strict=True):
            if trials := self._trials(key, alphas):
                table[:] = [[trial.iterations for trial in line] for line in trials]
        return counts

    def gaining(self, choices: Iterable[Sequence[tuple[Key, Hashable]]], alphas: Floats) -> tuple[bool, bool]:
        """Whether any of the `choices`, each the splits that one model is tuned on, gains at the strong end, and at
        the weak end."""
        edges = [gaining_edges(mean_scores(self.scores(splits, alphas))) for splits in choices]
        return any(stronger for stronger, _ in edges), any(weaker for _, weaker in edges)

    def grow(
        self,
        choices: Sequence[Sequence[tuple[Key, Hashable]]],
        alphas: Floats,
        *,
        weaker: Iterable[Floats] = (),
        stronger: Iterable[Floats] = (),
    ) -> Floats:
        """`alphas`, with one stretch after another of `weaker` and `stronger` for as long as that end gains."""
        weaker, stronger = iter(weaker), iter(stronger)
        while True:
            strong_end_gains, weak_end_gains = self.gaining(choices, alphas)
            before = next(stronger, _NO_STRENGTHS) if strong_end_gains else _NO_STRENGTHS
            after = next(weaker, _NO_STRENGTHS) if weak_end_gains else _NO_STRENGTHS
            if not len(before) and not len(after):
                return alphas
            alphas = np.concatenate([before, alphas, after])

    def theta(self, key: Key, alpha: float, l1_ratio: float, fold: Fold | None = None) -> Floats:
        """A fold's fit at one point: the one that was kept, or else a new one. Pass the `fold` if it is at hand."""
        trial = self._paths.get(key, {}).get(l1_ratio, _Path()).trials.get(alpha)
        if trial is not None and trial.theta is not None:
            return trial.theta
        fold = fold or self._build_fold(key)
        if fold is None:
            raise LookupError(f"The fold {key!r} has nothing to learn, and so no fit.")
        return self._solve(fold, fold.penalty(l1_ratio), alpha, start=None).theta

    def _trials(self, key: Key, alphas: Floats) -> list[list[_Trial]]:
        """By L1 share and then by strength. Empty for a fold with nothing to learn."""
        strengths = alphas.tolist()
        self._fit_missing(key, strengths)
        if not (paths := self._paths[key]):
            return []
        return [[paths[l1_ratio].trials[alpha] for alpha in strengths] for l1_ratio in self._l1_ratios]

    def _fit_missing(self, key: Key, alphas: list[float]) -> None:
        paths = self._paths.setdefault(key, {l1_ratio: _Path() for l1_ratio in self._l1_ratios})
        missing = [alpha for alpha in dict.fromkeys(alphas) if any(alpha not in path.trials for path in paths.values())]
        if not missing:
            return
        fold = self._build_fold(key)
        if fold is None:
            paths.clear()
            return
        for l1_ratio, path in paths.items():
            self._extend(path, fold, l1_ratio, missing)
            if self._on_path:
                judge = next(iter(fold.judges))
                self._on_path(key, l1_ratio, missing, np.array([path.trials[alpha].scores[judge] for alpha in missing]))

    def _extend(self, path: _Path, fold: Fold, l1_ratio: float, alphas: list[float]) -> None:
        fits = zip(alphas, self._fits(fold, fold.penalty(l1_ratio), alphas, path.weakest), strict=True)
        at_once = max(_COEFFICIENTS_AT_ONCE // ((fold.rows.shape.columns + 1) * (len(fold.rows.class_weights) - 1)), 1)
        while batch := list(islice(fits, at_once)):
            candidates = [Candidate(alpha, l1_ratio, solution.theta) for alpha, solution in batch]
            scores = {name: judge(candidates) for name, judge in fold.judges.items()}
            for place, (alpha, solution) in enumerate(batch):
                if fold.on_solution:
                    fold.on_solution(alpha, solution)
                own_scores = {name: values[place] for name, values in scores.items()}
                theta = solution.theta if self._keeps_fits else None
                path.trials[alpha] = _Trial(own_scores, solution.iterations, theta)
            if path.weakest is None or candidates[-1].alpha < path.weakest.alpha:
                path.weakest = candidates[-1]

    def _fits(self, fold: Fold, unit: Penalty, alphas: list[float], weakest: Candidate | None) -> Iterator[Solution]:
        """A path goes on from its last coefficients alone: to keep its solver would keep every fold's sample of X."""
        if weakest is None or alphas[0] > weakest.alpha:
            yield from PathSolver(fold.rows, unit, self._fit_intercept, self._settings).solve(alphas)
            return
        start = weakest.theta
        for alpha in alphas:
            solution = self._solve(fold, unit, alpha, start)
            start = solution.theta
            yield solution

    def _solve(self, fold: Fold, unit: Penalty, alpha: float, start: Floats | None) -> Solution:
        problem = Problem(fold.rows, loss_for(fold.rows), unit.times(alpha), self._fit_intercept)
        return solve(problem, self._settings, start)
