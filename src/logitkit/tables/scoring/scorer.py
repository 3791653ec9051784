"""Apply a model to a later file, batch by batch. Columns are matched by name, and no row is dropped or moved."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError, option
from logitkit.tables.columns.fields import BLANK, Fields, level_key, read_fields, read_levels
from logitkit.tables.reading import ReadOptions, Table, iter_tables, listed, read_table
from logitkit.tables.reading.file_names import find_files
from logitkit.tables.reading.names import are_positional, name_key
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.drift import Drift
from logitkit.tables.scoring.inspection import Inspection
from logitkit.tables.scoring.reasons import explain_rows
from logitkit.tables.scoring.rows import ROWS_NAME, as_rows, frame_of_rows

USUAL_REASONS = 3
MAX_REASONS = 100
_BATCH_ROWS = 100_000
_BATCH_OUTPUTS = 2_000_000
_OUTPUTS_A_REASON = 4  # its effect, and its text at about three numbers' worth
_MOST_NAMED = 10


class Scored(NamedTuple):
    """A batch of rows and what the model makes of it. `predicted` holds positions among the classes."""

    table: Table
    fields: Fields
    features: Any
    probabilities: Floats
    predicted: Ints


def decide(probabilities: Floats, threshold: float | None) -> Ints:
    """Flag the second of two classes from the threshold up; of more, take the likeliest."""
    return probabilities.argmax(axis=1) if threshold is None else (probabilities[:, 1] >= threshold).astype(np.intp)


def is_file(source: Any) -> bool:
    """Whether the source is one or more paths, and not rows in memory."""
    return find_files(source) is not None


def result_columns(model: ModelFile, probabilities: Floats) -> dict[str, pa.Array]:
    """`prediction`, and a probability for each class."""
    columns = {"prediction": pa.array(model.classes).take(decide(probabilities, model.threshold))}
    for position, label in enumerate(model.classes):
        columns[f"probability_{label}"] = pa.array(probabilities[:, position])
    return columns


def copied_headings(model: ModelFile, columns: Sequence[str], results: Collection[str] = ()) -> dict[str, str]:
    """The heading of each column that is copied to the output: its name, unless a result has that."""
    taken = {"prediction", *(f"probability_{label}" for label in model.classes), *results}
    headings = {}
    for name in dict.fromkeys(columns):
        headings[name] = name
        while headings[name] in taken:
            headings[name] = f"input_{headings[name]}"
        taken.add(headings[name])
    return headings


def output_of_row(model: ModelFile, row: Mapping[str, Any], probabilities: Floats) -> pa.Table:
    """What `Scorer.outputs` would give for a row that has been scored by itself."""
    cells = {name_key(str(key)): cell for key, cell in row.items()} if model.id_columns else {}
    headings = copied_headings(model, [name for name in model.id_columns if name_key(name) in cells])
    ids = {heading: _lone_cell(cells[name_key(name)]) for name, heading in headings.items()}
    return pa.table(ids | result_columns(model, probabilities))


def _lone_cell(cell: Any) -> pa.Array:
    try:
        return pa.array([cell], from_pandas=True)
    except (pa.ArrowException, OverflowError):  # an id may be any object, or a number of any length
        return pa.array([str(cell)])


class Scorer:
    """One pass over one file. `warnings`, `notes` and `inspection` are complete once the last batch has been taken.

    Only the columns that have an effect are needed, unless it `reads_every_column` that the model was fitted on.
    """

    def __init__(
        self,
        model: ModelFile,
        source: Any,
        reading: ReadOptions | None,
        *,
        allow_blanks: bool,
        counts_drift: bool = False,
        reads_every_column: bool = False,
    ) -> None:
        self._model = model
        self._allow_blanks = allow_blanks
        reading = reading or ReadOptions()
        self._reading = replace(reading, missing=[*model.missing, *(reading.missing or ())])
        if model.is_libsvm and reading.format is None:
            self._reading = replace(self._reading, format="libsvm")

        fitted = model.linear_model()
        self._linear = fitted.without_idle_terms()
        read = set((fitted if reads_every_column else self._linear).encoder.columns)
        self._needed = [column for column in model.columns if column.name in read]
        self._header = [column.name for column in model.columns]
        self._header.insert(model.target_position, model.target)

        rows = as_rows(source)
        self._is_dicts = rows is not None
        self._source = source if rows is None else frame_of_rows(rows, [column.name for column in self._needed])
        self.inspection = Inspection(model, self._needed, counts_drift)
        self.source_name = ""
        self.rows = 0
        self.warnings: list[str] = []
        self.notes: list[str] = []

    def batches(self, extra_outputs: int = 0, to_score: bool = True) -> Iterator[Scored]:
        """Score each batch. An error about the whole file, such as a blank column, comes after the last."""
        batch_rows = min(_BATCH_ROWS, _BATCH_OUTPUTS // (len(self._model.classes) + extra_outputs))
        tables = iter_tables(
            self._source, self._reading, batch_rows=batch_rows, expected=self._header, to_score=to_score
        )
        for table in tables:
            yield self._score(table)
        self._conclude(table)

    def whole(self) -> Scored:
        """Score all the rows at once."""
        scored = self._score(read_table(self._source, self._reading, expected=self._header))
        self._conclude(scored.table)
        return scored

    def outputs(self, explain: int = 0, keep: Sequence[str] = ()) -> Iterator[pa.Table]:
        """The id columns, those to `keep`, `prediction`, a probability for each class, and `explain` reasons."""
        explain = USUAL_REASONS if explain is True else explain
        keep = [keep] if isinstance(keep, str) else keep
        if not 0 <= explain <= MAX_REASONS:
            raise InputError(f"The number of reasons must be from 0 to {MAX_REASONS}, not {explain}.")
        ids = self._model.id_columns
        for table, _, features, probabilities, predicted in self.batches(_OUTPUTS_A_REASON * explain):
            results = result_columns(self._model, probabilities)
            if explain:
                results |= explain_rows(self._linear, table, features, predicted, explain)
            copied = [*(name for name in ids if table.has_column(name)), *map(table.find, keep)]
            headings = copied_headings(self._model, copied, results)
            yield pa.table({heading: table.column(name).stored for name, heading in headings.items()} | results)
        absent = [name for name in ids if not table.has_column(name)]
        if absent and not self._is_dicts:  # whoever sends a dict knows whose it is
            self.warnings.append(f"{table.source} lacks the id column {listed(absent)}, so the output has none.")

    def _score(self, batch: Table) -> Scored:
        if self._is_dicts:
            batch.origin.name = ROWS_NAME
        table = self._matched(batch)
        fields = read_fields(table, self._needed)
        with np.errstate(over="ignore", invalid="ignore"):
            features = self._linear.encoder.encode(fields)
            probabilities = self._linear.probabilities(features)
        if (is_undefined := np.isnan(probabilities).any(axis=1)).any():
            raise InputError(f"The numbers on {table.place(int(is_undefined.argmax()))} are too large to score.")
        self.inspection.count(table, fields, probabilities)
        self.rows += table.n_rows
        return Scored(table, fields, features, probabilities, decide(probabilities, self._model.threshold))

    def _conclude(self, last: Table) -> None:
        self.source_name = last.source
        self.warnings += self.inspection.conclude(last.source, refuses_lost_columns=not self._allow_blanks)
        self.notes += last.notes

    def _matched(self, table: Table) -> Table:
        if (table.matrix is not None) != self._model.is_libsvm:
            kind = "a LIBSVM file" if self._model.is_libsvm else "a table of columns"
            raise InputError(f"The model was fitted on {kind}, and {table.source} is not one.")
        if table.matrix is not None:
            return table
        if not table.has_header and (are_positional(self._header) or self._reading.header is False):
            table = replace(table, cells=table.cells.rename_columns(self._names_by_position(table)))
        absent = [column.name for column in self._needed if not table.has_column(column.name)]
        if len(absent) > 1 and table.has_header:
            raise InputError(f"{table.source} lacks columns that the model needs: {listed(absent, _MOST_NAMED)}.")
        if absent:
            table.column(absent[0])  # raises, suggesting the nearest name
        return table

    def _names_by_position(self, table: Table) -> list[str]:
        """Without a header, a file has the training file's columns in order, with or without the target."""
        unlabelled = [column.name for column in self._model.columns]
        if len(table.columns) not in (len(self._header), len(unlabelled)):
            raise InputError(
                f"{table.source} has no header and {len(table.columns)} columns, so they cannot be matched: the model "
                f"needs {len(unlabelled)}, or {len(self._header)} with the target, in the training file's order."
            )
        if len(table.columns) == len(unlabelled):
            return unlabelled
        if len(unlabelled) == 1:  # a lone column of text can look like two, when each line happens to hold a comma
            cells = set(read_levels(table.column(table.columns[self._model.target_position]).text()).keys) - {BLANK}
            classes = tuple(level_key(str(label)) for label in self._model.classes)
            if cells and not any(cell.startswith(classes) for cell in cells) and self._reading.delimiter is None:
                raise InputError(
                    f"{table.source} has no header and seems to have two columns, but neither holds the labels. Say "
                    f"what separates its cells with {option('delimiter')}; for one column of text, use "
                    f"{option('delimiter', 'tab')}."
                )
        return self._header


def find_drift(model: ModelFile, source: Any, reading: ReadOptions | None) -> Drift:
    """Compare a whole source with the training rows, a batch at a time."""
    scorer = Scorer(model, source, reading, allow_blanks=True, counts_drift=True)
    for _ in scorer.batches(to_score=False):
        pass
    counts = scorer.inspection.drift
    return Drift(
        source=scorer.source_name,
        rows=scorer.rows,
        training=model.training,
        shifts=counts.shifts(),
        unchecked=counts.unchecked(),
        warnings=scorer.warnings,
        notes=scorer.notes,
    )
