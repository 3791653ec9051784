"""Columns whose values repeat: a group, which a test must keep whole, or a category, which a model may learn.

The evidence decides, and not the name. Rows of one patient share their outcome, so a model that has seen some of them
knows the rest. Rows of one store vary, and the store's own rate is worth learning.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, compress, islice

import numpy as np
import pyarrow.compute as pc

from logitkit.arrays import Bools, Floats, Ints
from logitkit.tables.columns.fields import BLANK, FieldName, Fields, Levels, column_blocks, is_whole, read_levels
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.splitting.agreement import SHARED, Agreement
from logitkit.tables.training.splitting.grouping import Grouping

_FEWEST_KEYS = 10
MANY_KEYS = 20  # with fewer, an ordinary category may nearly settle the outcome, so a group's must be unanimous
_UNANIMOUS = 0.99
_FEWEST_KEYS_A_SIDE = 4  # with the commonest class, and with another
# Where a model could tell a key's rows by their other numbers, as with one subject's recordings, less evidence will do.
_FEWEST_KEYS_IF_ALIKE = 6
_FEWEST_KEYS_A_SIDE_IF_ALIKE = 2
_SHARED_IF_ALIKE = 0.4
FEWEST_ALIKE_COLUMNS = 3
_LARGEST_GROUP = 0.25  # as a share of the rows
_LEAST_REPEATS = 0.05  # likewise
_ROWS_OF_A_CATEGORY = 5  # for each value; an id with fewer has little to teach
_KEYS_IF_LEFT_OUT = 50
_FEW_CHANGES = 0.5
_MUCH_CLOSER = 0.5
_COLUMNS_COMPARED = 20


@dataclass(frozen=True)
class Key:
    """A key whose repeats agree beyond chance. `is_label` if it only names its rows, and measures nothing.

    `codes` number each row's value, with -1 for a blank.
    """

    grouping: Grouping
    is_group: bool
    is_label: bool
    repeats: int
    n_values: int
    codes: Ints

    @property
    def column(self) -> str:
        return self.grouping.columns[0]


def label_keys(examples: Examples, n_rows: int, chosen: Collection[str]) -> Iterator[Key]:
    """Keys among the ids, the categories, the text and the columns left out. `chosen` have the user's own roles."""
    for column in examples.columns:
        if column.role in ("numeric", "date") or (column.name in chosen and column.is_used):
            continue
        if column.name == examples.weight:
            continue
        levels = levels_of(examples, column, fewest=_FEWEST_KEYS_IF_ALIKE)
        if levels is None:
            continue
        is_filled = np.array(levels.keys, object) != BLANK
        rows = np.flatnonzero(is_filled[levels.codes])
        codes = levels.codes[rows]
        agreement = _agreement(codes, examples.y[rows], len(examples.y), n_rows)
        if agreement is None:
            continue
        is_kept_whole = is_group(agreement, examples.fields, FieldName(column.name), rows, codes, examples.y)
        if column.role == "unused":  # often left out because the target was made from it, as a pass is from a mark
            is_mark = is_measurement(examples.fields, FieldName(column.name), rows, codes, examples.y)
            is_kept_whole = is_kept_whole and not is_mark and int(is_filled.sum()) >= _KEYS_IF_LEFT_OUT
        if not is_kept_whole and column.role == "id":
            is_kept_whole = _rows_a_value(codes, n_rows / len(examples.y)) < _ROWS_OF_A_CATEGORY
        all_codes = for_all_rows(codes, rows, len(examples.y))
        is_label = column.role != "text"
        yield Key(Grouping((column.name,)), is_kept_whole, is_label, agreement.repeats, int(is_filled.sum()), all_codes)


def number_keys(fields: Fields, y: Ints, n_rows: int, chosen: Collection[str]) -> Iterator[Key]:
    """Groups among the numbers and dates."""
    numbers = {
        name: values
        for name, values in fields.values.items()
        if isinstance(values, np.ndarray) and name.column not in chosen
    }
    may_agree = chain.from_iterable(_may_agree(block, y) for block in column_blocks(list(numbers.values())))
    for name, values in compress(numbers.items(), may_agree):
        rows = np.flatnonzero(~np.isnan(values))
        distinct, codes = np.unique(values[rows], return_inverse=True)
        agreement = _agreement(codes, y[rows], len(y), n_rows)
        if agreement is None or not is_group(agreement, fields, name, rows, codes, y):
            continue
        if not is_measurement(fields, name, rows, codes, y):
            is_label = name.part == "value" and _is_numbering(distinct, len(y) / n_rows)
            all_codes = for_all_rows(codes, rows, len(y))
            yield Key(Grouping((name.column,)), True, is_label, agreement.repeats, len(distinct), all_codes)


def nested_groups(groups: list[Key], y: Ints) -> list[Key]:
    """The finest of the groups, any other names for it, and the larger groups whose members share their outcome.

    A postcode with one or two patients seems to share its outcome, but only because each patient does. So a coarser key
    is judged again, on one row of each finer group.
    """
    finest, *others = sorted(groups, key=lambda key: key.repeats)
    kept = [finest]
    for key in others:
        rows = np.unique(kept[-1].codes, return_index=True)[1]
        rows = rows[key.codes[rows] >= 0]
        agreement = Agreement.of(key.codes[rows], y[rows])
        is_another_name = agreement.repeats < _LEAST_REPEATS * len(rows)
        if is_another_name or agreement.correlation >= SHARED:
            kept.append(key)
    return kept


def for_all_rows(codes: Ints, rows: Ints, n_rows: int) -> Ints:
    padded = np.full(n_rows, -1, np.int32)
    padded[rows] = codes
    return padded


def _may_agree(block: Floats, y: Ints) -> Bools:
    """A quick look at a block of (columns, rows), by which nearly all of a wide table's columns are passed over."""
    is_repeat = np.diff(np.sort(block)) == 0
    repeats = np.count_nonzero(is_repeat, axis=1)
    may_agree: Bools = (repeats >= _FEWEST_KEYS) & (len(y) - repeats >= _FEWEST_KEYS_IF_ALIKE)
    if may_agree.any():
        is_unlike = np.diff(y[np.argsort(block[may_agree])]) != 0
        unlike = np.count_nonzero(is_repeat[may_agree] & is_unlike, axis=1)
        may_agree[may_agree] = unlike < SHARED * chance_of_differing(y) * repeats[may_agree]
    return may_agree


def chance_of_differing(y: Ints) -> float:
    return float(1 - np.sum((np.bincount(y) / len(y)) ** 2))


def levels_of(examples: Examples, column: ColumnRole, fewest: int) -> Levels | None:
    """A column that is not parsed yet is read only if it repeats, and has at least `fewest` values."""
    parsed = examples.fields.values.get(FieldName(column.name))
    if isinstance(parsed, Levels):
        return parsed
    source = examples.table.column(column.name)
    if source.stored.type.num_fields:  # lists and records have no text
        return None
    cells = source.text()
    n_distinct = pc.count_distinct(cells).as_py()
    return read_levels(cells) if fewest <= n_distinct < len(cells) - cells.null_count else None


def _agreement(codes: Ints, y: Ints, n_sampled: int, n_rows: int) -> Agreement | None:
    """None unless there are enough keys and repeats to matter, and the repeats agree beyond chance."""
    n_keys = np.count_nonzero(np.bincount(codes))
    # A sample of a tenth of the rows has a hundredth of the pairs.
    if n_keys < _FEWEST_KEYS_IF_ALIKE or len(codes) - n_keys < _LEAST_REPEATS * n_sampled**2 / n_rows:
        return None
    agreement = Agreement.of(codes, y)
    return agreement if agreement.is_beyond_chance else None


def is_group(agreement: Agreement, fields: Fields, key: FieldName, rows: Ints, codes: Ints, y: Ints) -> bool:
    """A code that gives the answer away, such as a reason for leaving, has one value for a whole class: no group."""
    sizes = np.bincount(codes)
    n_keys = np.count_nonzero(sizes)
    least_correlation = _UNANIMOUS if n_keys < MANY_KEYS else _SHARED_IF_ALIKE
    if agreement.correlation < least_correlation or sizes.max() > _LARGEST_GROUP * len(rows):
        return False
    is_commonest = y[rows] == np.bincount(y[rows]).argmax()
    keys_a_side = min(len(np.unique(codes[side])) for side in (is_commonest, ~is_commonest))
    if agreement.is_shared and n_keys >= _FEWEST_KEYS and keys_a_side >= _FEWEST_KEYS_A_SIDE:
        return True
    if keys_a_side < _FEWEST_KEYS_A_SIDE_IF_ALIKE:
        return False
    return marks_alike_rows(fields, key, rows, codes, fewest_columns=FEWEST_ALIKE_COLUMNS)


def _rows_a_value(codes: Ints, rows_per_sampled: float) -> float:
    """How many rows of the whole file have a typical row's value."""
    others = np.bincount(codes)[codes].mean() - 1
    return float(1 + others * rows_per_sampled)


def is_measurement(fields: Fields, key: FieldName, rows: Ints, codes: Ints, y: Ints) -> bool:
    """A measurement that settles the outcome does so for the next value too. A subject's number does not.

    Subjects may be numbered by outcome, cases first. Their rows then give them away by being alike.
    """
    rows, codes = _shuffled(rows, codes)
    outcomes = y[rows[np.unique(codes, return_index=True)[1]]]
    is_smooth = np.mean(outcomes[1:] != outcomes[:-1]) <= _FEW_CHANGES * chance_of_differing(outcomes)
    return bool(is_smooth) and not marks_alike_rows(fields, key, rows, codes, fewest_columns=1)


def marks_alike_rows(fields: Fields, key: FieldName, rows: Ints, codes: Ints, fewest_columns: int) -> bool:
    """Whether rows of one value are much closer, in most other numbers, than rows of neighbouring values."""
    rows, codes = _shuffled(rows, codes)
    by_value = np.argsort(codes, kind="stable")
    is_same = np.diff(codes[by_value]) == 0
    others = (values for name, values in fields.values.items() if isinstance(values, np.ndarray) and name != key)
    closer = []
    for values in islice(others, _COLUMNS_COMPARED):
        steps = np.nan_to_num(np.abs(np.diff(values[rows[by_value]])))
        closer.append(steps[is_same].mean() < _MUCH_CLOSER * steps[~is_same].mean())
    return sum(closer) >= fewest_columns and 2 * sum(closer) > len(closer)


def _shuffled(rows: Ints, codes: Ints) -> tuple[Ints, Ints]:
    """In a sorted file, the rows of any value would seem alike."""
    order = np.random.default_rng(0).permutation(len(rows))
    return rows[order], codes[order]


def _is_numbering(distinct: Floats, sampled_share: float) -> bool:
    """Whole numbers with few gaps, as subjects are numbered. An income that is one to a person is still an income."""
    return is_whole(distinct) and 2 * len(distinct) > (distinct[-1] - distinct[0]) * sampled_share
