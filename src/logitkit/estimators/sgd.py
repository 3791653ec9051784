"""`SGDLogisticRegression`."""

import math
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from logitkit.arrays import Floats
from logitkit.data.threads import serial_blas
from logitkit.errors import InputError
from logitkit.estimators.base import LinearClassifier
from logitkit.estimators.chunks import prepare_chunk
from logitkit.estimators.pickles import Records
from logitkit.inputs import parameters
from logitkit.inputs.location import require_in_memory
from logitkit.inputs.training_set import TrainingSet, prepare
from logitkit.inputs.warning import warn_caller
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers.sgd.descent import FAR, DescentHistory, DescentOutcome, GradientDescent
from logitkit.solvers.sgd.epochs import EpochRunner, SGDSettings, SGDState


class SGDLogisticRegression(LinearClassifier):
    """Logistic regression by stochastic, mini-batch or batch gradient descent, with a record of how it went.

    The objective is `LogisticRegression`'s, which finds its optimum faster and in any units. Use this one to watch a
    descent, or to learn from a stream. Standardise the columns first.

    Parameters
    ----------
    penalty, C, alpha, l1_ratio, fit_intercept, class_weight, threshold
        As in `LogisticRegression`. So `alpha` is `1 / C`, and not `SGDClassifier`'s strength for each row.
    learning_rate : float or "auto", default="auto"
        The length of the first step, as a multiple of the batch's mean gradient. "auto" takes it from the rows' sizes.
    schedule : {"auto", "constant", "decaying"}, default="auto"
        "constant" is the textbook's descent. "decaying" divides the step by about `sqrt(1 + steps / 100)`. "auto"
        cancels the noise of small batches with one exact gradient an epoch (SVRG) and, unless `learning_rate` is
        given, tunes the step as it goes. In `partial_fit` it means "decaying".
    n_epochs : int, default=1000
        The most passes over the rows.
    batch_size : int or None, default=1
        Rows in a step. None is all of them.
    shuffle : bool, default=True
        Visit the rows in a new order in each epoch.
    tol : float, default=1e-4
        Stop once the objective is within this share of its minimum. 0 runs every epoch.
    record_coefs : bool, default=False
        Keep the coefficients after each epoch.
    record_losses : list of int, optional
        The epochs, counted from 1, at which to keep each row's loss.
    random_state : int, RandomState or None, default=0
        Seeds the shuffling.

    Attributes
    ----------
    coef_, intercept_, classes_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.
    cost_history_ : array of shape (n_iter_,)
        For each epoch, the mean of each row's loss just before its step, plus the penalty at the epoch's start over the
        number of rows (with weights, over their total).
    coef_history_, intercept_history_ : arrays of length n_iter_ + 1
        With `record_coefs`: the start, then `coef_` and `intercept_` after each epoch.
    row_losses_ : dict
        From each epoch of `record_losses` that was reached to each row's loss just before its step.
    n_iter_ : int
        The epochs that ran.
    learning_rate_ : float
        The first step's length.
    gap_ : float
        The objective's relative distance from its minimum. Above 0.01, a warning has said so. NaN after `partial_fit`.
    converged_, diverged_ : bool
        Whether `gap_` is within `tol`, and whether the step was so long that the cost rose.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.preprocessing import scale
    >>> from logitkit import SGDLogisticRegression
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = SGDLogisticRegression().fit(scale(X), y)
    >>> model.converged_, model.cost_history_[-1].round(3).item()
    (True, 0.066)
    """

    _progress: SGDState | None  # None where some class had no weight, and so has no coefficients in the descent
    _records: ClassVar[Records] = {**LinearClassifier._records, "_history": DescentHistory, "_progress": SGDState}

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float | None = None,
        alpha: float | None = None,
        l1_ratio: float | None = parameters.NO_L1_RATIO,
        learning_rate: float | str = "auto",
        schedule: str = "auto",
        n_epochs: int = 1000,
        batch_size: int | None = 1,
        shuffle: bool = True,
        threshold: float = 0.5,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        class_weight: Any = None,
        record_coefs: bool = False,
        record_losses: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.n_epochs = n_epochs
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.threshold = threshold
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.record_coefs = record_coefs
        self.record_losses = record_losses
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Descend from zero, whatever was fitted before. The parameters are those of `LogisticRegression.fit`.

        Examples
        --------
        >>> from logitkit import SGDLogisticRegression
        >>> model = SGDLogisticRegression(None, learning_rate=1.0, schedule="constant", batch_size=None, tol=0)
        >>> model.fit([[-2], [-1], [1], [2]], [0, 1, 0, 1]).cost_history_[:3].round(3)
        array([0.693, 0.65 , 0.643])
        """
        require_in_memory(X, "SGDLogisticRegression")
        n_epochs = parameters.whole_number("n_epochs", self.n_epochs, least=1)
        tol = parameters.tolerance(self.tol)
        method = self._method()
        data = prepare(
            X, y, sample_weight, fit_intercept=self.fit_intercept, class_weight=self.class_weight, keeps_storage=True
        )
        parameters.threshold(self.threshold, len(data.source.classes))
        if len(data.classes) == 1:
            self._store_only_class(data)
            return self
        with data.naming_bad_cells(), serial_blas:
            runner = self._runner(data, method, self._fresh_start(data), share=1.0)
            first_rate = runner.rate
            descent = self._descent(runner, epochs_done=0)
            outcome = descent.fit(n_epochs, tol)
        self._warn(runner, outcome, len(descent.history.costs), tol)
        self._history = descent.history
        self.learning_rate_ = first_rate
        return self._store_descent(data, runner, outcome, tol)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, total_rows: float | None = None
    ) -> Self:
        """Take one epoch over these rows, from where the last call or `fit` stopped.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`. A categorical column's first chunk must declare all of its categories.
        classes : array, optional
            Every label that `y` will ever hold. Required in the first call.
        total_rows : float, optional
            The size (or total weight) of the whole set, against which the penalty is weighed. The default, every row
            seen so far, suits a stream. Give it when the same rows come round again.

        Examples
        --------
        >>> from logitkit import SGDLogisticRegression
        >>> model = SGDLogisticRegression().partial_fit([[-1]], ["no"], classes=["no", "yes"])
        >>> model.partial_fit([[1]], ["yes"]).predict([[-3], [3]]).tolist()
        ['no', 'yes']
        """
        require_in_memory(X, "SGDLogisticRegression")
        is_first = not hasattr(self, "_progress")
        method = self._method()
        method = replace(method, schedule="decaying") if method.schedule == "auto" else method
        if total_rows is not None:
            parameters.number("total_rows", total_rows, lambda x: 0 < x < math.inf, "a number above zero")
        if not is_first:
            validate_data(self, X, reset=False, skip_check_array=True)
        known = None if is_first else self.classes_
        data = prepare_chunk(X, y, sample_weight, self.class_weight, classes, known, self._layout)
        parameters.threshold(self.threshold, len(data.classes))
        before = self._fresh_start(data) if is_first else self._progress
        if before is None:
            raise InputError("A class had no weight in fit, so the descent cannot go on from there. Start a new model.")
        weight = float(data.rows.class_weights.sum())
        with data.naming_bad_cells(), serial_blas:
            runner = self._runner(data, method, before, weight / (total_rows or before.weight + weight))
            descent = self._descent(runner, 0 if is_first else self.n_iter_)
            outcome = descent.one_epoch()
        self._warn(runner, outcome, 1, 0.0)
        if is_first:
            self._history = DescentHistory()
            self.learning_rate_ = runner.rate
        self._history.extend(descent.history)
        return self._store_descent(data, runner, outcome, 0.0)

    @property
    def cost_history_(self) -> Floats:
        check_is_fitted(self)
        return np.array(self._history.costs)

    @property
    def coef_history_(self) -> Floats:
        return self._thetas()[:, :, :-1]

    @property
    def intercept_history_(self) -> Floats:
        return self._thetas()[:, :, -1]

    def _thetas(self) -> Floats:
        check_is_fitted(self)
        if not self._history.thetas:
            raise AttributeError("The coefficients of each epoch are kept only with record_coefs=True.")
        return np.array(self._history.thetas)

    def _method(self) -> SGDSettings:
        self._decision_threshold()
        parameters.choice("schedule", self.schedule, ("auto", "constant", "decaying"))
        rate = None
        if not (isinstance(self.learning_rate, str) and self.learning_rate == "auto"):
            expected = "'auto' or a number above zero"
            rate = parameters.number("learning_rate", self.learning_rate, lambda x: 0 < x < math.inf, expected)
        batch_size = None if self.batch_size is None else parameters.whole_number("batch_size", self.batch_size, 1)
        return SGDSettings(self.schedule, rate, batch_size, parameters.flag("shuffle", self.shuffle))

    def _fresh_start(self, data: TrainingSet) -> SGDState:
        try:
            seed = int(check_random_state(self.random_state).randint(2**63, dtype=np.int64))
        except ValueError as error:
            raise InputError(f"random_state must be a whole number, a RandomState or None: {error}") from None
        return SGDState(np.zeros((data.n_outputs, data.rows.shape.columns + 1)), seed)

    def _runner(self, data: TrainingSet, method: SGDSettings, before: SGDState, share: float) -> EpochRunner:
        """These rows bear `share` of the penalty."""
        alpha, l1_ratio = self._strength()
        penalty = elastic_net(alpha * share, l1_ratio, np.ones(data.rows.shape.columns))
        problem = Problem(data.rows, loss_for(data.rows), penalty, parameters.flag("fit_intercept", self.fit_intercept))
        features, rows = data.in_memory()
        X = features.matrix().to_host() if features.codes else features.numbers
        return EpochRunner(problem, rows, X, method, before)

    def _descent(self, runner: EpochRunner, epochs_done: int) -> GradientDescent:
        wanted = [] if self.record_losses is None else np.ravel(self.record_losses).tolist()
        epochs = {parameters.whole_number("Each epoch in record_losses", epoch, 1) - epochs_done for epoch in wanted}
        return GradientDescent(runner, parameters.flag("record_coefs", self.record_coefs), epochs)

    def _store_descent(self, data: TrainingSet, runner: EpochRunner, outcome: DescentOutcome, tol: float) -> Self:
        state = runner.state
        self._store(data, state.theta[:, :-1].copy(), state.theta[:, -1].copy())
        self._progress = state if data.has_weight.all() else None
        self.n_iter_ = len(self._history.costs)
        self.row_losses_ = self._history.row_losses
        self.gap_ = float(outcome.gap)
        self.converged_ = bool(outcome.gap <= tol)
        self.diverged_ = bool(outcome.diverged)
        return self

    def _store_only_class(self, data: TrainingSet) -> None:
        super()._store_only_class(data)
        self._progress = None
        self._history = DescentHistory()
        self.n_iter_ = 0
        self.row_losses_ = {}
        self.learning_rate_ = math.nan
        self.diverged_ = False

    @staticmethod
    def _warn(runner: EpochRunner, outcome: DescentOutcome, epochs: int, tol: float) -> None:
        if outcome.diverged:
            message = (
                f"The descent diverged: with a step of {runner.rate:.3g} the cost rose. Try "
                f"learning_rate={min(runner.safe_rate, runner.rate / 4):.2g}, or 'auto', and standardise the columns."
            )
        elif outcome.gap == math.inf:
            message = (
                "The descent ended far from any optimum: the classes appear to be separated, so the coefficients "
                "would grow for ever. The model still classifies. Use a penalty (the default)."
            )
        elif outcome.gap > max(FAR, tol):
            message = (
                f"The descent ended far from the optimum: after epoch {epochs:,} its cost is {outcome.gap:,.1%} above "
                "the lowest found. Standardise the columns, raise n_epochs, or leave learning_rate and schedule at "
                "'auto'. LogisticRegression needs none of these."
            )
        else:
            return
        warn_caller(message, ConvergenceWarning)
