"""Choose how to split the rows: as the user asked, or else from the evidence, with a sentence that says why."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.errors import InputError, option
from logitkit.tables.columns.copies import hashes
from logitkit.tables.columns.fields import Fields
from logitkit.tables.columns.labels import spelled_levels
from logitkit.tables.reading import Column, Table, listed, shown
from logitkit.tables.training.choices import Choices
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.folds import FEWEST_FOLDS, N_FOLDS, FoldRule, Plan
from logitkit.tables.training.splitting.copy_rule import CopyRule, find_copy_rule
from logitkit.tables.training.splitting.derived_keys import pair_keys, prefix_keys
from logitkit.tables.training.splitting.grouping import Grouping, are_blank
from logitkit.tables.training.splitting.keys import Key, label_keys, nested_groups, number_keys
from logitkit.tables.training.splitting.serial import find_timeline
from logitkit.tables.training.splitting.timeline import Timeline


class Placement(NamedTuple):
    """Where some rows stand in the split. Rows with the same unit stay together."""

    folds: Ints
    units: Array
    times: Floats | None

    def take(self, rows: Ints) -> "Placement":
        return Placement(self.folds[rows], self.units[rows], None if self.times is None else self.times[rows])


@dataclass(frozen=True)
class Scheme:
    """How the rows depend on each other. With none of `group`, `copies` and `timeline`, they are shuffled."""

    reason: str
    group: Grouping | None = None
    copies: CopyRule | None = None
    timeline: Timeline | None = None
    is_asked: bool = False

    def units(self, table: Table, fields: Fields, positions: Ints) -> Array:
        if self.group is None:
            return self.copies.units(fields, positions) if self.copies else positions.astype(np.uint64)
        if self.group.column is None:
            keys, is_blank = self.group.keys(table)
            return np.where(is_blank, positions.astype(np.uint64), keys)
        column = table.column(self.group.column)
        # The user vouches for a column that they name, so there NA is North America.
        levels = spelled_levels(column) if self.is_asked else self.group.levels(table)[0]
        is_blank = are_blank(levels)
        self._refuse_blanks(column, is_blank, "group")
        return np.where(is_blank, positions.astype(np.uint64), hashes(levels))

    def times(self, table: Table, positions: Ints) -> Floats | None:
        """A row without a time counts as the earliest, so it is never tested."""
        if self.timeline is None:
            return None
        times = self.timeline.times(table, positions)
        if self.timeline.column is not None:
            self._refuse_blanks(table.column(self.timeline.column), np.isnan(times), "time")
        return np.where(np.isnan(times), -np.inf, times)

    def _refuse_blanks(self, column: Column, is_blank: Bools, name: str) -> None:
        if self.is_asked and is_blank.any():
            problem = f"is blank, and {option(name)} needs a value in every row. Fill it in."
            raise column.error(int(is_blank.argmax()), problem)


@dataclass(frozen=True)
class Splitter:
    """A scheme with its folds drawn. It places the rows of the sample, and out of core those of every part."""

    scheme: Scheme
    rule: FoldRule

    @classmethod
    def learn(cls, scheme: Scheme, examples: Examples, seed: int) -> tuple["Splitter", Placement]:
        table = examples.table
        units = scheme.units(table, examples.fields, examples.positions)
        times = scheme.times(table, examples.positions)
        if scheme.timeline is not None and times is not None:
            _require_enough(len(np.unique(times)), "time", f"different times in {scheme.timeline.name}")
            rule = FoldRule.by_time(times, units if scheme.group or scheme.copies else None)
        else:
            rule = FoldRule.dealt(units, examples.y, seed)
            _require_enough(len(rule.units), "group", "groups")
        return cls(scheme, rule), Placement(rule.assign(units, times), units, times)

    def place(self, table: Table, fields: Fields, positions: Ints) -> Placement:
        units = self.scheme.units(table, fields, positions)
        times = self.scheme.times(table, positions)
        return Placement(self.rule.assign(units, times), units, times)

    def plan(self, placement: Placement, y: Ints, is_streamed: bool, has_curves: bool) -> Plan:
        if self.scheme.timeline is not None:
            return Plan.forwards(placement.folds)
        return Plan.shuffled(placement.folds, y, is_streamed, has_curves)

    def method(self, n_tests: int, tested_share: float) -> str:
        """Which rows the figures come from, to follow "from"."""
        scheme = self.scheme
        share = f"{tested_share:.0%}" if tested_share > 0.015 else f"{tested_share:.2%}"
        if scheme.timeline is not None:
            order = scheme.timeline.name
            return f"the latest {share} of the rows by {order}, with the fit and the tuning on earlier rows only"
        method = f"nested {n_tests}-fold cross-validation" if n_tests > 1 else f"a held-out {share} of the rows"
        if scheme.group is not None:
            return f"{method}, keeping each {scheme.group.name} in one fold"
        if scheme.copies is not None and scheme.copies.copies:
            return f"{method}, keeping each row and its copies ({scheme.copies.copies:,} in all) in one fold"
        return method


def choose_scheme(examples: Examples, n_rows: int, choices: Choices) -> tuple[Scheme, Examples]:
    """`examples` are a sample of `n_rows` rows, or all of them. They come back with the roles of their keys revised."""
    if examples.are_counted_cases:
        reason = f"Each row counts cases in {shown(examples.weight)}, and those cases were shuffled."
        return _asked_scheme(examples.table, choices) or Scheme(reason), examples
    keys = list(label_keys(examples, n_rows, choices.roles))
    guessed_ids = {column.name for column in examples.columns if column.role == "id"} - set(choices.roles)
    for key in keys:
        if key.column in guessed_ids and not key.is_group:
            reason = f"an id, but its {key.n_values:,} values each have many rows, whose outcomes vary"
            examples = examples.with_role(key.column, "categorical", reason)
            examples.table.origin.note(
                f"The model learns an effect for each value of {shown(key.column)}. If it is meant for new ones, test "
                f"it with {option('group', key.column)}."
            )
    if asked := _asked_scheme(examples.table, choices):
        return asked, examples

    copies = find_copy_rule(examples.fields, examples.y, n_rows)
    scheme = _scheme_of_copies(copies)
    n_copies = copies.copies if copies else 0
    groups = [key for key in keys if key.is_group and key.repeats >= n_copies]
    # Every number of a copy repeats with its outcome, so copies are set aside first.
    rows = _one_row_a_unit(scheme, examples) if n_copies and not groups else np.arange(len(examples.y))
    y = examples.y[rows]
    n_originals = n_rows * len(y) // len(examples.y)
    if not groups:
        fields = examples.fields.take(rows) if n_copies else examples.fields
        groups = list(number_keys(fields, y, n_originals, choices.roles))
    groups += prefix_keys(examples, rows, n_originals)
    groups = groups or pair_keys(examples, rows, n_originals)
    if groups:
        scheme, examples = _with_groups(scheme, examples, nested_groups(groups, y))
    return _with_timeline(scheme, examples), examples


def _asked_scheme(table: Table, choices: Choices) -> Scheme | None:
    if choices.shuffle:
        return Scheme("The rows were shuffled, as asked.", is_asked=True)
    if choices.group is not None:
        group = Grouping((table.find(choices.group),))
        return Scheme(f"Each {group.name} was kept on one side, as asked.", group=group, is_asked=True)
    if choices.time is None:
        return None
    column = table.column(table.find(choices.time))
    written = column.detect()
    if written.kind not in ("number", "date"):
        raise InputError(f"{option('time')} needs a column of dates or numbers, and {shown(column.name)} is not one.")
    reason = f"The model was tested forwards in time by {shown(column.name)}, as asked."
    return Scheme(reason, timeline=Timeline(column.name, written), is_asked=True)


def _scheme_of_copies(copies: CopyRule | None) -> Scheme:
    if copies is None or not copies.copies:
        reason = "The rows were shuffled, as they show no groups, no copies and no errors that run on in time."
        return Scheme(reason, copies=copies)
    apart_from = f" in all but {listed(copies.differing)}" if copies.differing else ""
    reason = (
        f"Each row was kept with its copies, as {copies.copies:,} rows repeat another{apart_from} and a model could "
        f"score those from memory ({option('shuffle', True)} shuffles them anyway)."
    )
    return Scheme(reason, copies=copies)


def _with_groups(scheme: Scheme, examples: Examples, groups: list[Key]) -> tuple[Scheme, Examples]:
    """The coarsest key is kept whole. A label that marks a group says nothing of a new one, so it becomes an id."""
    used = {column.name for column in examples.columns if column.is_used}
    labels = [key.column for key in groups if key.is_label and key.column in used]
    if len(labels) == len(used):  # with no other column, the model can only be meant as a look-up
        return scheme, examples
    for name in labels:
        examples = examples.with_role(name, "id", "it repeats, and rows that share it share their outcome")
    group = max(groups, key=lambda key: (key.repeats, key.is_label)).grouping
    reason = (
        f"Each {group.name} was kept on one side, as its rows tend to share their outcome and a model could "
        f"recognise them ({option('shuffle', True)} shuffles them anyway)."
    )
    return Scheme(reason, group=group), examples


def _with_timeline(scheme: Scheme, examples: Examples) -> Scheme:
    rows = _one_row_a_unit(scheme, examples)
    timeline = find_timeline(examples, rows)
    if timeline is None:
        return scheme
    has_repeats = len(rows) < len(examples.y)
    kept = "each row with its copies" if scheme.group is None else f"each {scheme.group.name} on one side"
    reason = (
        f"The model was tested forwards by {timeline.name}{f', keeping {kept}' * has_repeats}, as its errors run on "
        f"from one row to the next and a shuffled test would flatter it ({option('shuffle', True)} shuffles anyway)."
    )
    forwards = replace(scheme, reason=reason, timeline=timeline) if has_repeats else Scheme(reason, timeline=timeline)
    # Groups that all began early would leave the later folds empty.
    fold_sizes = np.bincount(Splitter.learn(forwards, examples, seed=0)[1].folds, minlength=FEWEST_FOLDS)
    is_workable = fold_sizes.all() and fold_sizes[-1] >= len(examples.y) / N_FOLDS**2
    return forwards if is_workable else scheme


def _one_row_a_unit(scheme: Scheme, examples: Examples) -> Ints:
    if scheme.group is None and scheme.copies is None:
        return np.arange(len(examples.y))
    units = scheme.units(examples.table, examples.fields, examples.positions)
    return np.sort(np.unique(units, return_index=True)[1])


def _require_enough(count: int, name: str, what: str) -> None:
    if count < FEWEST_FOLDS:
        raise InputError(
            f"{option(name)} needs at least {FEWEST_FOLDS} {what}, to fit, tune and test on, and there are {count}."
        )
