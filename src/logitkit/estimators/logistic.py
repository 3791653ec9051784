"""`LogisticRegression`."""

from typing import Any, Self

import numpy as np

from logitkit.arrays import Floats
from logitkit.estimators.exact import ExactClassifier
from logitkit.estimators.tasks import solve_tasks
from logitkit.inputs import parameters
from logitkit.inputs.convergence import print_progress
from logitkit.inputs.options import FitOptions
from logitkit.inputs.training_set import TrainingSet, centred


class LogisticRegression(ExactClassifier):
    """Logistic regression, solved to its optimum on data in any units.

    It minimises scikit-learn's objective, with an intercept that is never penalised::

        sum(weight * log_loss) + sum(factor * (l1_ratio * |w| + (1 - l1_ratio) / 2 * w**2)) / C

    Parameters
    ----------
    penalty : {"auto", "l2", "l1", "elasticnet", "none"} or None, default="auto"
        "auto" follows `l1_ratio`, and so is L2 by default. With "l1" or "l2", `l1_ratio` is not read.
    C : float, optional
        The inverse of the penalty's strength: 1 if neither it nor `alpha` is given, and `inf` for no penalty.
    alpha : float, optional
        `1 / C`. Give one of the two at most.
    l1_ratio : float, default=0
        The L1 share of the penalty, from 0 (ridge) to 1 (lasso).
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows. "balanced" gives every class the same total weight.
    multi_class : {"auto", "multinomial", "ovr"}, default="auto"
        For three or more classes: a softmax, or with "ovr" each class against the rest, normalised.
    threshold : float, default=0.5
        With two classes, `predict` gives `classes_[1]` where its probability is at least this.
        With more, it must be left as it is.
    standardize : bool, default=False
        Penalise as if every column had unit variance. `coef_` stays in the data's units.
    penalty_factor : array, optional
        A multiple of the penalty for each column of X, or for each coefficient. Zero leaves a column unpenalised.
        A pandas Series indexed by X's column names is matched by name.
    bounds : (lower, upper) or dict, optional
        Limits on the coefficients, in the data's units. Each side is a number, or one for each column of X or for each
        coefficient. A dict gives such a pair for the columns that it names. None or infinity is no limit.
    penalty_groups : array or "columns", optional
        A group's label for each column of X, or for each coefficient. The L1 part becomes the group lasso,
        ``sum(sqrt(size) * norm(w of the group))``, which keeps or drops a group whole. "columns" groups the levels of
        each categorical column. In a softmax a group spans the classes, and its size counts columns.
    penalty_matrix : array or sparse matrix of shape (n_coefficients, n_coefficients), optional
        A symmetric, positive semi-definite P. The L2 part becomes ``w @ P @ w / 2``, for each class's `w`.
    soft_labels : bool, default=False
        `y` is each row's probability of class 1, or a matrix with a column of probabilities for each class. The classes
        are then 0, 1 and so on, or a DataFrame's column names. With `sample_weight`, these are grouped counts.
    solver, dual, intercept_scaling : optional
        scikit-learn's values are accepted and change nothing: there is one optimum, and the method follows the data.
    tol : float, default=1e-8
        How far the objective may be from its minimum, as a share of it. At 1e-8 or less, a problem of up to
        120,000 cells and not very many coefficients is then polished to rounding. Values under 1e-15 count as 1e-15.
    max_iter : int, default=1000
        A safety limit on the number of steps.
    warm_start : bool, default=False
        Start from the last fit's coefficients. This changes the time taken, and not the optimum.
    n_jobs : int, optional
        Threads. None is every core, within `OMP_NUM_THREADS` and joblib's limit inside a parallel search.
    random_state : optional
        Accepted for scikit-learn's sake. The same input and thread count always give the same bits.
    verbose : int, default=0
        If not zero, each step is printed to standard error.

    Attributes
    ----------
    coef_ : array of shape (1, n_coefficients), or (n_classes, n_coefficients) for three classes or more
        A categorical column has one coefficient for each level, in column and category order.
    intercept_ : array of shape (1,) or (n_classes,)
    classes_ : array
        The sorted labels. A class whose rows all have weight zero takes no part in the fit, and has probability zero.
    converged_ : bool
        Whether the objective is within `tol` of its minimum. If not, a warning has said why.
    gap_ : float
        An upper bound on the objective's relative distance from its minimum.
    n_iter_ : array of shape (1,), or (n_classes,) with "ovr"
    solver_ : str
        The steps that ran.
    separation_ : object or None
        If unpenalised columns separate the classes, their `columns` and `classes`, by index.
    n_features_in_ : int
    feature_names_in_ : array of str
        Only if X had column names.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitkit import LogisticRegression
    >>> X = pd.DataFrame({"age": [23, 35, 47, 52, 61, 30], "plan": pd.Categorical(list("aabbab"))})
    >>> model = LogisticRegression().fit(X, ["stay", "stay", "leave", "leave", "stay", "stay"])
    >>> model.converged_, list(model.coef_table().sort_index().index)
    (True, ['age', 'plan=a', 'plan=b'])
    >>> model.predict(X.head(1)).tolist()
    ['stay']
    """

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float | None = None,
        alpha: float | None = None,
        l1_ratio: float | None = parameters.NO_L1_RATIO,
        fit_intercept: bool = True,
        class_weight: Any = None,
        multi_class: str = "auto",
        threshold: float = 0.5,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        penalty_groups: Any = None,
        penalty_matrix: Any = None,
        soft_labels: bool = False,
        solver: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1.0,
        tol: float = 1e-8,
        max_iter: int = 1000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.threshold = threshold
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.penalty_groups = penalty_groups
        self.penalty_matrix = penalty_matrix
        self.soft_labels = soft_labels
        self.solver = solver
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Find the optimum. X is never changed, and after an error an earlier fit is still whole.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            Categorical and text columns of a DataFrame get one coefficient for each level.
        y : array of shape (n_rows,)
            Class labels of any one type, or with `soft_labels`, probabilities.
        sample_weight : array of shape (n_rows,), optional
            A weight of 2 equals a repeated row, and a weight of 0 a dropped one.
        offset : array of shape (n_rows,), or (n_rows, n_classes) for three classes or more, optional
            A known part of each row's score.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> X, y = [[0], [0], [1], [1]], [0, 1, 0, 1]
        >>> LogisticRegression(penalty=None).fit(X, y, sample_weight=[30, 10, 5, 20]).coef_.round(4)  # log(12)
        array([[2.4849]])
        """
        alpha, l1_ratio = self._strength()
        options = FitOptions.read(vars(self))
        progress = print_progress if parameters.whole_number("verbose", self.verbose, least=0) else None
        parameters.solver_hints(self.solver, self.dual, self.intercept_scaling)
        self._decision_threshold()
        data = options.prepare(X, y, sample_weight, offset)
        parameters.threshold(self.threshold, len(data.source.classes))
        terms = options.penalty_terms(data.layout, [l1_ratio] if alpha else [])
        if len(data.rows.class_weights) == 1:
            self._store_only_class(data)
            return self
        settings = options.settings(data.rows, progress)
        with data.naming_bad_cells():
            penalty = terms.scaled_for(data.rows).penalty(l1_ratio, alpha)
            solutions = solve_tasks(data, [penalty], options.fit_intercept, settings, self._warm_theta(data))
        self._store_solutions(data, solutions)
        return self

    def _warm_theta(self, data: TrainingSet) -> Floats | None:
        shape = (data.n_outputs, data.rows.shape.columns)
        if not parameters.flag("warm_start", self.warm_start) or np.shape(getattr(self, "coef_", ())) != shape:
            return None
        return centred(self.coef_, self.intercept_, data.rows.centre)
