"""The search over strengths: fit each fold along a grid, score it, and extend the grid while that gains."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.rows import Rows
from logitkit.data.threads import in_turns
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Problem
from logitkit.solvers.concurrency import Concurrency
from logitkit.solvers.path import PathPoint, PathSolver
from logitkit.solvers.solve import Solution
from logitkit.solvers.termination import Settings
from logitkit.tuning.choice import gaining_edges, mean_scores

Key = TypeVar("Key", bound=Hashable)

_COEFFICIENTS_AT_ONCE = 1 << 20  # fits wait to be scored together, since one product with X then serves them all
_COEFFICIENTS_IN_GUIDES = 1 << 23  # 64 MB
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
    # Folds with the same one, unless it is None, have the same columns and labels, so their fits guide each other.
    model: Hashable = None


class _ScoredFit(NamedTuple):
    scores: dict[Hashable, float]  # by judge
    iterations: int
    theta: Floats | None


@dataclass
class _Path:
    """What is kept of one fold's fits at one L1 share."""

    trials: dict[float, _ScoredFit] = field(default_factory=dict)  # by strength
    weakest: list[PathPoint] = field(default_factory=list)  # the two that it would go on from


class _Stretch(NamedTuple, Generic[Key]):
    """Strengths that a path still lacks."""

    key: Key
    fold: Fold
    l1_ratio: float
    path: _Path
    alphas: list[float]
    goes_on: bool  # from the path's weak end

    @property
    def size(self) -> int:
        """Of one fit, in coefficients."""
        return (self.fold.rows.shape.columns + 1) * (len(self.fold.rows.class_weights) - 1)


class StrengthSearch(Generic[Key]):
    """Builds a fold when it is wanted and then lets it go, so that only a few small ones hold memory at a time.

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
        self._guided: Hashable = None  # the model and shape of the fold that was fitted last
        self._guides: dict[float, dict[float, Floats]] = {}  # its fits, by L1 share and strength

    def scores(self, splits: Sequence[tuple[Key, Hashable]], alphas: Floats) -> Floats:
        """(splits, l1_ratios, strengths). Only the fits that have not been made yet are made."""
        self._fit_missing((key for key, _ in splits), alphas)
        scores = np.full((len(splits), len(self._l1_ratios), len(alphas)), np.nan)
        for table, (key, judge) in zip(scores, splits, strict=True):
            if trials := self._trials(key, alphas):
                table[:] = [[trial.scores.get(judge, np.nan) for trial in line] for line in trials]
        return scores

    def iterations(self, keys: Sequence[Key], alphas: Floats) -> Ints:
        """The solver's steps, as (folds, l1_ratios, strengths)."""
        self._fit_missing(keys, alphas)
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
        solver = PathSolver(fold.rows, fold.penalty(l1_ratio), self._fit_intercept, self._settings)
        return next(solver.solve([alpha])).theta

    def _trials(self, key: Key, alphas: Floats) -> list[list[_ScoredFit]]:
        """By L1 share and then by strength. Empty for a fold with nothing to learn."""
        if not (paths := self._paths[key]):
            return []
        return [[paths[l1_ratio].trials[alpha] for alpha in alphas.tolist()] for l1_ratio in self._l1_ratios]

    def _fit_missing(self, keys: Iterable[Key], alphas: Floats) -> None:
        stretches: list[_Stretch[Key]] = []
        for key in dict.fromkeys(keys):
            stretches += self._missing_stretches(key, alphas.tolist())
            if stretches and len({each.key for each in stretches}) >= self._concurrency(stretches[-1]).in_hand:
                self._fit(stretches)
                stretches = []
        if stretches:
            self._fit(stretches)

    def _missing_stretches(self, key: Key, alphas: list[float]) -> list[_Stretch[Key]]:
        paths = self._paths.setdefault(key, {l1_ratio: _Path() for l1_ratio in self._l1_ratios})
        missing = [alpha for alpha in dict.fromkeys(alphas) if any(alpha not in path.trials for path in paths.values())]
        if not missing:
            return []
        fold = self._build_fold(key)
        if fold is None:
            paths.clear()
            return []
        return [
            _Stretch(key, fold, l1_ratio, path, missing, not path.weakest or missing[0] < path.weakest[-1].alpha)
            for l1_ratio, path in paths.items()
        ]

    def _concurrency(self, like: _Stretch[Key]) -> Concurrency:
        rows = like.fold.rows
        unit = Problem(rows, loss_for(rows), like.fold.penalty(like.l1_ratio), self._fit_intercept)
        return Concurrency.of(unit, fits=len(like.alphas))

    def _fit(self, stretches: list[_Stretch[Key]]) -> None:
        concurrency = self._concurrency(stretches[-1])
        for first in range(0, len(stretches), concurrency.in_hand):
            self._fit_together(stretches[first : first + concurrency.in_hand], concurrency)

    def _fit_together(self, stretches: list[_Stretch[Key]], concurrency: Concurrency) -> None:
        """A batch of strengths at a time. The judges may be the user's, so they run on this thread, and in order."""
        at_once, threads = concurrency.for_jobs(len(stretches))
        paths = [zip(each.alphas, self._solve(each, threads), strict=True) for each in stretches]
        length = max(_COEFFICIENTS_AT_ONCE // stretches[-1].size, 1)
        for _ in range(0, max(len(each.alphas) for each in stretches), length):
            batches = in_turns([islice(path, length) for path in paths], at_once)
            for stretch, batch in zip(stretches, batches, strict=True):
                if batch:
                    self._record(stretch, batch)

    def _solve(self, stretch: _Stretch[Key], threads: int) -> Iterator[Solution]:
        """A path goes on from its last coefficients alone: to keep its solver would keep every fold's sample of X."""
        fold = stretch.fold
        solver = PathSolver(
            fold.rows.on_threads(threads),
            fold.penalty(stretch.l1_ratio),
            self._fit_intercept,
            self._settings,
            stretch.path.weakest if stretch.goes_on else [],
            None if fold.model is None else dict(self._guide_for(fold, stretch.l1_ratio)),
        )
        return solver.solve(stretch.alphas)

    def _record(self, stretch: _Stretch[Key], batch: list[tuple[float, Solution]]) -> None:
        key, fold, l1_ratio, path, alphas, goes_on = stretch
        self._judge(path, fold, l1_ratio, batch)
        points = [PathPoint(alpha, solution.theta) for alpha, solution in batch]
        if goes_on:
            path.weakest = [*path.weakest, *points][-2:]
        guide = self._guide_for(fold, l1_ratio)
        if fold.model is not None and stretch.size * len(alphas) * len(self._l1_ratios) <= _COEFFICIENTS_IN_GUIDES:
            guide.update(points)
        if self._on_path and points[-1].alpha == alphas[-1]:
            judge = next(iter(fold.judges))
            self._on_path(key, l1_ratio, alphas, np.array([path.trials[alpha].scores[judge] for alpha in alphas]))

    def _guide_for(self, fold: Fold, l1_ratio: float) -> dict[float, Floats]:
        model = (fold.model, len(fold.rows.class_weights))
        if model != self._guided:
            self._guided = model
            self._guides = {}
        return self._guides.setdefault(l1_ratio, {})

    def _judge(self, path: _Path, fold: Fold, l1_ratio: float, fits: list[tuple[float, Solution]]) -> None:
        candidates = [Candidate(alpha, l1_ratio, solution.theta) for alpha, solution in fits]
        scores = {name: judge(candidates) for name, judge in fold.judges.items()}
        for place, (alpha, solution) in enumerate(fits):
            if fold.on_solution:
                fold.on_solution(alpha, solution)
            own_scores = {name: values[place] for name, values in scores.items()}
            path.trials[alpha] = _ScoredFit(
                own_scores, solution.iterations, solution.theta if self._keeps_fits else None
            )
