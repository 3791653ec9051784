"""The user's labels, probabilities and weights, checked once for every metric and chart."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.evaluation.outcomes import Outcomes, ScoredRows
from logitkit.evaluation.uncertainty import Clusters
from logitkit.inputs.location import fetched
from logitkit.inputs.targets import row_weights

# Loose enough for float32 and for probabilities that were written to a file with four decimals.
_SUM_TOLERANCE = 1e-3


def read_outcomes(scored: ScoredRows, label_map: Mapping[Any, Any] | None = None) -> Outcomes:
    """Check everything against the labels, and leave out the rows of weight zero."""
    codes, labels = _factorize(scored.y, "y")
    if label_map is not None:
        labels = [label_map.get(label, label) for label in labels]
    n_rows = codes.size
    table = _read_probability_table(scored.probabilities, n_rows)
    n_classes = max(2, table.shape[1])
    if scored.classes is None:
        classes = _infer_classes(labels, n_classes, scored.pos_label)
    else:
        classes = _read_classes(scored.classes, n_classes)
    positive = _find_positive(classes, scored.pos_label)
    if table.shape[1] == 1:
        table = np.hstack([1 - table, table] if positive else [table, 1 - table])

    threshold = _read_threshold(scored.threshold, n_classes)
    if scored.predicted is not None:
        predicted_codes, predicted_labels = _factorize(scored.predicted, "predicted")
        _check_length("predicted", predicted_codes.size, n_rows)
        predicted = _positions(predicted_labels, classes, "predicted")[predicted_codes]
    elif positive is None:
        predicted = table.argmax(axis=1)
    else:
        threshold = 0.5 if threshold is None else threshold
        predicted = np.where(table[:, positive] >= threshold, positive, 1 - positive)
    if scored.segments is not None:
        _check_length("by", len(scored.segments), n_rows)

    outcomes = Outcomes(
        classes=classes,
        actual=_positions(labels, classes, "y")[codes],
        predicted=predicted,
        probabilities=table,
        weights=np.ones(n_rows) if scored.weights is None else row_weights(scored.weights, n_rows),
        positive=positive,
        threshold=threshold,
        clusters=_read_clusters("groups", scored.groups, n_rows) + _read_clusters("periods", scored.periods, n_rows),
        are_counts=scored.are_counts,
        training_shares=_read_baseline(scored.baseline, n_classes),
        segments=scored.segments,
    )
    return outcomes if outcomes.weights.all() else outcomes.take(np.flatnonzero(outcomes.weights))


def read_probabilities(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    threshold: float | None = None,
) -> Outcomes:
    """As `read_outcomes`, from the options that the charts and the threshold functions take."""
    scored = ScoredRows(classes, probabilities, y, weights=sample_weight, threshold=threshold, pos_label=pos_label)
    return read_outcomes(scored)


def certainties(y: ArrayLike, predicted: ArrayLike, classes: ArrayLike | None) -> tuple[Floats, tuple[Any, ...]]:
    """Predicted labels as probabilities of 0 and 1, and the classes of those columns."""
    codes, labels = _factorize(predicted, "predicted")
    if classes is None:
        seen = list(dict.fromkeys([*_factorize(y, "y")[1], *labels]))
        if fractions := [label for label in labels if isinstance(label, float) and not label.is_integer()]:
            raise InputError(f"Pass the result of predict or predict_proba: {fractions[0]} is from neither.")
        known = _infer_classes(seen, max(len(seen), 2), None)
    else:
        known = _read_classes(classes, np.size(classes))
    return np.eye(len(known))[_positions(labels, known, "predicted")[codes]], known


def read_numbers(values: ArrayLike, name: str) -> Floats:
    """The values as float64, or an error that names them."""
    try:
        return np.asarray(fetched(values), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None


def _factorize(values: ArrayLike | None, name: str, sort: bool = False) -> tuple[Ints, list[Any]]:
    """Each row's position among the distinct labels, and those labels as plain Python values."""
    import pandas as pd

    # Left to itself, NumPy would turn a list's NaN, or its numbers among text, into strings.
    column = np.asarray(fetched(values), dtype=object if isinstance(values, Sequence) else None)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1 or column.size == 0:
        raise InputError(f"{name} must hold one label for each row, and at least one; its shape is {column.shape}.")
    codes, labels = pd.factorize(column, sort=sort)
    if codes.min() < 0:
        raise InputError(f"{name} has no label in row {codes.argmin()}: drop that row or fill it in.")
    return codes, _plain(labels)


def _plain(labels: Any) -> list[Any]:
    return [label.item() if isinstance(label, np.generic) else label for label in labels]


def _listed(labels: Sequence[Any], most: int = 10) -> str:
    """Unlike names, labels are shown with their types, as 1 and '1' are different classes."""
    return ", ".join(map(repr, labels[:most])) + (f" and {len(labels) - most} more" if len(labels) > most else "")


def _read_probability_table(probabilities: ArrayLike, n_rows: int) -> Floats:
    table = read_numbers(probabilities, "probabilities")
    if table.ndim not in (1, 2) or len(table) != n_rows or table.size == 0:
        raise InputError(f"y has {n_rows} rows, but the probabilities have shape {table.shape}: give one row a label.")
    table = table.reshape(n_rows, -1)
    if not (table.min() >= 0 and table.max() <= 1):
        row, column = np.argwhere(~((table >= 0) & (table <= 1)))[0]
        raise InputError(
            f"probabilities must lie from 0 to 1, but row {row} holds {table[row, column]}. "
            "Pass the result of predict_proba, not of decision_function."
        )
    if table.shape[1] > 1:
        sums = table.sum(axis=1)
        row = np.abs(sums - 1).argmax()
        if abs(sums[row] - 1) > _SUM_TOLERANCE:
            raise InputError(
                f"probabilities in row {row} sum to {sums[row]:.6g}, not 1: give a column for every class."
            )
    return table


def _read_classes(classes: ArrayLike, n_classes: int) -> tuple[Any, ...]:
    known = tuple(_plain(np.asarray(classes, dtype=object).ravel()))
    if len(known) != n_classes or len(set(known)) != n_classes:
        raise InputError(
            f"classes must name each of the probabilities' {n_classes} classes once, not {_listed(known)}."
        )
    return known


def _infer_classes(labels: list[Any], n_classes: int, pos_label: Any) -> tuple[Any, ...]:
    """The labels in sorted order, as in a fitted model's ``classes_``."""
    seen = set(labels)
    if n_classes == 2 and len(seen) == 1:
        (only,) = seen
        if pos_label is not None and pos_label != only:
            seen.add(pos_label)
        elif only in (0, 1, -1):
            seen.add(type(only)(only != 1))
    if len(seen) != n_classes:
        advice = "Pass `classes`, in the order of the columns." if len(seen) < n_classes else "Give a column for each."
        raise InputError(
            f"The probabilities are for {n_classes} classes, but y has {len(seen)}: {_listed(labels)}. {advice}"
        )
    try:
        return tuple(sorted(seen))
    except TypeError:
        raise InputError(f"y mixes kinds of label ({_listed(labels)}): make them all text or all numbers.") from None


def _find_positive(classes: tuple[Any, ...], pos_label: Any) -> int | None:
    if pos_label is None:
        return 1 if len(classes) == 2 else None
    if len(classes) > 2:
        raise InputError(f"pos_label needs two classes, and there are {len(classes)}: leave it unset.")
    if pos_label not in classes:
        raise InputError(f"pos_label is {pos_label!r}, but it must be one of the classes: {_listed(classes)}.")
    return classes.index(pos_label)


def _positions(labels: list[Any], classes: tuple[Any, ...], name: str) -> Ints:
    position = {label: index for index, label in enumerate(classes)}
    if unknown := [label for label in labels if label not in position]:
        raise InputError(
            f"Unknown labels in {name}: {_listed(unknown)}. The classes are {_listed(classes)}. If these are other "
            "spellings of them, map each to its class (`label_map` in evaluate)."
        )
    return np.array([position[label] for label in labels], dtype=np.intp)


def _check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise InputError(f"y has {n_rows} rows, but {name} has {length}: give one value for each row.")


def _read_threshold(threshold: float | None, n_classes: int) -> float | None:
    if threshold is None:
        return None
    if n_classes > 2:
        raise InputError(f"threshold needs two classes, and there are {n_classes}: leave it unset.")
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(f"threshold must be a probability from 0 to 1, not {threshold!r}.")
    return float(threshold)


def _read_clusters(kind: Literal["groups", "periods"], values: ArrayLike | None, n_rows: int) -> tuple[Clusters, ...]:
    if values is None:
        return ()
    codes, _ = _factorize(values, kind, sort=kind == "periods")
    _check_length(kind, codes.size, n_rows)
    return (Clusters(kind, codes),)


def _read_baseline(baseline: ArrayLike | None, n_classes: int) -> Floats | None:
    if baseline is None:
        return None
    counts = read_numbers(baseline, "baseline")
    if counts.shape != (n_classes,) or not (counts.min() >= 0 and 0 < counts.sum() < np.inf):
        raise InputError(f"baseline must hold a share or a count for each of the {n_classes} classes, not {counts}.")
    return np.asarray(counts / counts.sum())
