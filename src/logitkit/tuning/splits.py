"""Which rows each fold trains on and holds out: `cv`, as scikit-learn takes it."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from logitkit.arrays import Array, Ints
from logitkit.errors import InputError
from logitkit.inputs import parameters
from logitkit.inputs.warning import warn_caller

_DEFAULT_FOLDS = 5


class RowSplit(NamedTuple):
    train: Ints
    test: Ints


def read_splits(cv: Any, X: Any, classes: Array, labels: Ints, metadata: dict[str, Any]) -> list[RowSplit]:
    """Drawn once, since a shuffling splitter with no seed gives other folds each time."""
    if cv is None or isinstance(cv, Integral):
        count = _fold_count(parameters.whole_number("cv", _DEFAULT_FOLDS if cv is None else cv, least=2), labels)
        cv = StratifiedKFold(count) if metadata.get("groups") is None else StratifiedGroupKFold(count)
        y: Array = labels
    else:
        y = classes[labels]
    rows = np.arange(len(y), dtype=np.min_scalar_type(len(y)))
    try:
        pairs = check_cv(cv).split(X, y, **metadata)
        splits = [RowSplit(_indices(rows, train), _indices(rows, test)) for train, test in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv could not split the {len(y)} rows into training and test rows: {error}") from error
    if not splits:
        raise InputError("cv gave no splits. A generator is used up by one fit: pass the splitter, or a list.")
    return splits


def _indices(rows: Ints, selection: Any) -> Ints:
    """From a mask, or from indices that may count from the end."""
    return rows[np.asarray(selection)] if len(selection) else rows[:0]


def _fold_count(asked: int, labels: Ints) -> int:
    largest = int(np.bincount(labels).max())
    if largest < 2:
        raise InputError("Every class has one row, so none can be held out. Use LogisticRegression, or add rows.")
    if largest < asked:
        warn_caller(f"No class has cv={asked} rows, so there are {largest} folds.")
    return min(asked, largest)
