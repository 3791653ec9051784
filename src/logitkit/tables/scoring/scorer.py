"""Apply a model to a later file, batch by batch. Columns are matched by name, and no row is dropped or moved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.columns.fields import BLANK, Fields, level_key, read_fields, read_levels
from logitkit.tables.columns.labels import listed
from logitkit.tables.reading import ReadOptions, Table, iter_tables
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.drift import Drift
from logitkit.tables.scoring.reasons import explain_rows

USUAL_REASONS = 3
MAX_REASONS = 100
_BATCH_ROWS = 100_000
_BATCH_OUTPUTS = 2_000_000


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


def linear_model(model: ModelFile) -> LinearModel:
    """A model file's coefficients, as arrays."""
    return LinearModel(Encoder(model.encodings), np.array(model.coefficients), np.array(model.intercepts))


class Scorer:
    """One pass over one file. `warnings` and `notes` are complete once the last batch has been taken."""

    def __init__(self, model: ModelFile, source: Any, reading: ReadOptions | None, allow_blanks: bool) -> None:
        self._model, self._source, self._allow_blanks = model, source, allow_blanks
        reading = reading or ReadOptions()
        self._reading = replace(reading, missing=[*model.missing, *(reading.missing or ())])
        self._linear = linear_model(model)
        encoded = {encoding.column for encoding in model.encodings}
        self._needed = [column for column in model.columns if column.name in encoded]
        self._header = [column.name for column in model.columns]
        self._header.insert(model.target_position, model.target)
        self.rows = 0
        self.warnings: list[str] = []
        self.notes: list[str] = []

    def batches(self, extra_outputs: int = 0, to_score: bool = True) -> Iterator[Scored]:
        """Score each batch. An error about the whole file, such as a blank column, comes after the last."""
        model, drift, reading = self._model, Drift(self._model), self._reading
        if model.is_libsvm and reading.format is None:
            reading = replace(reading, format="libsvm")
        batch_rows = min(_BATCH_ROWS, _BATCH_OUTPUTS // (len(model.classes) + extra_outputs))
        for batch in iter_tables(
            self._source, reading, batch_rows=batch_rows, expected=self._header, to_score=to_score
        ):
            table = self._matched(batch)
            fields = read_fields(table, self._needed)
            drift.count(table, fields)
            with np.errstate(over="ignore", invalid="ignore"):
                features = self._linear.encoder.encode(fields)
                probabilities = self._linear.probabilities(features)
            if (undefined := np.isnan(probabilities).any(axis=1)).any():
                raise InputError(f"The numbers on {table.place(int(undefined.argmax()))} are too large to score.")
            self.rows += table.n_rows
            yield Scored(table, fields, features, probabilities, decide(probabilities, model.threshold))
        self.warnings += drift.conclude(table.source, self._allow_blanks)
        self.notes += table.notes

    def outputs(self, explain: int = 0, keep: Sequence[str] = ()) -> Iterator[pa.Table]:
        """The id columns, those to `keep`, `prediction`, a probability for each class, and `explain` reasons."""
        explain, keep = USUAL_REASONS if explain is True else explain, [keep] if isinstance(keep, str) else keep
        if not 0 <= explain <= MAX_REASONS:
            raise InputError(f"The number of reasons must be from 0 to {MAX_REASONS}, not {explain}.")
        ids = [column.name for column in self._model.columns if column.role == "id"]
        classes = self._model.classes
        for table, _, features, probabilities, predicted in self.batches(4 * explain):
            results = {"prediction": pa.array(classes).take(predicted)}
            results |= {f"probability_{label}": pa.array(probabilities[:, at]) for at, label in enumerate(classes)}
            if explain:
                results |= explain_rows(self._linear, table, features, predicted, explain)
            copied: dict[str, pa.Array] = {}
            for name in dict.fromkeys([*(name for name in ids if name in table.columns), *map(table.find, keep)]):
                heading = name
                while heading in results or heading in copied:
                    heading = f"input_{heading}"
                copied[heading] = table.column(name).stored
            yield pa.table(copied | results)
        if absent := [name for name in ids if name not in table.columns]:
            self.warnings.append(f"{table.source} lacks the id column {listed(absent)}, so the output has none.")

    def _matched(self, table: Table) -> Table:
        if (table.matrix is not None) != self._model.is_libsvm:
            kind = "a LIBSVM file" if self._model.is_libsvm else "a table of columns"
            raise InputError(f"The model was fitted on {kind}, and {table.source} is not one.")
        if table.matrix is not None:
            return table
        if not table.has_header and (_is_numbered(self._header) or self._reading.header is False):
            table = replace(table, cells=table.cells.rename_columns(self._names_by_position(table)))
        absent = [column.name for column in self._needed if column.name not in table.columns]
        if len(absent) > 1 and table.has_header:
            raise InputError(f"{table.source} lacks columns that the model needs: {listed(absent, 10)}.")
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
                    f"{table.source} has no header and seems to have two columns, but neither holds the labels. "
                    "Say what separates its cells with --delimiter; for one column of text, use --delimiter tab."
                )
        return self._header


def _is_numbered(names: Sequence[str]) -> bool:
    return all(name == f"c{position}" for position, name in enumerate(names, 1))
