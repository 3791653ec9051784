"""What is doubtful about the training rows themselves."""

from collections.abc import Iterator, Mapping

import numpy as np

from logitkit.errors import option
from logitkit.tables.columns.fields import FieldName
from logitkit.tables.reading import listed, shown
from logitkit.tables.training.column_stats import NumberRange
from logitkit.tables.training.examples import Examples

_FEW_OF_A_CLASS = 10
_CENTRAL = (0.02, 0.98)  # quantiles
_EXTREME = 100  # times the range of the central values


def rare_classes(examples: Examples) -> Iterator[str]:
    counts = np.bincount(examples.y)
    if rare := [label for label, count in zip(examples.classes, counts, strict=True) if count < _FEW_OF_A_CLASS]:
        yield (
            f"Fewer than {_FEW_OF_A_CLASS} rows have the class {listed(rare)}, so its figures are unreliable. If it "
            f"is another spelling of a class, merge them with {option('label_map', {'OLD': 'NEW'})}."
        )


def extreme_values(examples: Examples, ranges: Mapping[FieldName, NumberRange] | None = None) -> Iterator[str]:
    """In a linear model one code such as 999999 sets a column's scale, and flattens all its real values.

    `ranges` are those of all the rows, where `examples` are a sample that may have missed the code.
    """
    for name, numbers in examples.fields.values.items():
        if name.part != "value" or not isinstance(numbers, np.ndarray):
            continue
        ordered = np.sort(numbers[~np.isnan(numbers)])
        if not len(ordered):
            continue
        low, high = (ordered[round(quantile * (len(ordered) - 1))] for quantile in _CENTRAL)
        least, most = (ordered[0], ordered[-1]) if ranges is None else ranges[name][:2]
        beyond, value = max((low - least, least), (most - high, most))
        if not 0 < _EXTREME * (high - low) < beyond:
            continue
        problem = f"is far beyond the column's other values, and drowns them. If it is a code, use {option('missing')}."
        rows = np.flatnonzero(numbers == value)
        if len(rows):
            yield str(examples.table.column(name.column).error(int(rows[0]), problem))
        else:
            yield f"Column {shown(name.column)} has the value {value:.15g}, which {problem}"
