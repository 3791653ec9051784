"""Cross-validation of the user's own rows: settle the grid, choose a point for each task, and say what went wrong."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.evaluation import best_threshold
from logitkit.inputs.options import FitOptions, PenaltyTerms
from logitkit.inputs.training_set import TrainingSet
from logitkit.inputs.warning import warn_caller
from logitkit.solvers.solve import Solution
from logitkit.tuning.choice import POOR_LOG_LOSS, best_points, choose, mean_scores, scored_folds
from logitkit.tuning.folds import FoldData, FoldKey, Folds
from logitkit.tuning.grid import Grid, decades_beyond, grid_from_data
from logitkit.tuning.held_out import negative_log_loss
from logitkit.tuning.scorers import Scoring, only_ranks
from logitkit.tuning.scouting import SCOUTS_SETTINGS, is_worth_scouting, without_hopeless
from logitkit.tuning.search import Candidate, Fold, Judge, StrengthSearch

_SCORE, _LOG_LOSS = "score", "log-loss"  # the judges' names


@dataclass(frozen=True)
class Tuning:
    """`scores` and `iterations` are (tasks, folds, l1_ratios, strengths), with the strengths in the grid's order."""

    grid: Grid
    scores: Floats
    iterations: Ints
    strengths: Ints  # each task's choice, as a place in the grid
    l1_ratios: Floats  # and its L1 share

    @classmethod
    def of_nothing(cls, l1_ratios: list[float]) -> "Tuning":
        """No fold, and a grid of one strength."""
        shape = (1, 0, len(l1_ratios), 1)
        return cls(
            Grid.of(np.ones(1)), np.empty(shape), np.empty(shape, np.int32), np.zeros(1, int), np.array(l1_ratios[:1])
        )


class CrossValidation:
    """`scoring` is None for the log-loss. `terms` are scaled for all the rows, and are scaled again for each fold."""

    def __init__(
        self,
        folds: Folds,
        scoring: Scoring | None,
        l1_ratios: list[float],
        options: FitOptions,
        terms: PenaltyTerms,
        verbose: bool,
    ) -> None:
        self._folds = folds
        self._scoring = scoring
        self._l1_ratios = l1_ratios
        self._options = options
        self._terms = terms
        self._tasks = range(folds.data.n_tasks)
        self._held_out_classes: list[set[int]] = [set() for _ in self._tasks]  # that some fold could score
        self._has_warned = False
        self._search = StrengthSearch(
            self._build_fold,
            l1_ratios,
            options.settings(folds.data.rows).for_scoring(),
            fit_intercept=options.fit_intercept,
            on_path=self._print_progress if verbose else None,
        )

    def tune(self, asked: Grid | int | None, rule: str) -> Tuning:
        """`asked` is the user's grid, a number of strengths, or None for a grid that grows as needed."""
        grid = self._settle_grid(asked)
        alphas = grid.alphas[grid.strongest_first]
        scores = np.array([self._search.scores(self._splits(task), alphas) for task in self._tasks])
        iterations = np.array([self._search.iterations(self._folds.keys(task), alphas) for task in self._tasks])
        ratios, strengths = np.transpose([self._choose(task, scores[task], alphas, rule) for task in self._tasks])
        _warn_of_unscored_folds(scores)
        if isinstance(asked, Grid):
            _warn_at_edge(alphas, *_winning_edges(scores[self._tunable_tasks()], alphas))
        elif asked is not None:  # the data's own range ends where little changes, so only a gain there is news
            _warn_at_edge(alphas, *self._search.gaining(map(self._splits, self._tunable_tasks()), alphas))
        as_given = np.argsort(grid.strongest_first)
        chosen = grid.strongest_first[strengths]
        return Tuning(grid, scores[..., as_given], iterations[..., as_given], chosen, np.array(self._l1_ratios)[ratios])

    def best_threshold(self, metric: str, l1_ratio: float, alpha: float) -> float:
        """The best cut of the out-of-fold probabilities of the second class, at one point of the grid."""
        parts = []
        for key in self._folds.keys(task=0):
            if (fold := self._folds.build(key)) is None:
                continue
            theta = self._search.theta(key, alpha, l1_ratio, self._unjudged(fold))
            probabilities = expit(fold.scores(fold.training.layout.with_average_effects(theta))[:, 0])
            places, labels, weights = fold.observations()
            parts.append((labels, probabilities[places], weights))
        labels, probabilities, weights = map(np.concatenate, zip(*parts, strict=True))
        if labels.min() == labels.max():
            raise InputError("A threshold needs held-out rows of both classes, but cv holds out only one. Stratify it.")
        return best_threshold(labels, probabilities, metric, sample_weight=weights)

    def _splits(self, task: int, judge: str = _SCORE) -> list[tuple[FoldKey, Hashable]]:
        return [(key, judge) for key in self._folds.keys(task)]

    def _tunable_tasks(self) -> list[int]:
        """Held-out rows of a single class prefer whatever model is surest of that class, and so choose nothing."""
        return [task for task in self._tasks if len(self._held_out_classes[task]) > 1]

    def _settle_grid(self, asked: Grid | int | None) -> Grid:
        if isinstance(asked, Grid):
            return asked
        grid = grid_from_data(self._folds.data, self._terms, self._l1_ratios, self._options.fit_intercept, asked)
        if asked is not None:
            return grid
        alphas = self._worth_trying(grid.alphas)
        for task in self._tasks:
            self._search.scores(self._splits(task), alphas)  # this shows which tasks can be tuned
        alphas = self._search.grow(
            [self._splits(task) for task in self._tunable_tasks()],
            alphas,
            stronger=decades_beyond(alphas[0], stronger=True),
            weaker=decades_beyond(alphas[-1], stronger=False),
        )
        return Grid.of(alphas)

    def _worth_trying(self, alphas: Floats) -> Floats:
        """Any other score may be best where the log-loss is hopeless."""
        if self._scoring is not None or not is_worth_scouting(self._folds.data.rows_of(task=0)):
            return alphas
        fit_intercept = self._options.fit_intercept
        scout = StrengthSearch(self._quiet_fold, self._l1_ratios, SCOUTS_SETTINGS, fit_intercept=fit_intercept)

        def log_losses(search: StrengthSearch[FoldKey], folds: slice, alphas: Floats) -> Floats:
            return -np.array([mean_scores(search.scores(self._splits(task)[folds], alphas)) for task in self._tasks])

        return without_hopeless(
            alphas,
            exact=partial(log_losses, self._search, slice(None)),
            rough=partial(log_losses, scout, slice(None)),
            rough_in_one_fold=partial(log_losses, scout, slice(-1, None)),
        )

    def _quiet_fold(self, key: FoldKey) -> Fold | None:
        """One that does not warn of a fit that has not converged."""
        fold = self._build_fold(key)
        return fold and replace(fold, on_solution=None)

    def _choose(self, task: int, scores: Floats, alphas: Floats, rule: str) -> tuple[int, int]:
        log_scores = self._search.scores(self._splits(task, _LOG_LOSS), alphas)
        ratio, strength = choose(scores, self._l1_ratios, rule, tie_breakers=log_scores)
        if task in self._tunable_tasks():
            _warn_of_poor_probabilities(-mean_scores(log_scores), ratio, strength)
            return ratio, strength
        if scores[0].size > 1:
            data = self._folds.data
            whose = f" for class {data.classes.tolist()[task]!r}" if data.one_vs_rest else ""
            warn_caller(
                f"The folds could not tune the penalty{whose}, so the strongest on the grid was taken: the held-out "
                "rows that could be scored are all of one class. A class needs rows on both sides of a fold."
            )
        return int(np.argmax(self._l1_ratios)), 0

    def _build_fold(self, key: FoldKey) -> Fold | None:
        fold = self._folds.build(key)
        if fold is None:
            return None
        self._held_out_classes[key.task].update(np.flatnonzero(fold.held_out_classes).tolist())
        training = fold.training
        judges = {name: partial(_judge_new_rows, judge, training) for name, judge in self._judges(fold).items()}
        warn = partial(self._warn_once, training, key)
        return Fold(training.rows, self._terms.scaled_for(training.rows).penalty, judges, warn, model=key.task)

    def _unjudged(self, fold: FoldData) -> Fold:
        return Fold(fold.training.rows, self._terms.scaled_for(fold.training.rows).penalty, judges={})

    def _judges(self, fold: FoldData) -> dict[Hashable, Judge]:
        log_loss = negative_log_loss(fold.comparable_rows())
        if self._scoring is None:
            return {_SCORE: log_loss}
        data = self._folds.data
        is_complete = fold.held_out_classes.sum() == (2 if data.one_vs_rest else len(data.classes))
        judges: dict[Hashable, Judge] = {_SCORE: self._scoring.judge(fold, is_complete)}
        if only_ranks(self._scoring.scorer):  # a ranking can be as good at any strength
            judges[_LOG_LOSS] = log_loss
        return judges

    def _warn_once(self, training: TrainingSet, key: FoldKey, alpha: float, solution: Solution) -> None:
        if not (solution.converged or self._has_warned):
            self._has_warned = True
            training.warn_unless_converged(solution, task=0, where=f" on fold {key.split + 1} at alpha={alpha:.3g}")

    def _print_progress(self, key: FoldKey, l1_ratio: float, alphas: Sequence[float], scores: Floats) -> None:
        print(
            f"fold {key.split + 1} of {len(self._folds.splits)}  l1_ratio {l1_ratio:<5g} alpha {alphas[0]:.3g} to "
            f"{alphas[-1]:.3g}  best score {np.fmax.reduce(scores):.6g}",
            file=sys.stderr,
        )


def _judge_new_rows(judge: Judge, training: TrainingSet, candidates: Sequence[Candidate]) -> Sequence[float]:
    return judge([each._replace(theta=training.layout.with_average_effects(each.theta)) for each in candidates])


def _winning_edges(scores: Floats, alphas: Floats) -> tuple[bool, bool]:
    """Whether some task's best points include the strongest, and the weakest, with none between the two."""
    edges = alphas[[0, -1]]
    winners = [alphas[best_points(of_task).any(axis=0)] for of_task in scores]
    at_edge = [best for best in winners if np.isin(best, edges).all() and edges[0] > edges[1]]
    return any(edges[0] in best for best in at_edge), any(edges[1] in best for best in at_edge)


def _warn_at_edge(alphas: Floats, at_strong_end: bool, at_weak_end: bool) -> None:
    if at_weak_end and alphas[-1] > 0:
        alpha, advice = alphas[-1], "a larger C"
    elif at_strong_end:
        alpha, advice = alphas[0], "a smaller C"
    else:
        return
    warn_caller(
        f"The best score is at the edge of the grid, at C={1 / alpha:.3g} (alpha={alpha:.3g}), so {advice} may be "
        "better. Widen the grid, or leave out Cs and alphas for one that grows as needed."
    )


def _warn_of_poor_probabilities(log_losses: Floats, ratio: int, strength: int) -> None:
    """When a score that only ranks has chosen a point whose log-loss is far from the best on the grid."""
    chosen, best = log_losses[ratio, strength], np.fmin.reduce(log_losses, axis=None)
    if chosen > POOR_LOG_LOSS * best:
        warn_caller(
            "scoring judges only the order of the rows, and has chosen a model whose probabilities are poor: its "
            f"log-loss is {chosen:.3g}, where another strength gives {best:.3g}. "
            "If you will use predict or predict_proba, leave scoring at its default."
        )


def _warn_of_unscored_folds(scores: Floats) -> None:
    unscored = np.flatnonzero(~scored_folds(scores).all(axis=0))
    if len(unscored):
        warn_caller(
            f"{len(unscored)} of the {scores.shape[1]} folds gave no score and did not count in the choice (the first "
            f"is fold {unscored[0] + 1}). Usually a class is missing from them: use fewer folds, or a stratified cv."
        )
