"""Whether a model's errors run on in time, so that a shuffled test would let it copy from neighbouring rows.

A date alone is no evidence: independent rows have dates too, and trends and seasons that a model can learn. What counts
is that the errors of a plain model are still correlated along the date.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.tables.columns.fields import FieldName, Fields, Levels
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.folds import N_FOLDS
from logitkit.tables.training.linear import rough_probabilities
from logitkit.tables.training.splitting.timeline import Timeline, dates_in_parts, running_indexes, timeline_of

_FEWEST_ROWS = 50
_MOST_ROWS = 200_000
_MOST_BLANK = 0.05
_MOST_CLASSES = 5  # the rarer ones count as one
_WINDOWS = (1, 10, 100)  # rows; a slow drift among many noisy rows shows only over a long one
_STANDARD_ERRORS = 4.0
_LEAST_CORRELATION = 0.02
_LEAST_WITHOUT_A_DATE = 0.1
_TREND_DEGREE = 3
_BLOCKS = 20
_MOST_PANELS = 10
_SHORTEST_SERIES = 10  # rows
_COLUMN_RUNS_ON = 0.5
_COLUMNS_CHECKED = 50
_ROWS_ALONG_AN_INDEX = 5_000


class _RowOrder(NamedTuple):
    timeline: Timeline
    order: Ints  # of the rows under study
    is_dated: bool  # a file's order, or an index, may only show how the rows were once sorted


def find_timeline(examples: Examples, rows: Ints) -> Timeline | None:
    """The order along which errors run on the most, if any. `rows` has one row of each group or set of copies."""
    if len(rows) < _FEWEST_ROWS:
        return None
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    y = _commonest_classes(examples.y[rows])
    outcomes = np.eye(y.max() + 1)[y]
    candidates = [candidate for candidate in _candidates(examples, rows) if _can_test_forwards(y, candidate)]
    panels = [codes[rows] for codes in islice(_panel_codes(examples), _MOST_PANELS)] if candidates else []
    if not any(_runs_on(outcomes[order], [codes[order] for codes in panels]) for _, order, _ in candidates):
        return None  # not even the outcomes run on, so there is no need to fit
    errors = outcomes - rough_probabilities(examples.fields.take(rows), y)
    found = {}
    for timeline, order, is_dated in candidates:
        if not is_dated:
            correlation = _serial_correlation(_within_blocks(errors[order]))
            least = _LEAST_WITHOUT_A_DATE
        else:
            correlation = _runs_on(_without_trend(errors[order]), [codes[order] for codes in panels])
            least = _LEAST_CORRELATION
        if correlation >= least:
            found[timeline] = (is_dated, correlation)
    return max(found, key=lambda timeline: found[timeline], default=None)


def _candidates(examples: Examples, rows: Ints) -> Iterator[_RowOrder]:
    """Dates. Also numbers named like a time, indexes and the file's order, where something else suggests a series."""
    # Rows of one date are often sorted by class, which must not pass for a run.
    ties = np.random.default_rng(0).permutation(len(rows))
    dates = {column.name for column in examples.columns if column.role == "date"}
    dated = [timeline for column in examples.columns if (timeline := timeline_of(examples.table, column))]
    dated += dates_in_parts(examples.columns)
    named = {timeline.column for timeline in dated}
    indexes = [timeline for timeline in running_indexes(examples) if timeline.column not in named]
    for timeline in [*dated, *indexes]:
        if timeline.written is None and not timeline.parts:
            continue
        times = timeline.times(examples.table, examples.positions)[rows]
        n_known = np.count_nonzero(~np.isnan(times))
        if n_known < (1 - _MOST_BLANK) * len(rows) or len(np.unique(times)) < N_FOLDS:
            continue
        order = np.lexsort((ties, times))[:n_known]
        is_sorted = not (np.diff(times) < 0).any()
        if timeline in indexes:  # a sorted one says no more than the file's order does
            first_rows = rows[order[:_ROWS_ALONG_AN_INDEX]]
            if not is_sorted and _columns_run_on(examples.fields, first_rows, besides=timeline.column):
                yield _RowOrder(timeline, order, is_dated=False)
            continue
        is_date = timeline.written is None or timeline.written.kind == "date" or timeline.column in dates
        if is_date or is_sorted or _columns_run_on(examples.fields, rows[order], besides=timeline.column):
            yield _RowOrder(timeline, order, is_dated=True)
    if _columns_run_on(examples.fields, rows):
        yield _RowOrder(Timeline(), np.arange(len(rows)), is_dated=False)


def _columns_run_on(fields: Fields, order: Ints, besides: str | None = None) -> bool:
    """Whether the numbers of neighbouring rows are close. It takes two columns, as a file may be sorted by one."""
    numbers = (
        values
        for name, values in fields.values.items()
        if isinstance(values, np.ndarray) and name == FieldName(name.column) and name.column != besides
    )
    runs_on = []
    for values in islice(numbers, _COLUMNS_CHECKED):
        known = values[order][~np.isnan(values[order])]
        # Half the mean squared step is the variance times one less the correlation between neighbours.
        runs_on.append(len(known) > 1 and np.mean(np.diff(known) ** 2) / 2 < (1 - _COLUMN_RUNS_ON) * known.var())
    return bool(runs_on and sum(runs_on) >= min(2, len(runs_on)))


def _can_test_forwards(y: Ints, candidate: _RowOrder) -> bool:
    """A file that is sorted by class is no series, and would leave a class with nothing to learn from."""
    earlier, latest = np.split(y[candidate.order], [len(candidate.order) * (N_FOLDS - 1) // N_FOLDS])
    if candidate.is_dated:
        return len(np.unique(earlier)) > 1
    return len(np.unique(latest)) > 1 and bool(np.isin(latest, earlier).all())


def _panel_codes(examples: Examples) -> Iterator[Ints]:
    """Columns that could tell several series apart, such as stores that each have a row a day."""
    for column in examples.columns:
        values = examples.fields.values.get(FieldName(column.name))
        if isinstance(values, Levels):
            codes = values.codes
        elif column.role == "id":
            codes = examples.table.column(column.name).text().fill_null("").dictionary_encode().indices.to_numpy()
        else:
            continue
        if 1 < np.count_nonzero(np.bincount(codes)) <= len(codes) / _SHORTEST_SERIES:
            yield codes


def _runs_on(series: Floats, panels: list[Ints]) -> float:
    """The largest serial correlation: of all the rows, or within each level of one of the `panels`."""
    correlations = [_serial_correlation(series)]
    for codes in panels:
        sizes = np.bincount(codes)[codes]
        means = np.column_stack([np.bincount(codes, column)[codes] / sizes for column in series.T])
        correlations.append(_serial_correlation((series - means)[np.argsort(codes, kind="stable")]))
    return max(correlations)


def _serial_correlation(series: Floats) -> float:
    """The largest correlation between a row and those just before it, or 0 if chance could explain it.

    Without dependence each product has mean zero given the earlier rows, so their sum over the root of the sum of their
    squares is about standard normal, however the variance differs between rows.
    """
    series = series - series.mean(axis=0)
    totals = np.cumsum(np.vstack([np.zeros_like(series[0]), series]), axis=0)
    largest = 0.0
    for window in _WINDOWS:
        if _BLOCKS * window > len(series):
            break
        recent = (totals[window:-1] - totals[: -window - 1]) / window
        products = np.sum(series[window:] * recent, axis=1)
        if products.sum() > _STANDARD_ERRORS * np.linalg.norm(products):
            largest = max(largest, float(products.sum() / np.sum(series**2)))
    return largest


def _without_trend(errors: Floats) -> Floats:
    """A smooth bend is a curve to be learned, and not a run of errors."""
    powers = np.vander(np.linspace(-1, 1, len(errors)), _TREND_DEGREE + 1)
    return np.asarray(errors - powers @ np.linalg.lstsq(powers, errors, rcond=None)[0])


def _within_blocks(errors: Floats) -> Floats:
    """A file may be sorted by anything, so only runs that are short beside its length count."""
    return np.vstack([block - block.mean(axis=0) for block in np.array_split(errors, _BLOCKS)])


def _commonest_classes(y: Ints) -> Array:
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.asarray(np.minimum(ranks, _MOST_CLASSES - 1)[codes])
