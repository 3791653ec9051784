"""What every fitted estimator does: predict, score, and show its coefficients."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from logitkit.arrays import Array, Floats
from logitkit.data import costs
from logitkit.data.rows import Block, over_windows
from logitkit.data.targets import Targets
from logitkit.data.threads import thread_count
from logitkit.errors import InputError
from logitkit.estimators.probabilities import log_probabilities, probabilities
from logitkit.inputs import parameters
from logitkit.inputs.features import Layout, read_features
from logitkit.inputs.location import is_dask
from logitkit.inputs.targets import encode_labels, label_array, row_offsets, row_weights
from logitkit.inputs.training_set import TrainingSet
from logitkit.objective.problem import NonFiniteError, finite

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _store(self, data: TrainingSet, coef: Floats, intercept: Floats) -> None:
        self.coef_, self.intercept_, self.classes_ = coef, intercept, data.classes
        self._layout, self._one_vs_rest, self._needs_offset = data.layout, data.one_vs_rest, data.rows.has_offset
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

    def _from_scores(self, X: Any, offset: Any, finish: Callable[[Floats], Array]) -> Array:
        """`finish` of the scores, (rows, outputs), which it gets a block of rows at a time."""
        if "coef_" not in self.__dict__:
            check_is_fitted(self, "coef_")
        if self._needs_offset and offset is None:
            raise InputError("This model was fitted with an offset, so it needs offset= to predict (zeros for none).")
        if type(X) is not np.ndarray and is_dask(X):
            from logitkit.estimators.dask_scores import lazy_scores

            return lazy_scores(self, X, offset, finish)
        coef, layout = self.coef_, self._layout or Layout(self.coef_.shape[1])
        if is_frame := hasattr(X, "columns"):
            self._check_columns(X, layout)
        elif layout.levels:
            raise InputError(
                "This model has categorical columns, so X must be a DataFrame like the one it learned from."
            )
        features = read_features(X, layout)
        if not is_frame and (features.layout.n_features != layout.n_features or layout.names is not None):
            self._check_columns(features.numbers, layout)
        if layout.levels:
            coef = features.translate(coef, layout)
        matrix = features.matrix()
        if coef.shape[1] != matrix.shape.columns:
            raise InputError(f"X has {matrix.shape.columns} features, but coef_ has {coef.shape[1]}.")
        theta = np.empty((len(coef), coef.shape[1] + 1))
        theta[:, :-1], theta[:, -1] = coef, self.intercept_
        offsets = row_offsets(offset, features.n_rows, len(self.classes_), not self._one_vs_rest)
        try:
            return over_windows(
                Block(matrix, Targets(np.empty(0, np.int32), offset=offsets)),
                lambda block: finish(finite(block.matrix.scores(theta, block.targets.offset)).T),
                costs.pass_seconds(matrix.shape, len(theta)),
                lambda: thread_count(parameters.job_count(getattr(self, "n_jobs", None))),
            )
        except NonFiniteError:
            features.refuse_bad_cell()

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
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

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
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

    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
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

    def predict(self, X: Any, offset: Any = None) -> Array:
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
        if "coef_" not in self.__dict__:
            check_is_fitted(self, "coef_")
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
            from logitkit.estimators.dask_scores import accuracy

            return accuracy(self, X, {"y": y, "sample_weight": sample_weight, "offset": offset})
        predicted = np.asarray(self.predict(X, offset))
        labels, weights = label_array(y, len(predicted)), row_weights(sample_weight, len(predicted))
        encode_labels(labels)  # a missing or fractional label is an error, and not a wrong prediction
        is_text = [isinstance(values[0], str) for values in (labels, self.classes_)]
        if is_text[0] != is_text[1]:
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

        check_is_fitted(self, "coef_")
        layout = self._layout or Layout(self.coef_.shape[1])
        names = layout.coefficient_names() if feature_names is None else list(feature_names)
        if len(names) != self.coef_.shape[1]:
            raise InputError(f"feature_names has {len(names)} names for {self.coef_.shape[1]} coefficients.")
        return coefficient_table(self.coef_, names, self.classes_.tolist())
