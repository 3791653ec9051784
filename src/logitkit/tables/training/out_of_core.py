"""`train` for files too large for memory: roles and tuning from a sample, the fit and its figures from all rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings

import numpy as np

from logitkit.data.partitions import Partitions
from logitkit.data.threads import thread_count
from logitkit.errors import InputError
from logitkit.tables.columns.copies import KnownRows
from logitkit.tables.columns.labels import LabelMap, listed
from logitkit.tables.columns.schema import Cost, Training
from logitkit.tables.model import DataWarning, Model, paths_among
from logitkit.tables.reading import ReadOptions
from logitkit.tables.reading.file_set import FileSet
from logitkit.tables.scoring.assessment import Assessment, baseline_warnings, measure
from logitkit.tables.scoring.drivers import find_drivers
from logitkit.tables.scoring.scorer import decide
from logitkit.tables.scoring.settings import Penalty, ThresholdRule
from logitkit.tables.training.census import merged
from logitkit.tables.training.cluster import connected
from logitkit.tables.training.examples import Examples, read_examples
from logitkit.tables.training.leaks import leak_warnings
from logitkit.tables.training.pipeline import (
    Progress,
    check_decision,
    choose_threshold,
    model_file,
    unconverged_warning,
)
from logitkit.tables.training.sampling import Holdout, draw_sample
from logitkit.tables.training.search import Search
from logitkit.tables.training.streamed_rows import Parser, StreamedRows

_FINAL_TOL = 1e-8
_TESTED_TOL = 1e-6  # far inside the figures' intervals, and a pass fewer
_STEPS = 7


@dataclass(frozen=True)
class Choices:
    """`train`'s arguments, checked."""

    target: str | None
    roles: dict[str, str]
    positive: Any
    label_map: LabelMap | None
    test: Any
    group: str | None
    time: str | None
    seed: int
    penalty: Penalty
    rule: ThresholdRule
    cost: Cost | None
    reading: ReadOptions | None


def train_out_of_core(
    files: FileSet, reason: str, scheduler: str | None, choices: Choices, show: Progress
) -> Assessment:
    with connected(scheduler), TemporaryDirectory(prefix="logitkit-") as scratch:
        parts = Partitions.of_values(files.parts, thread_count(None))
        return _train(files, parts, Path(scratch), reason, choices, show)


def _train(files: FileSet, parts: Partitions, scratch: Path, reason: str, asked: Choices, show: Progress) -> Assessment:
    show("Out of core: drawing a sample", 0, _STEPS)
    table, n_rows, left_out = draw_sample(files, parts, asked.target, asked.label_map, asked.seed)
    sample = read_examples(table, asked.target, asked.roles, asked.positive, asked.label_map)
    check_decision(sample, asked.rule)
    holdout, tuned_on = None, sample
    if asked.test is None:
        sample.plan(asked.group, asked.time, asked.seed)  # refuses a column that cannot split the rows
        holdout = Holdout.choose(sample, n_rows, asked.group, asked.time, asked.seed)
        tuned_on = _without_held_out(sample, holdout)

    show("Out of core: checking every row", 1, _STEPS)
    parser = Parser(sample.target, asked.label_map, sample.classes, sample.columns, holdout)
    rows = StreamedRows(files, parts, parser, scratch)
    fitted, held_out = rows.count()

    show("Out of core: tuning on the sample", 2, _STEPS)
    plan = tuned_on.plan(asked.group, asked.time, asked.seed)
    search = Search(tuned_on.fields, tuned_on.y, plan, asked.penalty, lambda: None)
    alpha, l1_ratio = search.best_alpha(plan.tuning), asked.penalty.l1_ratio
    rule = replace(asked.rule, value=choose_threshold(search, plan.tuning, alpha, asked.rule))

    tested = None
    if holdout is not None:  # first, as it must not start from what the held-out rows taught
        show("Out of core: fitting the rows that are not held out", 3, _STEPS)
        tested = rows.fit(fitted, tuned_on, alpha, l1_ratio, _TESTED_TOL, without_held_out=True)

    show("Out of core: fitting all rows", 4, _STEPS)
    everything = merged(fitted, held_out)
    final = rows.fit(everything, sample, alpha, l1_ratio, _FINAL_TOL, without_held_out=False, start=tested)
    linear = final.model()
    is_tuned = asked.penalty.alpha is None
    origin = Training(
        source=files.name, rows=n_rows, alpha=alpha, l1_ratio=l1_ratio, is_tuned=is_tuned, seed=asked.seed
    )
    columns = [everything.role(column) for column in sample.columns]
    if table.n_rows < n_rows:
        columns = [column.model_copy(update={"reason": f"{column.reason} (in the sample)"}) for column in columns]
    file = model_file(replace(sample, columns=columns), linear, origin, rule, asked.cost)

    show("Out of core: testing", 5, _STEPS)
    notes = [
        f"{files.name} was fitted out of core, {reason}. Roles and tuning come from a sample of {table.n_rows:,} rows; "
        "the fit and its figures use all their rows.",
        *table.notes,
    ]
    if holdout is not None and tested is not None:
        y, probabilities = rows.score_held_out(tested.model())
        evaluation = measure(file, y, probabilities, decide(probabilities, rule.value), asked.cost)
        method, concerns = holdout.description(len(y) / n_rows), baseline_warnings(evaluation)
    else:
        with catch_warnings(action="ignore", category=DataWarning):
            known = KnownRows.of(sample.fields.of_columns(item.column for item in file.encodings), sample.y)
            result = Model(file, fitted_rows=known).evaluate(
                asked.test, label_map=asked.label_map, reading=asked.reading
            )
        evaluation, method, concerns, notes = result.evaluation, result.method, result.warnings, notes + result.notes

    show("Out of core: looking for leaks", 6, _STEPS)
    strongest_first = [driver.column for driver in find_drivers(linear)]
    leaks = leak_warnings(search, dict.fromkeys(plan.tuning, alpha), sample.columns, strongest_first)
    is_grouped = (asked.group, asked.time) != (None, None) or holdout is None
    concerns = leaks + concerns + replace(sample, rows_left_out=left_out).warnings(is_grouped)
    concerns += everything.missed_extremes(sample.fields)
    concerns += [] if final.converged else [unconverged_warning(alpha)]
    inputs = paths_among([*dict.fromkeys(part.path for part in files.parts), asked.test])
    return Assessment(file, evaluation, files.name, n_rows, left_out, method, asked.cost, concerns, notes, inputs)


def _without_held_out(sample: Examples, holdout: Holdout) -> Examples:
    rows = np.flatnonzero(~holdout.holds(sample.table, sample.fields, sample.table.positions))
    counts = np.bincount(sample.y[rows], minlength=len(sample.classes))
    if not counts.all():
        absent = listed([label for label, count in zip(sample.classes, counts, strict=True) if not count])
        raise InputError(
            f"The class {absent} is almost only among the rows that --group or --time holds out, so it cannot be both "
            "learned and tested. Give a --test file, or merge it with another class by --map OLD=NEW."
        )
    return replace(sample, table=sample.table.take(rows), fields=sample.fields.take(rows), y=sample.y[rows])
