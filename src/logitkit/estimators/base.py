"""A classifier whose scores are linear in the columns."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from logitkit.arrays import Floats
from logitkit.data.targets import NO_OFFSET
from logitkit.errors import InputError
from logitkit.estimators.classifier import Classifier
from logitkit.estimators.prediction import Finish, finished_scores
from logitkit.estimators.scikit_learn import CoefAttribute, as_scikit_learn, column_importances
from logitkit.inputs import parameters
from logitkit.inputs.features import read_features
from logitkit.inputs.indices import check_row_order
from logitkit.inputs.layout import Layout
from logitkit.inputs.location import is_dask
from logitkit.inputs.targets import row_offsets
from logitkit.inputs.training_set import TrainingSet
from logitkit.inputs.warning import warn_caller

if TYPE_CHECKING:
    from logitkit.estimators.coefficients import CoefficientTable


class LinearClassifier(Classifier):
    coef_ = CoefAttribute()
    intercept_: Floats
    _needs_offset = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _store(self, data: TrainingSet, coef: Floats, intercept: Floats) -> None:
        self._store_inputs(data.source.classes, data.layout)
        self.coef_, self.intercept_ = data.for_every_class(coef, intercept)
        self._one_vs_rest = data.one_vs_rest
        self._needs_offset = data.rows.has_offset

    def _store_only_class(self, data: TrainingSet) -> None:
        """For sample weights that leave one class, as those of a bootstrap sample can: a model that always gives it."""
        warn_caller(
            f"Only the class {data.classes.tolist()[0]!r} has any sample_weight, so the model gives it to every row."
        )
        self._store(data, np.zeros((1, data.rows.shape.columns)), np.zeros(1))
        self.converged_ = False
        self.gap_ = np.inf

    def _strength(self) -> tuple[float, float]:
        """`alpha` and `l1_ratio`."""
        return parameters.strength(self.penalty, self.C, self.alpha, self.l1_ratio)

    def _fitted_layout(self) -> Layout:
        """A model may have been given its `coef_` by hand, and then has no layout of its own."""
        if "coef_" not in vars(self):
            check_is_fitted(self, "coef_")
        return self._layout or Layout(self.coef_.shape[1])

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
        offsets = NO_OFFSET
        if offset is not None:
            check_row_order(X, {"offset": offset})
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

    @property
    def feature_importances_(self) -> Floats:
        """Only with categorical columns, for scikit-learn's selectors: the size of each column's coefficients."""
        layout = self._fitted_layout()
        if not layout.levels:
            raise AttributeError("Only a model with categorical columns has feature_importances_. Use coef_.")
        return column_importances(self.coef_, layout)

    def to_sklearn(self) -> Any:
        """scikit-learn's own `LogisticRegression`, fitted, with the same numbers.

        Use it for converters and explainers that check the class, such as skl2onnx, SHAP and MLflow.

        Raises
        ------
        InputError
            If that class could not give the same predictions: with categorical columns, an offset, a threshold other
            than 0.5, or ``multi_class="ovr"`` for three classes or more.

        Examples
        --------
        >>> from logitkit import LogisticRegression
        >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"]).to_sklearn()
        >>> type(model).__module__, model.predict_proba([[3]]).round(2)
        ('sklearn.linear_model._logistic', array([[0.19, 0.81]]))
        """
        self._fitted_layout()
        return as_scikit_learn(self, *self._strength())
