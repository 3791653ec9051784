"""`LogisticRegressionCV`."""

import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.estimators.logistic import ExactClassifier
from logitkit.inputs import parameters
from logitkit.inputs.location import require_in_memory
from logitkit.inputs.targets import encode_labels, label_array, row_weights
from logitkit.inputs.training_set import TrainingSet, penalty_factors, penalty_scales, prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.solve import settings_for, solve
from logitkit.tuning.fold_scores import (
    Scoring,
    WithScorer,
    negative_log_loss,
    only_ranks,
    read_scorer,
    takes_weights,
)
from logitkit.tuning.folds import Folds, read_splits
from logitkit.tuning.grid import Grid, grid_from_data, number_list, read_grid
from logitkit.tuning.search import Search, best_points, choose, warn_of_poor_probabilities, warn_of_unscored_folds

_SHARED_WITH_FOLDS = ("fit_intercept", "standardize", "penalty_factor", "class_weight", "tol", "max_iter", "n_jobs")


class LogisticRegressionCV(ExactClassifier):
    """Logistic regression whose penalty, and threshold if asked, are chosen by cross-validation.

    Everything that is learned from rows (scales, balanced class weights) is learned inside each fold. The model is then
    fitted on all the rows at the chosen point.

    Parameters
    ----------
    Cs, alphas : int or list, optional
        Give one at most: `alpha = 1 / C`. By default the grid is taken from the data, and grows while the best score
        is at its edge and still rising. A count is spread over the data's range, and a list keeps its order. Neither
        of those grows: a warning says when it should.
    l1_ratios : list of float, default=(0.0,)
        The L1 shares to try, from 0 (ridge) to 1 (lasso).
    cv : int, splitter or list of (train, test), default=5
        A number means stratified folds in row order, which keep groups whole if `fit` is given `groups`.
    scoring : str or callable, default="neg_log_loss"
        Any scikit-learn scorer. It does not change `score`, which is accuracy.
    rule : {"best", "1se"}, default="best"
        "1se" takes the strongest penalty, at the best `l1_ratio`, within one standard error of the best score.
    threshold : float or str, default=0.5
        For two classes. "accuracy", "balanced_accuracy", "youden", "f1", "f2" and so on tune it out of fold.
    multi_class : {"auto", "multinomial", "ovr"}, default="auto"
        With three or more classes "ovr" tunes each on its own, and a scorer sees that class as 1 and the rest as 0.
    penalty : {"auto", "elasticnet", "l1", "l2"}, default="auto"
        With "l1" or "l2", `l1_ratios` is not read.
    fit_intercept, class_weight, standardize, penalty_factor, solver, tol, max_iter, n_jobs, random_state
        As in `LogisticRegression`.
    verbose : int, default=0
        If not zero, each fold is reported on standard error.

    Attributes
    ----------
    C_, alpha_, l1_ratio_ : float
        The chosen point. Where "ovr" tunes three or more classes, arrays with one value for each.
    Cs_, alphas_, l1_ratios_ : array
        The grid.
    scores_, n_iter_ : array of shape (n_folds, n_l1_ratios, n_strengths)
        With a first axis of classes where each is tuned on its own. A fold that cannot be scored holds NaN.
    threshold_ : float
        The threshold that `predict` uses.
    coef_, intercept_, classes_, converged_, gap_, solver_, separation_, n_features_in_, feature_names_in_
        As in `LogisticRegression`, for the fit on all the rows.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitkit import LogisticRegressionCV
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = LogisticRegressionCV(Cs=[0.01, 1, 100], l1_ratios=[0, 1], standardize=True).fit(X, y)
    >>> model.C_, model.l1_ratio_, model.scores_.shape
    (1.0, 0.0, (5, 2, 3))
    """

    # Groups that reach an outer loop matter to the inner one too, so they need no request.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        *,
        Cs: Any = None,
        alphas: Any = None,
        l1_ratios: Any = (0.0,),
        cv: Any = 5,
        scoring: Any = "neg_log_loss",
        rule: str = "best",
        threshold: float | str = 0.5,
        multi_class: str = "auto",
        penalty: str = "auto",
        fit_intercept: bool = True,
        class_weight: Any = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.threshold = threshold
        self.multi_class = multi_class
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, *, groups: Any = None, **params: Any
    ) -> Self:
        """Choose a point of the grid, and fit all the rows there. After an error an earlier fit is still whole.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `LogisticRegression.fit`. Sample weights count in the held-out scores too; class weights do not.
        groups : array of shape (n_rows,), optional
            For the splitter: rows that belong together, such as one patient's.
        **params
            Routed to the splitter and the scorer, when scikit-learn's metadata routing is on.

        Examples
        --------
        >>> from logitkit import LogisticRegressionCV
        >>> X, y = [[0], [3], [1], [2], [2], [1], [0], [3]], [0, 1] * 4
        >>> LogisticRegressionCV(cv=2).fit(X, y, groups=list("aabbccdd")).predict([[3]])
        array([1])
        """
        require_in_memory(X, "LogisticRegressionCV")
        asked, l1_ratios = read_grid(self.Cs, self.alphas), self._l1_ratios()
        tol, max_iter = parameters.tolerance(self.tol), parameters.whole_number("max_iter", self.max_iter, 0)
        verbose = parameters.whole_number("verbose", self.verbose, 0) > 0
        parameters.choice("solver", self.solver, parameters.SOLVERS)
        parameters.choice("rule", self.rule, ("best", "1se"))
        data = prepare(
            X, y, sample_weight, offset,
            fit_intercept=self.fit_intercept, class_weight=self.class_weight, multi_class=self.multi_class,
            n_jobs=self.n_jobs,
        )  # fmt: skip
        self._check_threshold(len(data.classes))
        factors = penalty_factors(self.penalty_factor, data.layout, data.rows.shape.columns)
        folds, scoring = self._plan(data, X, y, sample_weight, groups, params)
        settings = settings_for(data.rows, tol, max_iter)
        ranks = isinstance(scoring, WithScorer) and only_ranks(scoring.scorer)
        search = Search(
            folds, scoring, l1_ratios, factors, self.standardize, self.fit_intercept, settings, verbose, ranks
        )
        with data.naming_bad_cells():
            scales = penalty_scales(data.rows, self.standardize)
            if isinstance(asked, Grid):
                grid = asked
            else:
                grid = grid_from_data(data.tasks(), l1_ratios, factors, scales, self.fit_intercept, asked)
            search.run(grid.alphas[grid.strongest_first], may_grow=asked is None)
            grid = Grid.of(search.alphas) if asked is None else grid
            places = [
                choose(*each, l1_ratios, self.rule) for each in zip(search.scores, search.log_scores, strict=True)
            ]
            ratio_places, strength_places = np.array(places).T
            chosen, ratios = grid.strongest_first[strength_places], np.array(l1_ratios)[ratio_places]
            solutions = [
                solve(
                    Problem(rows, loss_for(rows), elastic_net(alpha, ratio, factors, scales), self.fit_intercept),
                    settings,
                )
                for rows, alpha, ratio in zip(data.tasks(), grid.alphas[chosen], ratios, strict=True)
            ]
            tuned = self._tune_threshold(search, grid.alphas[chosen[0]], ratios[0])
        warn_of_unscored_folds(search.scores)
        for log_scores, place in zip(search.log_scores, places, strict=True):
            if warn_of_poor_probabilities(log_scores, *place):
                break
        if asked is not None:
            _warn_at_edge(search, only_if_gaining=not isinstance(asked, Grid))
        self._store_solutions(data, solutions)
        self._tuned_thresholds = tuned
        self.alphas_, self.Cs_, self.l1_ratios_ = grid.alphas, grid.Cs, np.array(l1_ratios)
        as_given, tasks = np.argsort(grid.strongest_first), slice(None) if data.one_vs_rest else 0
        self.scores_, self.n_iter_ = search.scores[tasks][..., as_given], search.iterations[tasks][..., as_given]
        self.alpha_, self.C_, self.l1_ratio_ = (
            values if data.one_vs_rest else values.item() for values in (grid.alphas[chosen], grid.Cs[chosen], ratios)
        )
        return self

    def _l1_ratios(self) -> list[float]:
        parameters.choice("penalty", self.penalty, ("auto", "elasticnet", "l1", "l2"))
        if self.penalty in ("l1", "l2"):
            return [float(self.penalty == "l1")]
        given = [0.0] if self.l1_ratios is None else self.l1_ratios
        ratios = number_list("l1_ratios", given, "a list of numbers from 0 to 1, such as [0.5]").tolist()
        if self.penalty == "elasticnet" and not any(ratios):
            raise InputError("penalty='elasticnet' needs l1_ratios, the L1 shares to try: say l1_ratios=[0.1, 0.5, 1].")
        return [parameters.share(f"l1_ratios[{place}]", ratio) for place, ratio in enumerate(ratios)]

    def _plan(
        self, data: TrainingSet, X: Any, y: Any, sample_weight: Any, groups: Any, params: dict[str, Any]
    ) -> tuple[Folds, Scoring]:
        """The folds, and how to score them."""
        scorer, weights = (
            read_scorer(self.scoring, data.classes.tolist()),
            row_weights(sample_weight, data.features.n_rows),
        )
        for_splitter, for_scorer = self._route(scorer, weights, groups, params)
        classes, places = encode_labels(label_array(y, data.features.n_rows))
        X, labels = X if data.layout.names is not None else data.features.numbers, classes[places]
        splits = read_splits(self.cv, X, places if self._makes_own_folds else labels, for_splitter)
        folds = Folds(data, X, splits, weights, self.class_weight)
        if self.scoring == "neg_log_loss":
            return folds, negative_log_loss
        options = {name: getattr(self, name) for name in _SHARED_WITH_FOLDS}
        options["threshold"] = 0.5 if isinstance(self.threshold, str) else self.threshold
        is_series = hasattr(y, "iloc") and y.ndim == 1
        return folds, WithScorer(scorer, X, y if is_series else labels, for_scorer, options, data.one_vs_rest)

    @property
    def _makes_own_folds(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def _route(
        self, scorer: Any, weights: Floats, groups: Any, params: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The keywords of the splitter and of the scorer. One that can state no request gets what it accepts."""
        for_splitter = {} if groups is None else {"groups": groups}
        for_scorer = {"sample_weight": weights} if weights.size else {}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **for_splitter, **for_scorer, **params)
            if _states_requests(self.cv):
                for_splitter = dict(routed["splitter"]["split"])
            if _states_requests(self.scoring):
                return for_splitter, dict(routed["scorer"]["score"])
        elif params:
            raise InputError(
                f"fit does not take {', '.join(params)}. To pass metadata to the splitter or the scorer, first call "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        if for_scorer and not takes_weights(scorer):
            warnings.warn("scoring takes no sample_weight, so the held-out rows count equally.", stacklevel=4)
            return for_splitter, {}
        return for_splitter, for_scorer

    def get_metadata_routing(self) -> Any:
        """What `fit` uses itself, and what it passes to the splitter and the scorer. scikit-learn calls this.

        Examples
        --------
        >>> from logitkit import LogisticRegressionCV
        >>> LogisticRegressionCV().get_metadata_routing().consumes("fit", ["groups"])
        {'groups'}
        """
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if _states_requests(self.cv):
            router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        if _states_requests(self.scoring):
            router.add(scorer=self.scoring, method_mapping=MethodMapping().add(caller="fit", callee="score"))
        return router

    def _check_threshold(self, n_classes: int) -> None:
        if not isinstance(self.threshold, str):
            parameters.share("threshold", self.threshold)
            return
        from logitkit.evaluation import check_threshold_metric

        check_threshold_metric(self.threshold)
        if n_classes > 2:
            raise InputError(f"threshold={self.threshold!r} needs two classes, but y has {n_classes}. Leave it out.")

    def _tune_threshold(self, search: Search, alpha: float, l1_ratio: float) -> dict[str, float]:
        if not isinstance(self.threshold, str):
            return {}
        from logitkit.evaluation import best_threshold

        labels, probabilities, weights = search.out_of_fold(alpha, l1_ratio)
        if labels.min() == labels.max():
            raise InputError("A threshold needs held-out rows of both classes, but cv holds out only one. Stratify it.")
        return {self.threshold: best_threshold(labels, probabilities, self.threshold, sample_weight=weights)}

    def _decision_threshold(self) -> float:
        if not isinstance(self.threshold, str):
            return super()._decision_threshold()
        if self.threshold not in self._tuned_thresholds:
            raise InputError(f"This model was not fitted with threshold={self.threshold!r}. Fit it again to tune that.")
        return self._tuned_thresholds[self.threshold]

    @property
    def threshold_(self) -> float:
        """The tuned threshold, or the number given: that can be changed without a refit."""
        check_is_fitted(self, "coef_")
        return self._decision_threshold()


def _states_requests(helper: Any) -> bool:
    return hasattr(helper, "get_metadata_routing")


def _warn_at_edge(search: Search, only_if_gaining: bool) -> None:
    """The data's own range ends where little changes, so a count is questioned only while it gains there."""
    alphas = search.alphas
    if only_if_gaining:
        stronger, weaker = search.gaining()
    else:
        winners = [alphas[best_points(scores).any(axis=0)] for scores in search.scores]
        at_edge = [best for best in winners if np.isin(best, alphas[[0, -1]]).all() and alphas[0] > alphas[-1]]
        stronger, weaker = (any(edge in best for best in at_edge) for edge in alphas[[0, -1]])
    if stronger or (weaker and alphas[-1] > 0):
        alpha, advice = (alphas[-1], "a larger C") if weaker and alphas[-1] > 0 else (alphas[0], "a smaller C")
        warnings.warn(
            f"The best score is at the edge of the grid, at C={1 / alpha:.3g} (alpha={alpha:.3g}), so {advice} may be "
            "better. Widen the grid, or leave out Cs and alphas for one that grows as needed.",
            stacklevel=3,
        )
