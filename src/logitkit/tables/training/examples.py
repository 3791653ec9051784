"""The first step of training: a table's labelled rows, with a role for each column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError, option
from logitkit.tables.columns.fields import Fields, read_fields
from logitkit.tables.columns.labels import LabelMap, class_codes, find_classes, marker_notes, read_labels
from logitkit.tables.columns.roles import assign_roles, check_role, column_role
from logitkit.tables.columns.schema import ColumnRole, Label, Role
from logitkit.tables.columns.weights import read_weights
from logitkit.tables.reading import Table, listed, shown

_FEWEST_ROWS = 6


@dataclass(frozen=True)
class Examples:
    """`table`, `fields`, `y` and `weights` hold only the rows that have a label.

    `y` is a position among the `classes`, and `weight` names the column that the `weights` come from.
    """

    table: Table
    target: str
    classes: list[Label]
    positive_reason: str
    columns: list[ColumnRole]
    fields: Fields
    y: Ints
    rows_left_out: int
    weight: str | None = None
    weights: Floats | None = None
    are_counted_cases: bool = False  # cut from the rows of a frequency table

    @property
    def positions(self) -> Ints:
        """A rising number for each row."""
        return np.arange(len(self.y)) if self.are_counted_cases else self.table.positions

    def weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def class_totals(self, rows: Ints) -> Floats:
        return np.bincount(self.y[rows], self.weights_of(rows), len(self.classes)).astype(np.float64)

    def with_role(self, name: str, role: Role, reason: str) -> "Examples":
        """The same rows, with one column read as a category or left out."""
        revised = column_role(self.table.column(name), self.target, role).model_copy(update={"reason": reason})
        values = {field: values for field, values in self.fields.values.items() if field.column != name}
        if revised.is_used:
            values |= read_fields(self.table, [revised]).values
        columns = [revised if column.name == name else column for column in self.columns]
        place = {column.name: index for index, column in enumerate(columns)}
        in_order = {field: values[field] for field in sorted(values, key=lambda field: place[field.column])}
        return replace(self, columns=columns, fields=Fields(self.fields.n_rows, in_order))


def read_examples(
    table: Table,
    target: str | None,
    roles: Mapping[str, str],
    positive: Any,
    label_map: LabelMap | None,
    weight: str | None = None,
) -> Examples:
    """Find the classes, drop the rows without one, and parse the rest. `roles` has the user's own choices."""
    if target is None and table.label is None:
        raise InputError(
            f"Name the column to predict with {option('target')}. {table.source} has {listed(table.columns, 30)}."
        )
    target = table.label or table.find(str(target))
    for name, role in roles.items():
        check_role(name, role)
    chosen = {table.find(name): role for name, role in roles.items()}
    if chosen.get(target, "categorical") != "categorical":
        raise InputError(
            f"{shown(target)} is the target, so it cannot also be ignored, grouped by, weighted by or given a role."
        )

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
    examples = Examples(labelled, target, classes, reason, columns, fields, y[y >= 0], table.n_rows - labelled.n_rows)
    if weight is None:
        return examples
    return _weighted(examples, table.find(weight))


def _weighted(examples: Examples, weight: str) -> Examples:
    examples = examples.with_role(weight, "unused", "the rows' weights")
    examples = replace(examples, weight=weight, weights=read_weights(examples.table.column(weight)))
    totals = examples.class_totals(np.arange(len(examples.y)))
    if empty := [label for label, total in zip(examples.classes, totals, strict=True) if not total]:
        raise InputError(f"Every row of the class {listed(empty)} has a weight of zero in {shown(weight)}.")
    return examples
