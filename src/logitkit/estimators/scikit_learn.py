"""What scikit-learn's own tools expect of a logistic regression, beyond its protocol."""

import math
import sys
from typing import Any

import numpy as np

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inputs.layout import Layout


class CoefAttribute:
    """`coef_`, which is an ordinary attribute to everyone but scikit-learn's feature selectors.

    They take the place of a coefficient for that of a column, check nothing, and call no method that could put them
    right. So a model with categorical columns hides it from them, and they go on to `feature_importances_`.
    """

    def __set__(self, model: Any, coef: Floats) -> None:
        vars(model)["coef_"] = coef

    def __delete__(self, model: Any) -> None:
        del vars(model)["coef_"]

    def __get__(self, model: Any, owner: type) -> Floats:
        if model is None or "coef_" not in vars(model):
            raise AttributeError(f"{owner.__name__!r} object has no attribute 'coef_' until it is fitted")
        if model._layout and model._layout.levels:
            reader = sys._getframe(1).f_globals.get("__name__", "")
            if reader.startswith("sklearn.feature_selection"):
                raise AttributeError(
                    "coef_ has an entry for each level of a category, and a selector needs one for each column. "
                    "Point importance_getter at feature_importances_."
                )
        coef: Floats = vars(model)["coef_"]
        return coef


def column_importances(coef: Floats, layout: Layout) -> Floats:
    """The size of a number's coefficient, or the range of a category's, summed over the classes."""
    sizes = np.empty((len(coef), layout.n_features))
    is_number = [place not in layout.levels for place in range(layout.n_features)]
    sizes[:, is_number] = np.abs(coef[:, layout.is_numeric])
    for place, span in layout.level_spans.items():
        sizes[:, place] = np.ptp(coef[:, span][:, layout.shares[place] > 0], axis=1)
    return np.asarray(sizes.sum(axis=0))


def as_scikit_learn(model: Any, alpha: float, l1_ratio: float) -> Any:
    """scikit-learn's own class, fitted by hand."""
    from sklearn.linear_model import LogisticRegression

    _refuse_what_it_cannot_hold(model)
    peer = LogisticRegression(fit_intercept=model.fit_intercept, class_weight=model.class_weight)
    # Its versions spell the penalty in three ways.
    accepted = peer.get_params()
    if "alpha" in accepted:
        peer.set_params(alpha=alpha, l1_ratio=l1_ratio)
    else:
        peer.set_params(C=1 / alpha if alpha else math.inf)
        if l1_ratio:
            peer.set_params(l1_ratio=l1_ratio, solver="saga")
        if l1_ratio and accepted.get("penalty") == "l2":
            peer.set_params(penalty="elasticnet")
    for name in ("coef_", "intercept_", "classes_", "feature_names_in_"):
        if hasattr(model, name):
            setattr(peer, name, np.array(getattr(model, name)))
    peer.n_features_in_ = model.coef_.shape[1]
    peer.n_iter_ = np.array([np.max(getattr(model, "n_iter_", 0))], np.int32)
    return peer


def _refuse_what_it_cannot_hold(model: Any) -> None:
    layout = model._fitted_layout()
    if layout.levels:
        names = ", ".join(repr(layout.feature_name(place)) for place in layout.levels)
        lack = f"categorical columns, such as {names}. Encode them with a OneHotEncoder, and fit again"
    elif model._needs_offset:
        lack = "offset, and this model was fitted with one. Use its coef_ and intercept_"
    elif model._one_vs_rest:
        lack = "multi_class='ovr'. Fit a softmax, or convert each member of a OneVsRestClassifier"
    elif len(model.classes_) == 2 and (threshold := model._decision_threshold()) != 0.5:
        lack = (
            f"threshold but 0.5, and this model's is {threshold:.3g}. Call set_params(threshold=0.5) first, and apply "
            "yours to the converted model's probabilities"
        )
    else:
        return
    raise InputError(f"scikit-learn's LogisticRegression has no {lack}.")
