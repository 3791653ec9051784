"""One chunk of a stream, read in the terms that the first chunk set."""

from dataclasses import replace
from typing import Any

import numpy as np

from logitkit.arrays import Array, Ints
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import Targets
from logitkit.errors import InputError
from logitkit.inputs.features import Features, Layout, read_features
from logitkit.inputs.targets import class_multipliers, encode_labels, label_array, row_weights
from logitkit.inputs.training_set import TrainingSet


def prepare_chunk(
    X: Any, y: Any, sample_weight: Any, class_weight: Any, declared: Any, known: Array | None, fitted: Layout | None
) -> TrainingSet:
    """`declared` is the user's `classes`. `known` and `fitted` are the model's, or None for the first chunk."""
    classes = _classes(declared, known)
    features = read_features(X, fitted)
    if fitted is not None:
        features = _with_fitted_levels(features, fitted)
    present, places = encode_labels(label_array(y, features.n_rows))
    labels = _positions(present.tolist(), classes.tolist(), "y", "List every class in the first call's classes=.")[
        places
    ]
    weights = row_weights(sample_weight, features.n_rows)
    if class_weight is not None:
        if isinstance(class_weight, str):
            raise InputError("partial_fit sees too few rows to balance the classes: give class_weight as a dict.")
        multipliers = class_multipliers(class_weight, classes, np.ones(len(classes)))
        weights = row_weights(Targets(labels, weights).weighted(multipliers[labels]), features.n_rows)
    rows = MemoryRows(Block(features.matrix(), Targets(labels, weights)), len(classes), 1)
    return TrainingSet(features, fitted or features.learned_layout(weights), classes, rows, False)


def _classes(declared: Any, known: Array | None) -> Array:
    if declared is None:
        if known is None:
            raise InputError("classes must be passed on the first call to partial_fit: every label that y will hold.")
        return known
    classes = encode_labels(label_array(declared, np.size(declared)))[0] if np.size(declared) else np.empty(0)
    if len(classes) < 2:
        raise InputError(f"classes must list at least two classes, not {classes.tolist()}.")
    if known is not None and classes.tolist() != known.tolist():
        raise InputError(
            f"classes is {classes.tolist()}, but the model has {known.tolist()}. Call fit to start afresh."
        )
    return classes


def _with_fitted_levels(features: Features, fitted: Layout) -> Features:
    if features.layout.n_features != fitted.n_features or features.codes.keys() != fitted.levels.keys():
        raise InputError(f"X must have the same {fitted.n_features} columns as the first chunk, of the same types.")
    codes = {}
    for place, own in features.codes.items():
        used, places = np.unique(own, return_inverse=True)
        levels = [features.layout.levels[place][code] for code in used]
        advice = "Give the column a categorical type that lists every category, from the first chunk on."
        codes[place] = _positions(levels, fitted.levels[place], f"Column {fitted.feature_name(place)!r}", advice)[
            places
        ]
    return replace(features, codes=codes, layout=fitted)


def _positions(values: list[Any], known: list[Any], name: str, advice: str) -> Ints:
    position = {value: index for index, value in enumerate(known)}
    if new := [value for value in values if value not in position]:
        raise InputError(f"{name} holds {new[0]!r}, which the model does not know. {advice}")
    return np.array([position[value] for value in values], np.int32)
