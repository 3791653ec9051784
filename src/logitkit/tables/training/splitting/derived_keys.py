"""Keys that are no column of their own: the start of a file's name, or a site together with a subject's number.

A table offers many of these, so they need more evidence than a column does.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Ints
from logitkit.tables.columns.fields import FieldName, Fields, is_whole, read_levels
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.splitting import keys
from logitkit.tables.training.splitting.agreement import SHARED, Agreement
from logitkit.tables.training.splitting.grouping import Grouping, are_blank, prefixes
from logitkit.tables.training.splitting.timeline import is_named_time

_LEAST_REPEATS = 0.25  # as a share of the rows
_ROWS_AT_A_GLANCE = 2_000
_MOST_WORDS = 10
_SEPARATORS = r"-_./\\ :;,#|+@("
_FIRST_WORDS = [rf"(?:[{_SEPARATORS}]*[^{_SEPARATORS}]+){{1,{count}}}" for count in range(1, _MOST_WORDS + 1)]
_TO_FIRST_NUMBER = r"\D*\d+"  # P012 of P012v3
_EXTENSION = r"\.[A-Za-z]\w{1,4}$"
_COLUMNS_AT_EACH_END = 12
_PAIRS_JUDGED = 5
# Where nothing but the outcome marks a pair's rows, it must be told from an interaction of two categories.
_KEYS_IF_UNALIKE = 50
_SHARED_IF_UNALIKE = 0.8
_MOST_MAIN_EFFECTS = 0.4  # two columns that settle the outcome by their sum have correlations of a third each


class _Part(NamedTuple):
    """A column that could be half a key. `glance` has all the rows of a few of its values, so no key is cut."""

    column: str
    codes: Ints  # -1 for a blank
    n_values: int
    glance: Ints


def prefix_keys(examples: Examples, rows: Ints, n_rows: int) -> Iterator[keys.Key]:
    """Groups among the prefixes of ids and file names. `rows` are the ones to judge by, and stand for `n_rows`."""
    y = examples.y[rows]
    for column in _at_each_end([column for column in examples.columns if _may_hold_a_key(examples, column)]):
        cells = examples.table.column(column.name).text().take(rows)
        for pattern in _prefix_patterns(cells):
            starts = prefixes(cells, pattern)
            if len(starts) - pc.count_distinct(starts).as_py() < _least_repeats(len(y), n_rows):
                continue
            levels = read_levels(starts)
            codes = np.where(are_blank(levels), -1, levels.codes)
            grouping = Grouping((column.name,), pattern, example=levels.names[-1])
            if key := _group(grouping, codes, examples.fields.take(rows), y, n_rows):
                yield key


def pair_keys(examples: Examples, rows: Ints, n_rows: int) -> list[keys.Key]:
    """The pair of columns that best marks a group, if one does."""
    y = examples.y[rows]
    columns = _at_each_end([column for column in examples.columns if _may_be_a_part(examples, column)])
    parts = [part for column in columns if (part := _part(examples, column, rows)) is not None]
    parts.sort(key=lambda part: -part.n_values)
    most_within = (1 - SHARED) * keys.chance_of_differing(y)
    promising = []
    for fine, coarse in combinations(parts, 2):
        if fine.n_values * coarse.n_values < keys.MANY_KEYS:
            continue
        glance = fine.glance[coarse.codes[fine.glance] >= 0]
        agreement = Agreement.of(_pair_codes(fine, coarse, glance), y[glance])
        has_repeats = agreement.repeats >= _least_repeats(len(y), n_rows) * len(glance) / len(y)
        if has_repeats and agreement.within <= most_within:
            promising.append((agreement.within, fine, coarse))
    promising.sort(key=lambda pair: pair[0])
    for _, fine, coarse in promising[:_PAIRS_JUDGED]:
        if key := _pair_key(examples, rows, n_rows, fine, coarse):
            return [key]
    return []


def _group(grouping: Grouping, codes: Ints, fields: Fields, y: Ints, n_rows: int) -> keys.Key | None:
    """The rules for a column, with many repeats asked for too."""
    rows = np.flatnonzero(codes >= 0)
    agreement = Agreement.of(codes[rows], y[rows])
    if not agreement.is_beyond_chance or agreement.repeats < _least_repeats(len(y), n_rows):
        return None
    name = FieldName(grouping.columns[0])
    if not keys.is_group(agreement, fields, name, rows, codes[rows], y):
        return None
    if keys.is_measurement(fields, name, rows, codes[rows], y):
        return None
    return keys.Key(grouping, True, False, agreement.repeats, len(rows) - agreement.repeats, codes)


def _pair_key(examples: Examples, judged: Ints, n_rows: int, fine: _Part, coarse: _Part) -> keys.Key | None:
    rows = np.flatnonzero((fine.codes >= 0) & (coarse.codes >= 0))
    codes = _pair_codes(coarse, fine, rows)
    grouping = Grouping(tuple(sorted((coarse.column, fine.column), key=examples.table.columns.index)))
    fields = examples.fields.take(judged)
    y = examples.y[judged]
    others = fields.of_columns({name.column for name in fields.values} - set(grouping.columns))
    key = _group(grouping, keys.for_all_rows(codes, rows, len(y)), others, y, n_rows)
    if key is None or key.n_values < keys.MANY_KEYS or not others.values:  # the last is a look-up table
        return None
    correlation = Agreement.of(codes, y[rows]).correlation
    if correlation >= SHARED and keys.marks_alike_rows(
        others, FieldName(fine.column), rows, codes, keys.FEWEST_ALIKE_COLUMNS
    ):
        return key
    if key.n_values < _KEYS_IF_UNALIKE or correlation < _SHARED_IF_UNALIKE:
        return None
    # Two people who share a first name are no more alike for it. Two combinations that share a category are.
    one_each = rows[np.unique(codes, return_index=True)[1]]
    main_effects = sum(Agreement.of(part.codes[one_each], y[one_each]).correlation for part in (fine, coarse))
    return key if main_effects < _MOST_MAIN_EFFECTS else None


def _pair_codes(first: _Part, second: _Part, rows: Ints) -> Ints:
    combined = first.codes[rows].astype(np.int64) * (second.codes.max() + 1) + second.codes[rows]
    return np.unique(combined, return_inverse=True)[1]


def _may_be_a_part(examples: Examples, column: ColumnRole) -> bool:
    """A year and a month make a timeline, and not a key."""
    if column.role in ("text", "date") or column.name == examples.weight or is_named_time(column.name):
        return False
    values = examples.fields.values.get(FieldName(column.name))
    return column.role != "numeric" or (isinstance(values, np.ndarray) and is_whole(values[:_ROWS_AT_A_GLANCE]))


def _part(examples: Examples, column: ColumnRole, rows: Ints) -> _Part | None:
    values = examples.fields.values.get(FieldName(column.name))
    if isinstance(values, np.ndarray):
        codes = pd.factorize(values[rows], sort=True)[0]
    elif (levels := keys.levels_of(examples, column, fewest=2)) is not None:
        codes = np.where(are_blank(levels), -1, levels.codes)[rows]
    else:
        return None
    filled = np.flatnonzero(codes >= 0)
    sizes = np.bincount(codes[filled])
    n_values = int(np.count_nonzero(sizes))
    # A column whose rows agree by themselves has been judged already, and would make any pair agree.
    if n_values < 2 or Agreement.of(codes[filled], examples.y[rows[filled]]).is_shared:
        return None
    drawn = np.random.default_rng(0).permutation(len(sizes))
    is_drawn = np.zeros(len(sizes), bool)
    is_drawn[drawn[: 1 + np.searchsorted(np.cumsum(sizes[drawn]), _ROWS_AT_A_GLANCE)]] = True
    return _Part(column.name, codes, n_values, filled[is_drawn[codes[filled]]])


def _may_hold_a_key(examples: Examples, column: ColumnRole) -> bool:
    """The first words of prose are no key, so text counts only if it is the names of files."""
    if column.role not in ("id", "unused", "text") or column.name == examples.weight:
        return False
    source = examples.table.column(column.name)
    if source.stored.type.num_fields:  # lists and records have no text
        return False
    if column.role != "text":
        return True
    cells = source.text()[:_ROWS_AT_A_GLANCE].drop_null()
    return bool(2 * pc.match_substring_regex(cells, _EXTENSION).true_count > len(cells))


def _prefix_patterns(cells: pa.StringArray) -> Iterator[str]:
    """Those that each cut the cells in a new way, to judge by a few of them."""
    few = cells.take(np.arange(0, len(cells), 1 + len(cells) // _ROWS_AT_A_GLANCE))
    if pc.match_substring_regex(few, r"^[-+]?\d*[.,]?\d*$").false_count == 0:  # plain numbers
        return
    seen = [few]
    for pattern in [*_FIRST_WORDS, _TO_FIRST_NUMBER]:
        starts = prefixes(few, pattern)
        if pc.count_distinct(starts).as_py() > 1 and not any(starts.equals(other) for other in seen):
            seen.append(starts)
            yield pattern


def _least_repeats(n_sampled: int, n_rows: int) -> float:
    """A sample of a tenth of the rows has a hundredth of the pairs."""
    return _LEAST_REPEATS * n_sampled**2 / n_rows


def _at_each_end(columns: list[ColumnRole]) -> list[ColumnRole]:
    """A wide table has its keys first or last."""
    return columns[:_COLUMNS_AT_EACH_END] + columns[_COLUMNS_AT_EACH_END:][-_COLUMNS_AT_EACH_END:]
