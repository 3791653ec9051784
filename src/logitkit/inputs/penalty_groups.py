"""The option `penalty_groups`, as a whole number for each coefficient."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.inputs.layout import Layout

_EXPECTED = "penalty_groups must be 'columns', or a list with the label of each column's group, such as [0, 0, 1]"


def read_groups(groups: Any, layout: Layout, l1_ratios: Sequence[float]) -> Ints | None:
    """`l1_ratios` are the L1 shares of the penalties that will be fitted."""
    if groups is None:
        return None
    numbers = _group_numbers(groups, layout)
    if not any(l1_ratios):
        raise InputError(
            "penalty_groups acts on the L1 part of the penalty, and there is none. Set l1_ratio (in the tuner, "
            "l1_ratios) above zero, with a finite C: l1_ratio=1 is the group lasso."
        )
    return numbers


def _group_numbers(groups: Any, layout: Layout) -> Ints:
    from pandas import factorize

    if isinstance(groups, str) and groups == "columns":
        return np.repeat(np.arange(layout.n_features), layout.widths)
    ordered = layout.in_column_order("penalty_groups", groups)
    try:
        labels = np.asarray(ordered, dtype=object)
        numbers = factorize(labels)[0] if labels.ndim == 1 else None
    except (TypeError, ValueError):  # such as a list of each group's columns
        numbers = None
    if numbers is None:
        raise InputError(f"{_EXPECTED}, not {groups!r}.")
    if (numbers < 0).any():
        raise InputError(f"penalty_groups[{numbers.argmin()}] is missing. Give a lone column a label of its own.")
    return layout.for_each_coefficient("penalty_groups", numbers)
