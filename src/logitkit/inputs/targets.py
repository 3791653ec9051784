"""What users give with each row: a label, a weight, an offset."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from sklearn.utils.validation import column_or_1d

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.targets import NO_OFFSET, NO_WEIGHTS, Targets
from logitkit.errors import InputError
from logitkit.inputs.location import fetched
from logitkit.inputs.soft_labels import read_shares

_SMALL_RANGE = 1 << 12
_LARGEST_SMALL_LABEL = 1 << 30
_MANY_CLASSES = 1000


def read_targets(y: Any, sample_weight: Any, n_rows: int, soft_labels: bool = False) -> tuple[Array, Targets]:
    """The classes that these rows hold, and their labels and weights. The rows may be one block of many."""
    if soft_labels:
        require_labels(y)
        shares = read_shares(finite_numbers("y", y), n_rows)
        return np.arange(shares.shape[1]), Targets.of_shares(shares, checked_weights(sample_weight, n_rows))
    classes, labels = encode_labels(label_array(y, n_rows))
    return classes, Targets(labels, checked_weights(sample_weight, n_rows))


def require_labels(y: Any) -> None:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")


def label_array(y: Any, n_rows: int) -> Array:
    require_labels(y)
    _refuse_masked("y", y)
    try:
        labels = np.asarray(fetched(y))
    except ValueError:
        raise InputError("y must hold one class label for each row, and holds lists of differing lengths.") from None
    if isinstance(y, list | tuple) and labels.dtype.kind == "U" and not all(isinstance(label, str) for label in y):
        labels = np.asarray(y, dtype=object)  # NumPy would turn a NaN among text into the class "nan"
    if labels.ndim != 1:
        if labels.shape[1:] != (1,):
            raise InputError(f"y should be a 1d array with one class label for each row, not of shape {labels.shape}.")
        labels = column_or_1d(labels, warn=True)
    if len(labels) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(labels)}: inconsistent numbers of samples.")
    return labels


def encode_labels(y: Array) -> tuple[Array, Ints]:
    """The sorted classes, in the user's own type, and each row's place among them."""
    if y.dtype.kind == "f":
        _require_whole(y)
    if y.dtype.kind not in "biuf":
        return _encode_by_hashing(y)
    low, high = int(y[y.argmin()]), int(y[y.argmax()])
    if high - low >= _SMALL_RANGE or abs(high) >= _LARGEST_SMALL_LABEL:
        return _encode_by_hashing(y)
    places = y.astype(np.int32)
    if low:
        places -= low
    if high - low == 1:
        return np.array([low, high], y.dtype), places
    present = np.bincount(places) > 0
    ranks = np.cumsum(present, dtype=np.int32) - np.int32(1)
    return (np.flatnonzero(present) + low).astype(y.dtype), ranks[places]


def _encode_by_hashing(y: Array) -> tuple[Array, Ints]:
    from pandas import factorize

    if y.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold class labels.")
    places, found = factorize(y)
    if places.min() < 0:
        _refuse_missing(int(places.argmin()))
    refuse_identifiers(len(found), len(y))
    if y.dtype == object and all(isinstance(label, Integral | Real | np.bool_) for label in found):
        native = np.array(found.tolist())
        if native.dtype.kind == "f":
            _require_whole(native[places])
        if native.tolist() == found.tolist():  # integers too far apart for one integer type would become floats
            found = native
    try:
        order = np.argsort(found)
    except TypeError:
        kinds = ", ".join(sorted({type(label).__name__ for label in found}))
        raise InputError(f"Unknown label type: y mixes {kinds}. Convert the labels to one type.") from None
    return found[order], np.argsort(order).astype(np.int32)[places]


def refuse_identifiers(n_classes: int, n_rows: int) -> None:
    if n_classes > max(_MANY_CLASSES, n_rows // 2):
        raise InputError(f"y has {n_classes} different values in {n_rows} rows, so it is not a class label.")


def _refuse_missing(row: int) -> NoReturn:
    raise InputError(f"y is missing, NaN or infinity in row {row} (counting from 0). Drop the row, or give it a label.")


def _refuse_masked(name: str, values: Any) -> None:
    """NumPy would use whatever lies under the mask."""
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray) and np.any(values.mask):
        row = np.argwhere(np.atleast_1d(values.mask))[0, 0]
        raise InputError(f"{name} is masked in row {row} (counting from 0). Fill it in, or drop the row.")


def _require_whole(y: Array) -> None:
    if not np.isfinite(y).all():
        _refuse_missing(int(np.argmin(np.isfinite(y))))
    if (fractional := y != np.floor(y)).any():
        raise InputError(
            f"Unknown label type: continuous. y holds {y[fractional.argmax()]}, but a classifier needs class labels. "
            "If these are probabilities, fit with soft_labels=True."
        )


def finite_numbers(name: str, values: Any) -> Floats:
    _refuse_masked(name, values)
    try:
        numbers = np.asarray(fetched(values), dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if not np.isfinite(numbers).all():
        row = np.argwhere(~np.isfinite(np.atleast_1d(numbers)))[0, 0]
        raise InputError(f"{name} is NaN or infinity in row {row} (counting from 0). Mend or drop that row.")
    return numbers if numbers.flags.writeable else numbers.copy()  # one signature for the kernels


def places_among(values: list[Any], known: list[Any], complain: Callable[[Any], str]) -> Ints:
    """The index of each value in `known`. `complain` words the error for one that is not there."""
    place = {value: index for index, value in enumerate(known)}
    if unknown := [value for value in values if value not in place]:
        raise InputError(complain(unknown[0]))
    return np.array([place[value] for value in values], np.int32)


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    return NO_WEIGHTS if sample_weight is None else refuse_zero_weights(checked_weights(sample_weight, n_rows))


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    """For some of the rows, so they may all be zero."""
    if sample_weight is None:
        return NO_WEIGHTS
    weights = finite_numbers("sample_weight", sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight must have one value for each of the {n_rows} rows, not shape {weights.shape}.")
    if weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise InputError(f"sample_weight is negative in row {row} (counting from 0). Weights must be zero or more.")
    return weights


def refuse_zero_weights(weights: Floats) -> Floats:
    if not weights.any():
        raise InputError("Every sample_weight is zero. At least one weight must be a non-zero number.")
    return weights


def row_offsets(offset: Any, n_rows: int, n_classes: int, softmax: bool) -> Floats:
    """(rows, 1), or (rows, classes) for three classes or more."""
    if offset is None:
        return NO_OFFSET
    offsets = finite_numbers("offset", offset)
    widths = (1,) if n_classes == 2 else (n_classes,) if softmax else (1, n_classes)
    if offsets.ndim == 1:
        offsets = offsets[:, None]
    if offsets.shape not in [(n_rows, width) for width in widths]:
        expected = f"({n_rows},)" if n_classes == 2 else f"({n_rows}, {n_classes}), a column for each class"
        raise InputError(f"offset must have shape {expected}, not {np.shape(offset)}.")
    return offsets


def class_multipliers(class_weight: Any, classes: Array, totals: Floats) -> Floats:
    """What `class_weight` multiplies each class's rows by, given the classes' total sample weights."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        mean = totals.sum() / np.count_nonzero(totals)
        return np.asarray(np.divide(mean, totals, out=np.zeros(len(totals)), where=totals > 0))
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be None, 'balanced' or a dict from class to weight, not {class_weight!r}.")
    known = classes.tolist()
    # A fold may lack a class that the dict names, but then the dict names every class that the fold has.
    if (unknown := [key for key in class_weight if key not in known]) and not all(c in class_weight for c in known):
        raise InputError(f"class_weight names {unknown}, which y does not hold. Its classes are {known}.")
    for label, weight in class_weight.items():
        if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
            raise InputError(f"class_weight for class {label!r} must be a finite number, zero or more, not {weight!r}.")
    return np.array([class_weight.get(label, 1.0) for label in known], np.float64)
