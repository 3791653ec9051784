"""`LogisticRegressionCV`."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted

from logitkit.data.threads import serial_blas
from logitkit.errors import InputError
from logitkit.estimators.cv_plan import plan_folds, states_requests
from logitkit.estimators.exact import ExactClassifier
from logitkit.estimators.tasks import solve_tasks
from logitkit.evaluation import check_threshold_metric
from logitkit.inputs import parameters
from logitkit.inputs.options import FitOptions
from logitkit.tuning.cross_validation import CrossValidation, Tuning
from logitkit.tuning.grid import read_grid, read_l1_ratios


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
    fit_intercept, class_weight, standardize, penalty_factor, tol, max_iter, n_jobs
        As in `LogisticRegression`.
    bounds, penalty_groups, penalty_matrix, soft_labels
        As in `LogisticRegression`.
    solver, dual, intercept_scaling, random_state, refit, use_legacy_attributes
        Accepted for scikit-learn's sake. `refit` must be True, and `use_legacy_attributes` False.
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
        bounds: Any = None,
        penalty_groups: Any = None,
        penalty_matrix: Any = None,
        soft_labels: bool = False,
        solver: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1.0,
        refit: bool = True,
        use_legacy_attributes: bool = False,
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
        self.bounds = bounds
        self.penalty_groups = penalty_groups
        self.penalty_matrix = penalty_matrix
        self.soft_labels = soft_labels
        self.solver = solver
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.refit = refit
        self.use_legacy_attributes = use_legacy_attributes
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
        asked = read_grid(self.Cs, self.alphas)
        l1_ratios = read_l1_ratios(self.penalty, self.l1_ratios)
        options = FitOptions.read(vars(self))
        verbose = parameters.whole_number("verbose", self.verbose, least=0) > 0
        self._check_choices()
        data = options.prepare(X, y, sample_weight, offset)
        parameters.threshold(self.threshold, len(data.source.classes))
        terms = options.penalty_terms(data.layout, l1_ratios)
        if len(data.classes) == 1:  # every strength gives the same model
            self._store_only_class(data)
            self._store_tuning(Tuning.of_nothing(l1_ratios), l1_ratios, by_class=False)
            self._tuned_thresholds = {self.threshold: 0.5}
            return self
        folds, scoring = plan_folds(self, options, data, X, y, groups, params)
        with data.naming_bad_cells(), serial_blas:
            terms = terms.scaled_for(data.rows)
            validation = CrossValidation(folds, scoring, l1_ratios, options, terms, verbose)
            tuning = validation.tune(asked, self.rule)
            chosen = list(zip(tuning.l1_ratios.tolist(), tuning.grid.alphas[tuning.strengths].tolist(), strict=True))
            penalties = [terms.penalty(l1_ratio, alpha) for l1_ratio, alpha in chosen]
            solutions = solve_tasks(data, penalties, options.fit_intercept, options.settings(data.rows))
            thresholds = {}
            if isinstance(self.threshold, str):
                thresholds[self.threshold] = validation.best_threshold(self.threshold, *chosen[0])
        self._store_solutions(data, solutions)
        self._store_tuning(tuning, l1_ratios, by_class=data.one_vs_rest)
        self._tuned_thresholds = thresholds
        return self

    def _store_tuning(self, tuning: Tuning, l1_ratios: list[float], by_class: bool) -> None:
        def of_choice(by_task: Any) -> Any:
            return by_task if by_class else by_task.item()

        self.alphas_ = tuning.grid.alphas
        self.Cs_ = tuning.grid.Cs
        self.l1_ratios_ = np.array(l1_ratios)
        self.scores_ = tuning.scores if by_class else tuning.scores[0]
        self.n_iter_ = tuning.iterations if by_class else tuning.iterations[0]
        self.alpha_ = of_choice(self.alphas_[tuning.strengths])
        self.C_ = of_choice(self.Cs_[tuning.strengths])
        self.l1_ratio_ = of_choice(tuning.l1_ratios)

    def get_metadata_routing(self) -> Any:
        """What `fit` uses itself, and what it passes to the splitter and the scorer. scikit-learn calls this.

        Examples
        --------
        >>> from logitkit import LogisticRegressionCV
        >>> LogisticRegressionCV().get_metadata_routing().consumes("fit", ["groups"])
        {'groups'}
        """
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if states_requests(self.cv):
            router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        if states_requests(self.scoring):
            router.add(scorer=self.scoring, method_mapping=MethodMapping().add(caller="fit", callee="score"))
        return router

    def _check_choices(self) -> None:
        parameters.solver_hints(self.solver, self.dual, self.intercept_scaling)
        parameters.choice("rule", self.rule, ("best", "1se"))
        if isinstance(self.threshold, str):
            check_threshold_metric(self.threshold)
        else:
            parameters.share("threshold", self.threshold)
        if not parameters.flag("refit", self.refit):
            raise InputError(
                "refit=False would average the folds' coefficients, which is the optimum of nothing. Leave it out: "
                "the fit on all the rows adds little to the time."
            )
        if parameters.flag("use_legacy_attributes", self.use_legacy_attributes):
            raise InputError("Leave out use_legacy_attributes: C_ is a number here, and scores_ is one array.")

    def _strength(self) -> tuple[float, float]:
        """The first class's, where each was tuned on its own."""
        return float(np.ravel(self.alpha_)[0]), float(np.ravel(self.l1_ratio_)[0])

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
