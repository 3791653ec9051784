"""A frequency table, which has a row for each combination of values and class, weighted by how many cases it counts.

Its rows cannot be dealt into folds. To hold out a combination's "no" row would leave its "yes" row to teach the model
the opposite. So each row is first cut into its cases.
"""

from dataclasses import replace

import numpy as np

from logitkit.additive.weights import is_frequency_table
from logitkit.tables.columns.copies import fingerprints
from logitkit.tables.training.examples import Examples

MOST_CASES = 500_000  # beyond this, a row stands for several cases


def counts_cases(examples: Examples) -> bool:
    """Whether `examples` are a frequency table."""
    counts = examples.weights
    return counts is not None and is_frequency_table(fingerprints(examples.fields), examples.y, counts)


def as_cases(examples: Examples) -> Examples:
    """A row for each case if `examples` are a frequency table, and else `examples` themselves."""
    counts = examples.weights
    if counts is None or not counts_cases(examples):
        return examples
    cases_a_row = max(counts.sum() / MOST_CASES, 1)
    pieces = np.ceil(counts / cases_a_row).astype(np.intp)
    rows = np.repeat(np.arange(len(counts)), pieces)
    return replace(
        examples,
        table=examples.table.take(rows),
        fields=examples.fields.take(rows),
        y=examples.y[rows],
        weights=None if cases_a_row == 1 else counts[rows] / pieces[rows],
        are_counted_cases=True,
    )
