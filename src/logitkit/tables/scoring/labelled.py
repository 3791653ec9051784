"""Score rows that have labels, and measure the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from logitkit.arrays import Array, Ints
from logitkit.errors import InputError, option
from logitkit.tables.columns.copies import KnownRows
from logitkit.tables.columns.fields import BLANK, read_levels
from logitkit.tables.columns.labels import LabelMap, class_codes, read_labels
from logitkit.tables.columns.schema import Cost
from logitkit.tables.columns.weights import read_weights
from logitkit.tables.reading import Column, ReadOptions, Table, shown
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.assessment import Assessment, baseline_warnings, left_out_warnings, measure
from logitkit.tables.scoring.scorecard import LabelledRows
from logitkit.tables.scoring.scorer import Scorer, is_file

_TELLING_SHARE = 0.05  # of a test's rows that were fitted too


@dataclass(frozen=True)
class Request:
    """The arguments of `Model.evaluate`, checked."""

    source: Any
    target: str | None = None
    label_map: LabelMap | None = None
    cost: Cost | None = None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    by: str | None = None
    allow_blanks: bool = False
    reading: ReadOptions | None = None


def assess(model: ModelFile, asked: Request, fitted_rows: KnownRows | None, inputs: list[Path]) -> Assessment:
    """Measure the model on one pass over a source. `fitted_rows` shows up the rows that it has seen before."""
    if asked.cost and model.positive is None:
        raise InputError(f"{option('cost')} needs two classes, and the model has {len(model.classes)}.")
    scorer = Scorer(
        model, asked.source, asked.reading, allow_blanks=asked.allow_blanks, reads_every_column=fitted_rows is not None
    )
    parts = []
    companions = []
    seen = 0
    for table, fields, _, probabilities, predicted in scorer.batches(to_score=False):
        target, y = _labels(model, table, asked)
        if fitted_rows is not None:
            seen += fitted_rows.count_among(fields, y)
        parts.append((y[y >= 0], probabilities[y >= 0], predicted[y >= 0]))
        names = _companion_names(model, table, asked)
        cells = table.cells.select(list(dict.fromkeys([target, *names.values()])))
        companions.append(replace(table, cells=cells, matrix=None).take(y >= 0))
    y, probabilities, predicted = map(np.concatenate, zip(*parts, strict=True))
    if not len(y):
        raise InputError(f"No row of {table.source} has a label in {shown(target)}. To score it, use predict.")

    evaluation = measure(
        model,
        y,
        probabilities,
        predicted,
        asked.cost,
        baseline=model.training.class_shares,
        **_companion_values(_joined(companions), names),
    )
    left_out = scorer.rows - len(y)
    concerns = baseline_warnings(evaluation) + left_out_warnings(left_out, target, table.source) + scorer.warnings
    if is_file(asked.source) and (table.source, len(y)) == (model.training.source, model.training.rows):
        concerns.append(f"{table.source} seems to be the training file, on which the figures are too good.")
    elif seen >= _TELLING_SHARE * len(y):
        concerns.append(
            f"{seen:,} of the {len(y):,} rows of {table.source} were also fitted, so the figures are too good."
        )
    notes = scorer.notes
    if model.training.weight is not None and "weight" not in names:
        notes.append(f"{table.source} has no column {shown(model.training.weight)}, so its rows count equally.")
    return Assessment(
        model=model,
        evaluation=evaluation,
        source=table.source,
        rows=len(y),
        rows_left_out=left_out,
        method=f"the rows of {table.source}",
        cost=asked.cost,
        warnings=concerns,
        notes=notes,
        inputs=inputs,
    )


def labelled_rows(model: ModelFile, asked: Request) -> tuple[LabelledRows, Scorer]:
    """The rows of a source that have a label, parsed and all at once, and the scorer that has read them."""
    scorer = Scorer(model, asked.source, asked.reading, allow_blanks=asked.allow_blanks)
    table, fields, *_ = scorer.whole()
    target, y = _labels(model, table, asked)
    rows = np.flatnonzero(y >= 0)
    name = _companion_names(model, table, asked).get("weight")
    weights = np.ones(len(rows)) if name is None else read_weights(table.take(rows).column(name))
    rows, weights = rows[weights > 0], weights[weights > 0]
    if len(np.unique(y[rows])) < 2:
        raise InputError(f"Column {shown(target)} of {table.source} must have rows of at least two classes.")
    return LabelledRows(fields.take(rows), y[rows], weights), scorer


def _labels(model: ModelFile, table: Table, asked: Request) -> tuple[str, Ints]:
    """The name of the labels' column, and each row's position among the classes, or -1."""
    column = table.column(table.find(asked.target or model.target))
    return column.name, class_codes(column, read_labels(column, asked.label_map), model.classes)


def _companion_names(model: ModelFile, table: Table, asked: Request) -> dict[str, str]:
    """The columns that weigh, group, date and divide the rows: as asked, or else as in training if they are there."""
    trained = {"weight": model.training.weight, "group": model.training.group, "time": model.training.time}
    names = {role: name for role, name in trained.items() if name is not None and name in table.columns}
    chosen = {"weight": asked.weight, "group": asked.group, "time": asked.time, "by": asked.by}
    return names | {role: table.find(str(name)) for role, name in chosen.items() if name is not None}


def _companion_values(table: Table, names: dict[str, str]) -> dict[str, Any]:
    """`measure`'s keywords for those columns."""
    import pandas as pd

    columns = {role: table.column(name) for role, name in names.items()}
    values: dict[str, Any] = {}
    if "weight" in columns:
        values["weights"] = read_weights(columns["weight"])
    if "group" in columns:
        keys = read_levels(columns["group"].text())
        is_blank = np.array([key == BLANK for key in keys.keys])[keys.codes]
        values["groups"] = np.where(is_blank, len(keys.keys) + np.arange(table.n_rows), keys.codes)
    if "time" in columns:
        # In order of time, with the rows that have none as a period of their own.
        values["periods"] = pd.factorize(pd.Series(_values(columns["time"])), sort=True)[0]
    if "by" in columns:
        values["by"] = pd.Series(_values(columns["by"]), name=names["by"])
    return values


def _values(column: Column) -> Array:
    """Dates, numbers, or else each level under its commonest spelling."""
    try:
        kind = "text" if column.is_categorical else column.detect().kind
    except InputError:  # numbers mixed with words can still name a segment
        kind = "text"
    if kind in ("date", "number"):
        return column.dates() if kind == "date" else column.numbers()
    levels = read_levels(column.text())
    return np.asarray(np.array([name or None for name in levels.names], dtype=object)[levels.codes])


def _joined(tables: Sequence[Table]) -> Table:
    cells = pa.concat_tables([table.cells for table in tables], promote_options="permissive")
    return replace(tables[0], cells=cells, positions=np.concatenate([table.positions for table in tables]))
