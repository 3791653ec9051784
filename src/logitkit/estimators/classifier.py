"""What every fitted classifier does, whatever makes its scores: predict, score, and be pickled."""

import inspect
from abc import ABCMeta, abstractmethod
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from array_api_compat import array_namespace
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from logitkit.arrays import Array
from logitkit.data.threads import thread_count
from logitkit.data.tiled import on_host
from logitkit.errors import InputError
from logitkit.estimators.pickles import Records, plain_state, restored_state
from logitkit.estimators.prediction import Finish
from logitkit.estimators.probabilities import log_probabilities, probabilities, second_class_probability
from logitkit.inputs import parameters
from logitkit.inputs.indices import check_row_order
from logitkit.inputs.layout import Layout
from logitkit.inputs.location import in_type_of, is_dask
from logitkit.inputs.soft_labels import looks_soft, named_classes
from logitkit.inputs.targets import encode_labels, label_array, read_targets, row_weights


class Classifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):  # type: ignore[misc]
    """A subclass's `fit` stores its results once nothing more can fail, so an error leaves an earlier fit whole."""

    threshold: Any
    classes_: Array
    _layout: Layout | None = None
    _one_vs_rest = False
    _records: ClassVar[Records] = {"_layout": Layout}

    @abstractmethod
    def _from_scores(self, X: Any, offset: Any, finish: Finish) -> Any:
        """`finish` of the scores, (rows, outputs), which it may be given a run of rows at a time."""

    def _store_inputs(self, classes: Array, layout: Layout) -> None:
        self.classes_ = classes
        self._layout = layout
        self.n_features_in_ = layout.n_features
        if layout.names is not None and all(isinstance(name, str) for name in layout.names):
            self.feature_names_in_ = np.array(layout.names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _fitted_layout(self) -> Layout:
        if self._layout is None:  # scikit-learn's check alone would take longer than predicting a row
            check_is_fitted(self, "classes_")
        return self._layout or Layout(self.n_features_in_)

    def __getstate__(self) -> dict[str, Any]:
        return plain_state(vars(self), self._records)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the pickle gets its default."""
        arguments = inspect.signature(type(self)).parameters
        defaults = {name: each.default for name, each in arguments.items() if each.default is not each.empty}
        self.__dict__.update(defaults | restored_state(state, self._records))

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

    def _threads(self) -> int:
        return thread_count(parameters.job_count(getattr(self, "n_jobs", None)))

    def _predicted(self, X: Any, offset: Any, finish: Finish) -> Any:
        return in_type_of(X, self._from_scores(X, offset, finish))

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
            For a PyTorch, CuPy or JAX array, it is one of those, on the same device.
        offset : array, optional
            Added to the scores. Required if the model was fitted with one.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
        >>> model.decision_function([[0], [3]]).round(2)
        array([-1.44,  1.44])
        """
        return self._predicted(X, offset, lambda scores: scores[:, 0] if scores.shape[1] == 1 else scores)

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
        return self._predicted(X, offset, lambda scores: probabilities(scores, one_vs_rest))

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
        return self._predicted(X, offset, lambda scores: log_probabilities(scores, one_vs_rest))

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
        return self._predicted(X, offset, self._classifier())

    def _classifier(self) -> Finish:
        self._fitted_layout()
        classes = self.classes_
        if len(classes) > 2:
            return lambda scores: classes[on_host(array_namespace(scores).argmax(scores, axis=1))]
        threshold = self._decision_threshold()
        return lambda scores: classes.take(on_host(second_class_probability(scores) >= threshold))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of rows, by weight, that `predict` gets right. Against soft labels, the expected share.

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
        predicted = self._from_scores(X, offset, self._classifier())
        check_row_order(X, {"y": y, "sample_weight": sample_weight})
        weights = row_weights(sample_weight, len(predicted))
        return float(np.average(self._rightness(predicted, y), weights=weights if weights.size else None))

    def _rightness(self, predicted: Array, y: Any) -> Array:
        """Whether each prediction is right. Against soft labels, the chance that it is."""
        classes = self.classes_.tolist()
        if getattr(self, "soft_labels", False) and looks_soft(y, len(classes)):
            found, targets = read_targets(y, None, len(predicted), soft_labels=True)
            names = named_classes(y, self.classes_)
            if len(found) != len(classes) or set(names.tolist()) != set(classes):
                raise InputError(f"y must have a column of probabilities for each of the classes {classes}.")
            return np.asarray(targets.shares[predicted[:, None] == names])
        labels = label_array(y, len(predicted))
        encode_labels(labels)  # a missing or fractional label is an error, and not a wrong prediction
        if isinstance(labels[0], str) != isinstance(classes[0], str):
            raise InputError(f"y holds {labels[:1].tolist()[0]!r}, but the model's classes are {classes}.")
        return np.asarray(predicted == labels)
