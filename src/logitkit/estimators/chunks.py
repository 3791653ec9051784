"""One chunk of a stream, read in the terms that the first chunk set."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logitkit.arrays import Array
from logitkit.data.rows import Block, MemoryRows
from logitkit.errors import InputError
from logitkit.inputs.features import Features, read_features
from logitkit.inputs.indices import check_row_order
from logitkit.inputs.layout import Layout
from logitkit.inputs.source import Source
from logitkit.inputs.targets import encode_labels, label_array, places_among, read_targets, refuse_zero_weights
from logitkit.inputs.training_set import TrainingSet, weigh_classes

_UNKNOWN_CLASS = "y holds {!r}, which the model does not know. List every class in the first call's classes=."


def prepare_chunk(
    X: Any, y: Any, sample_weight: Any, class_weight: Any, declared: Any, known: Array | None, fitted: Layout | None
) -> TrainingSet:
    """`declared` is the user's `classes`. `known` and `fitted` are the model's, or None for the first chunk."""
    classes = _classes(declared, known)
    features = read_features(X, fitted)
    check_row_order(X, {"y": y, "sample_weight": sample_weight})
    if fitted is not None:
        features = _with_fitted_levels(features, fitted)
    present, targets = read_targets(y, sample_weight, features.n_rows)
    places = places_among(present.tolist(), classes.tolist(), _UNKNOWN_CLASS.format)
    block = Block(features.matrix(), targets._replace(labels=places[targets.labels]))
    source = Source(features.layout, classes, MemoryRows(block, len(classes), 1), features.refuse_bad_cell, features)
    if isinstance(class_weight, str):
        raise InputError("partial_fit sees too few rows to balance the classes: give class_weight as a dict.")
    rows = weigh_classes(source.rows, classes, class_weight)
    refuse_zero_weights(rows.class_weights)
    # A class that this chunk lacks is still fitted, since a later chunk may hold it.
    every_class = np.ones(len(classes), bool)
    return TrainingSet(source, every_class, rows, fitted or features.layout.with_shares_of(rows), one_vs_rest=False)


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
        complain = partial(_unknown_level, fitted.feature_name(place))
        codes[place] = places_among(levels, fitted.levels[place], complain)[places]
    return replace(features, codes=codes, layout=fitted)


def _unknown_level(column: str, level: Any) -> str:
    return (
        f"Column {column!r} holds {level!r}, which the model does not know. Give the column a categorical type that "
        "lists every category, from the first chunk on."
    )
