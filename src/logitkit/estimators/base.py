"""What every fitted estimator does: predict, score, and show its coefficients."""

import inspect
from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from logitkit.arrays import Array, Floats
from logitkit.data.threads import thread_count
from logitkit.errors import InputError
from logitkit.estimators.pickles import Records, plain_state, restored_state
from logitkit.estimators.prediction import Finish, finished_scores
from logitkit.estimators.probabilities import log_probabilities, probabilities
from logitkit.inputs import parameters
from logitkit.inputs.features import read_features
from logitkit.inputs.layout import Layout
from logitkit.inputs.location import is_dask
from logitkit.inputs.targets import encode_labels, label_array, row_offsets, row_weights
from logitkit.inputs.training_set import TrainingSet

if TYPE_CHECKING:
    from logitkit.estimators.coefficients import CoefficientTable


class LinearClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass's `fit` calls `_store` once nothing more can fail, so that an error leaves an earlier fit intact."""

    threshold: Any
    coef_: Floats
    intercept_: Floats
    classes_: Array
    _layout: Layout | None = None
    _one_vs_rest = False
    _needs_offset = False
    _records: ClassVar[Records] = {"_layout": Layout}

    def __getstate__(self) -> dict[str, Any]:
        return plain_state(vars(self), self._records)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the pickle gets its default."""
        arguments = inspect.signature(type(self)).parameters
        defaults = {name: each.default for name, each in arguments.items() if each.default is not each.empty}
        vars(self).update(defaults | restored_state(state, self._records))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _store(self, data: TrainingSet, coef: Floats, intercept: Floats) -> None:
        self.coef_ = coef
        self.intercept_ = intercept
        self.classes_ = data.classes
        self._layout = data.layout
        self._one_vs_rest = data.one_vs_rest
        self._needs_offset = data.rows.has_offset
        self.n_features_in_ = data.layout.n_features
        if data.layout.names is not None and all(isinstance(name, str) for name in data.layout.names):
            self.feature_names_in_ = np.array(data.layout.names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _decision_threshold(self) -> float:
        return parameters.share("threshold", self.threshold)

    def _check_columns(self, X: Any, layout: Layout) -> None:
        """scikit-learn compares names only if all are text, so it would let numbered columns be reordered."""
        if layout.names is not None and hasattr(X, "columns"):
            names = list(X.columns)
            if names == layout.names:
                return
            if not hasattr(self, "feature_names_in_") and sorted(map(str, names)) == sorted(map(str, layout.names)):
                if list(map(str, names)) != list(map(str, layout.names)):
                    raise InputError(f"X's columns must be in the same order as in fit: {layout.names}.")
                return
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from None

    def _fitted_layout(self) -> Layout:
        """A model may have been given its `coef_` by hand, and then has no layout of its own."""
        if "coef_" not in self.__dict__:  # scikit-learn's check alone would take longer than predicting a row
            check_is_fitted(self, "coef_")
        return self._layout or Layout(self.coef_.shape[1])

    def _threads(self) -> int:
        return thread_count(parameters.job_count(getattr(self, "n_jobs", None)))

    def _from_scores(self, X: Any, offset: Any, finish: Finish) -> Any:
        layout = self._fitted_layout()
        if self._needs_offset and offset is None:
            raise InputError("This model was fitted with an offset, so it needs offset= to predict (zeros for none).")
        if is_dask(X):
            return self._from_lazy_scores(X, offset, finish)
        if is_frame := hasattr(X, "columns"):
            self._check_columns(X, layout)
        elif layout.levels:
            raise InputError(
                "This model has categorical columns, so X must be a DataFrame like the one it learned from."
            )
        features = read_features(X, layout)
        if not is_frame and (features.layout.n_features != layout.n_features or layout.names is not None):
            self._check_columns(features.numbers, layout)
        coef = features.translate(self.coef_, layout) if layout.levels else self.coef_
        offsets = row_offsets(offset, features.n_rows, len(self.classes_), not self._one_vs_rest)
        return finished_scores(features, coef, self.intercept_, offsets, finish, self._threads)

    def _from_lazy_scores(self, X: Any, offset: Any, finish: Finish) -> Any:
        from logitkit.estimators.dask_scores import lazy_predictions

        empty = finish(np.zeros((1, len(self.coef_))))[:0]
        predictions = lazy_predictions(partial(self._snapshot()._from_scores, finish=finish), X, offset, empty)
        layout = self._fitted_layout()
        if hasattr(X, "columns"):
            self._check_columns(X._meta, layout)
        elif not np.isnan(X.shape[1]) and X.shape[1] != layout.n_features:
            name = type(self).__name__
            raise InputError(f"X has {X.shape[1]} features, but {name} is expecting {layout.n_features} as input.")
        return predictions

    def _snapshot(self) -> Self:
        """For Dask's tasks: a later fit must not change what was asked of this one, and every core is busy already."""
        snapshot = copy(self)
        snapshot.n_jobs = 1
        return snapshot

    def decision_function(self, X: Any, offset: Any = None) -> Any:
        """The linear scores: the log-odds of `classes_[1]`, or one column for each of three or more classes.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            For a Dask array or DataFrame, the result is a Dask array that has not been computed yet.
        offset : array, optional
            Added to the scores. Required if the model was fitted with one.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
        >>> model.decision_function([[0], [3]]).round(2)
        array([-1.44,  1.44])
        """
        return self._from_scores(X, offset, lambda scores: scores[:, 0] if scores.shape[1] == 1 else scores)

    def predict_proba(self, X: Any, offset: Any = None) -> Any:
        """The probability of each class, in the order of `classes_`. The parameters are `decision_function`'s.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
        >>> model.predict_proba([[3]]).round(2)
        array([[0.19, 0.81]])
        """
        one_vs_rest = self._one_vs_rest
        return self._from_scores(X, offset, lambda scores: probabilities(scores, one_vs_rest))

    def predict_log_proba(self, X: Any, offset: Any = None) -> Any:
        """The logarithms of `predict_proba`, finite at any score. The parameters are `decision_function`'s.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
        >>> model.predict_log_proba([[1000]]).round()
        array([[-957.,   -0.]])
        """
        one_vs_rest = self._one_vs_rest
        return self._from_scores(X, offset, lambda scores: log_probabilities(scores, one_vs_rest))

    def predict(self, X: Any, offset: Any = None) -> Any:
        """The class of each row. The parameters are `decision_function`'s.

        With two classes it is `classes_[1]` where that probability is at least `threshold`, which can be changed
        without a refit. With more, it is the class with the largest score.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
        >>> model.predict([[2]]).tolist(), model.set_params(threshold=0.9).predict([[2]]).tolist()
        (['yes'], ['no'])
        """
        self._fitted_layout()
        classes = self.classes_
        if len(classes) > 2:
            return self._from_scores(X, offset, lambda scores: classes[scores.argmax(axis=1)])
        threshold = self._decision_threshold()
        return self._from_scores(X, offset, lambda scores: classes.take(expit(scores[:, 0]) >= threshold))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of rows, by weight, that `predict` gets right.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> X, y = [[0], [1], [2], [3]], ["no", "no", "yes", "yes"]
        >>> LogisticRegression().fit(X, y).score(X, y)
        1.0
        """
        if is_dask(X):
            from logitkit.estimators.dask_scores import mean_score

            return mean_score(self._snapshot().score, X, {"y": y, "sample_weight": sample_weight, "offset": offset})
        predicted = np.asarray(self.predict(X, offset))
        labels = label_array(y, len(predicted))
        weights = row_weights(sample_weight, len(predicted))
        encode_labels(labels)  # a missing or fractional label is an error, and not a wrong prediction
        if isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise InputError(
                f"y holds {labels[:1].tolist()[0]!r}, but the model's classes are {self.classes_.tolist()}."
            )
        return float(np.average(predicted == labels, weights=weights if weights.size else None))

    def coef_table(self, feature_names: Sequence[str] | None = None) -> "CoefficientTable":
        """The coefficients by name, largest first. They are in the data's units: compare sizes only on equal scales.

        Parameters
        ----------
        feature_names : list of str, optional
            One name for each coefficient, for a model fitted on an array or inside a pipeline.

        Returns
        -------
        DataFrame
            With a column `coef`, or a column for each of three or more classes. Its `zero_share` is the share of
            coefficients that are exactly zero.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> X, y = [[0, 1], [2, 0], [4, 0], [6, 1]], [0, 0, 1, 1]
        >>> table = LogisticRegression(penalty="l1").fit(X, y).coef_table(["dose", "smoker"])
        >>> list(table.index), table.zero_share
        (['dose', 'smoker'], 0.5)
        """
        from logitkit.estimators.coefficients import coefficient_table

        layout = self._fitted_layout()
        names = layout.coefficient_names() if feature_names is None else list(feature_names)
        if len(names) != self.coef_.shape[1]:
            raise InputError(f"feature_names has {len(names)} names for {self.coef_.shape[1]} coefficients.")
        return coefficient_table(self.coef_, names, self.classes_.tolist())
