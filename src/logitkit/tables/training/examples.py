"""The first step of training: a table's labelled rows, with a role for each column."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitkit.arrays import Array, Ints
from logitkit.errors import InputError
from logitkit.tables.columns.copies import find_copies
from logitkit.tables.columns.fields import BLANK, Fields, read_fields
from logitkit.tables.columns.labels import (
    LabelMap,
    class_codes,
    find_classes,
    listed,
    marker_notes,
    read_labels,
    spelled_levels,
)
from logitkit.tables.columns.roles import assign_roles, check_role
from logitkit.tables.columns.schema import ColumnRole, Label
from logitkit.tables.reading import Column, Table, shown
from logitkit.tables.scoring.assessment import left_out_warnings
from logitkit.tables.training.folds import Plan, plan_by_group, plan_by_row, plan_by_time

_FEWEST_ROWS = 6
_FEW_OF_A_CLASS = 10
EXTREME = 100  # times the range of the central values


@dataclass(frozen=True)
class Examples:
    """`table`, `fields` and `y` hold only the rows that have a label. `y` is a position among the `classes`."""

    table: Table
    target: str
    classes: list[Label]
    positive_reason: str
    columns: list[ColumnRole]
    fields: Fields
    y: Ints
    rows_left_out: int

    def plan(self, group: str | None, time: str | None, seed: int) -> Plan:
        """Cut the rows into folds."""
        if group is not None:
            column = self.table.column(self.table.find(group))
            groups = spelled_levels(column)
            refuse_blanks(column, np.equal(groups.keys[0], BLANK) & (groups.codes == 0), "--group")
            return plan_by_group(self.y, groups.codes, f"each value of {shown(column.name)}", seed)
        if time is not None:
            column = self.table.column(self.table.find(time))
            kind = column.detect().kind
            if kind not in ("number", "date"):
                raise InputError(f"--time needs a column of dates or numbers, and {shown(column.name)} is not one.")
            times = column.dates() if kind == "date" else column.numbers()
            refuse_blanks(column, np.isnan(times), "--time")
            return plan_by_time(times, shown(column.name))
        if (originals := find_copies(self.fields, self.y)) is not None:
            copies = len(originals) - len(np.unique(originals))
            return plan_by_group(self.y, originals, f"each row and its copies ({copies:,} in all)", seed)
        return plan_by_row(self.y, seed)

    def warnings(self, is_grouped: bool) -> list[str]:
        """What is doubtful about the rows themselves."""
        found = left_out_warnings(self.rows_left_out, self.target, self.table.source)
        if rare := [label for label, n in zip(self.classes, np.bincount(self.y), strict=True) if n < _FEW_OF_A_CLASS]:
            found.append(
                f"Fewer than {_FEW_OF_A_CLASS} rows have the class {listed(rare)}, so its figures are unreliable. "
                "If it is another spelling of a class, merge them with --map OLD=NEW."
            )
        for column in (column for column in self.columns if column.role == "id" and not is_grouped):
            cells = self.table.column(column.name).text().drop_null()
            if len(cells.unique()) < 0.7 * len(cells):
                found.append(
                    f"The id {shown(column.name)} repeats, so rows that share one may be on both sides of the test. "
                    f"If the model is meant for new ones, add --group {shown(column.name)}."
                )
        return found + list(self._extreme_values())

    def _extreme_values(self) -> Iterator[str]:
        """One code such as 999999 sets a column's scale, and flattens all its real values."""
        for name, numbers in self.fields.values.items():
            if name.part == "value" and isinstance(numbers, np.ndarray) and not np.isnan(numbers).all():
                low, high = np.nanquantile(numbers, [0.02, 0.98], method="nearest")
                beyond = np.nan_to_num(np.maximum(low - numbers, numbers - high))
                if 0 < EXTREME * (high - low) < beyond.max():
                    problem = (
                        "is far beyond the column's other values, and drowns them. If it is a code, use --missing."
                    )
                    yield str(self.table.column(name.column).error(int(beyond.argmax()), problem))


def read_examples(
    table: Table, target: str | None, roles: Mapping[str, str], positive: Any, label_map: LabelMap | None
) -> Examples:
    """Find the classes, drop the rows without one, and parse the rest. `roles` has the user's own choices."""
    if target is None and table.label is None:
        raise InputError(f"Name the column to predict with --target. {table.source} has {listed(table.columns, 30)}.")
    target = table.label or table.find(str(target))
    for name, role in roles.items():
        check_role(name, role)
    chosen = {table.find(name): role for name, role in roles.items()}
    if chosen.get(target, "categorical") != "categorical":
        raise InputError(f"{shown(target)} is the target, so it cannot also be ignored, grouped by or given a role.")

    column = table.column(target)
    labels = read_labels(column, label_map)
    classes, reason = find_classes(column, labels, positive, trusted=target in chosen)
    y = class_codes(column, labels, classes)
    for remark in marker_notes(column, label_map):
        table.origin.note(remark)
    labelled = table if y.min() >= 0 else table.take(y >= 0)
    if labelled.n_rows < _FEWEST_ROWS:
        raise InputError(f"{table.source} has {labelled.n_rows} labelled rows. To fit and test takes {_FEWEST_ROWS}.")
    columns = assign_roles(labelled, target, chosen)
    fields = read_fields(labelled, columns)
    return Examples(labelled, target, classes, reason, columns, fields, y[y >= 0], table.n_rows - labelled.n_rows)


def refuse_blanks(column: Column, blank: Array, option: str) -> None:
    if blank.any():
        raise column.error(int(blank.argmax()), f"is blank, and {option} needs a value in every row. Fill it in.")
