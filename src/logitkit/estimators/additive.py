"""Logistic regression with a curve for each number, a shrunken effect for each level, and a few pairs."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from logitkit.additive.effects import BLANK, effect_of, strength
from logitkit.additive.fitting import fit_additive
from logitkit.additive.options import position_of, resolve_options
from logitkit.additive.plain import from_plain, to_plain
from logitkit.additive.reading import read_columns
from logitkit.additive.terms import AdditiveFit, Column, Curve, LevelEffects, Term, row_count
from logitkit.additive.weights import may_be_counts
from logitkit.arrays import Bools, Floats
from logitkit.errors import InputError
from logitkit.estimators.classifier import Classifier
from logitkit.estimators.prediction import Finish
from logitkit.evaluation.effects import MainEffect, PairEffect
from logitkit.inputs import parameters
from logitkit.inputs.indices import check_row_order
from logitkit.inputs.layout import Layout
from logitkit.inputs.targets import read_targets, refuse_zero_weights, require_labels, row_offsets
from logitkit.inputs.training_set import NEVER
from logitkit.inputs.warning import warn_caller

if TYPE_CHECKING:
    import pandas as pd


class AdditiveLogisticRegression(Classifier):
    """Logistic regression that learns the shape of each column's effect, and has nothing to tune.

    The log-odds are a sum of terms that can each be drawn: a curve for each number, an effect for each level, blank and
    special value, and a few pairs of columns. How far each term may depart from a straight line, or from zero, is
    chosen by the marginal likelihood. The coefficients are then the exact optimum of that penalised model.

    Parameters
    ----------
    pairs : "auto", int or list of pairs of columns, default "auto"
        "auto" keeps the pairs that the data supports, a number keeps that many of the best (0 for none), and a list
        keeps just those. Columns go by name, or by position in an array.
    monotone : dict, optional
        From a numeric column to "up" or "down". The probability of `classes_[1]` then never falls, or never rises, as
        that column grows, whatever the other columns hold. It needs two classes.
    max_columns : int, optional
        Use no more columns than this, chosen one at a time by what each adds to the others.
    threshold : float, default 0.5
        With two classes, `predict` gives `classes_[1]` where its probability is at least this.
    n_jobs : int, optional
        Threads. The default is every core.

    Attributes
    ----------
    classes_ : ndarray
    intercept_ : ndarray of shape (1,), or (n_classes,) for three or more
        The mean log-odds of the training rows.
    columns_ : list
        The columns that the model uses. A constant one, or one that `max_columns` left out, is not among them.
    pairs_ : list of tuples
        The pairs of columns that have a term.
    converged_ : bool
        Whether the fit proved that it reached the optimum.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from logitkit import AdditiveLogisticRegression
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"age": rng.uniform(20, 80, 3000), "plan": rng.choice(["basic", "plus"], 3000)})
    >>> y = rng.logistic(size=3000) < 1 - ((X["age"] - 50) / 15) ** 2
    >>> model = AdditiveLogisticRegression().fit(X, y)
    >>> model.predict(pd.DataFrame({"age": [22, 50, 78], "plan": "basic"})).tolist()
    [False, True, False]
    """

    _fit: AdditiveFit

    def __init__(
        self,
        *,
        pairs: Any = "auto",
        monotone: Any = None,
        max_columns: int | None = None,
        threshold: float = 0.5,
        n_jobs: int | None = None,
    ) -> None:
        self.pairs = pairs
        self.monotone = monotone
        self.max_columns = max_columns
        self.threshold = threshold
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_fit": to_plain(self._fit)} if "_fit" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_fit": from_plain(state["_fit"])} if "_fit" in state else state)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the terms and fit them.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_features)
            It may have blanks. A DataFrame's text and categorical columns are categories.
        y : array of shape (n_rows,)
            Two classes or more.
        sample_weight : array of shape (n_rows,), optional
            Small whole numbers count repeats of a row. Other weights are taken for sampling weights: only their
            proportions matter, and a heavy row is still one row's worth of evidence.

        Examples
        --------
        >>> from logitkit import AdditiveLogisticRegression
        >>> model = AdditiveLogisticRegression().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [900, 100, 500, 500])
        >>> model.predict_proba([[0], [1]])[:, 1].round(1)
        array([0.1, 0.5])
        """
        require_labels(y)
        self._decision_threshold()
        columns, layout = read_columns(X)
        check_row_order(X, {"y": y, "sample_weight": sample_weight})
        classes, targets = read_targets(y, sample_weight, n_rows=row_count(columns[0]))
        if len(classes) == 1:
            raise InputError(f"y has only one class, {classes.tolist()[0]!r}. A classifier needs at least 2 classes.")
        parameters.threshold(self.threshold, len(classes))
        options = resolve_options(
            _names(layout),
            [position in layout.levels for position in range(layout.n_features)],
            pairs=self.pairs,
            monotone=self.monotone,
            max_columns=self.max_columns,
            weights_are_counts=may_be_counts(targets),
            threads=self._threads(),
        )
        weights = None if sample_weight is None else refuse_zero_weights(targets.weights)
        has_weight = targets.class_totals(len(classes)) > 0
        if has_weight.sum() < 2:
            only = classes[has_weight].tolist()[0]
            raise InputError(f"Only one class, {only!r}, has any sample_weight. A classifier needs at least 2 classes.")
        labels = (np.cumsum(has_weight) - 1)[targets.labels]
        fit = _for_every_class(fit_additive(columns, labels, int(has_weight.sum()), weights, options), has_weight)
        if not fit.converged:
            warn_caller("The fit stopped before it could prove that it had reached the optimum.", ConvergenceWarning)
        self._store(fit, classes, layout)
        return self

    def _store(self, fit: AdditiveFit, classes: Any, layout: Layout) -> None:
        self._store_inputs(classes, layout)
        self._fit = fit
        self.intercept_ = fit.intercept
        self.converged_ = fit.converged
        names = _names(layout)
        self.columns_ = [names[term.columns[0]] for term in fit.terms if len(term.columns) == 1]
        self.pairs_ = [tuple(names[place] for place in term.columns) for term in fit.terms if len(term.columns) == 2]

    def _columns_of(self, X: Any) -> list[Column]:
        layout = self._fitted_layout()
        if is_frame := hasattr(X, "columns"):
            self._check_columns(X, layout)
        elif layout.levels:
            raise InputError(
                "This model has categorical columns, so X must be a DataFrame like the one it learned from."
            )
        used = {position for term in self._fit.terms for position in term.columns}
        columns, _ = read_columns(X, fitted=layout, used=used)
        if not is_frame:
            self._check_columns(np.empty((1, len(columns))), layout)
        return columns

    def _from_scores(self, X: Any, offset: Any, finish: Finish) -> Any:
        columns = self._columns_of(X)
        scores = self._fit.scores(columns, row_count(columns[0]))
        offsets = row_offsets(offset, len(scores), len(self.classes_), softmax=True)
        return finish(scores + offsets if offsets.size else scores)

    def contributions(self, X: Any) -> "pd.DataFrame":
        """What each term adds to each row's log-odds. With `intercept_`, a row adds up to `decision_function`.

        Returns
        -------
        DataFrame
            A column for each of `columns_`, then one for each of `pairs_`, and the index of X if it has one. With three
            classes or more, ``contributions(X)[label]`` is that table for one class.

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn.datasets import load_breast_cancer
        >>> from logitkit import AdditiveLogisticRegression
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = AdditiveLogisticRegression(max_columns=3).fit(X, y)
        >>> parts = model.contributions(X)
        >>> np.allclose(parts.sum(axis=1) + model.intercept_[0], model.decision_function(X))
        True
        """
        import pandas as pd

        columns = self._columns_of(X)
        layout = self._fitted_layout()
        terms = self._fit.terms
        parts = np.empty((row_count(columns[0]), len(self.intercept_), len(terms)))
        for index, term in enumerate(terms):
            parts[:, :, index] = term.scores(columns)
        titles = [_title(term, layout) for term in terms]
        header = titles if len(self.classes_) == 2 else pd.MultiIndex.from_product([self.classes_, titles])
        rows = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(parts.reshape(len(parts), len(header)), index=rows, columns=header)

    def effect(self, term: Any) -> MainEffect | PairEffect:
        """The effect of a column, with its 95% band, or of a pair of columns. `logitkit.plot.effect` draws it.

        Examples
        --------
        >>> from logitkit import AdditiveLogisticRegression
        >>> model = AdditiveLogisticRegression().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [900, 100, 500, 500])
        >>> model.effect(0).curve.values.round(1)
        array([-1.1,  1.1])
        """
        layout = self._fitted_layout()
        names = _names(layout)
        is_pair = isinstance(term, list | tuple) and term not in names
        wanted = [position_of(names, name, "effect") for name in (term if is_pair else [term])]
        for fitted in self._fit.terms:
            if sorted(fitted.columns) == sorted(wanted):
                return self._effect_of(fitted)
        if is_pair:
            raise InputError(f"The model has no term for the pair {tuple(term)!r}. Its pairs are {self.pairs_}.")
        raise InputError(f"The model does not use {term!r}: it was constant in training, or max_columns left it out.")

    def effects(self) -> list[MainEffect | PairEffect]:
        """Every term's effect, with the one that moves a typical row's log-odds most first.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from logitkit import AdditiveLogisticRegression
        >>> model = AdditiveLogisticRegression().fit(*load_iris(return_X_y=True, as_frame=True))
        >>> model.effects()[0].column.startswith("petal")
        True
        """
        self._fitted_layout()
        return [self._effect_of(term) for term in sorted(self._fit.terms, key=strength, reverse=True)]

    def _effect_of(self, term: Term) -> MainEffect | PairEffect:
        layout = self._fitted_layout()
        names = {position: layout.feature_name(position) for position in term.columns}
        level_names = {
            position: [BLANK if level is None else str(level) for level in layout.levels.get(position, ())]
            for position in term.columns
        }
        return effect_of(term, names, level_names, self.classes_.tolist())


def _names(layout: Layout) -> Sequence[Hashable]:
    return range(layout.n_features) if layout.names is None else layout.names


def _title(term: Term, layout: Layout) -> Hashable:
    if len(term.columns) == 1 and layout.names is not None:
        return _names(layout)[term.columns[0]]
    return " \u00d7 ".join(map(layout.feature_name, term.columns))


def _for_every_class(fit: AdditiveFit, has_weight: Bools) -> AdditiveFit:
    """With a line for each class of y, where some had no weight. Those get probability zero."""
    if has_weight.all():
        return fit
    # A lone line has the log-odds of the second class against the first, whose own line is then zero.
    lines = np.flatnonzero(has_weight)[-len(fit.intercept) :]

    def widened(values: Floats) -> Floats:
        out = np.zeros((len(has_weight), *values.shape[1:]))
        out[lines] = values
        return out

    terms: list[Term] = []
    for term in fit.terms:
        if isinstance(term, Curve | LevelEffects):
            terms.append(replace(term, values=widened(term.values), errors=widened(term.errors)))
        else:
            terms.append(replace(term, values=widened(term.values)))
    intercept = np.where(has_weight, widened(fit.intercept), NEVER)
    return AdditiveFit(terms, intercept, widened(fit.linear_coef), fit.converged)
