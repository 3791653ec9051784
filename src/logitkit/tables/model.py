"""A fitted model of a table: save it, load it, and apply it to later files."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.tables.columns.copies import KnownRows
from logitkit.tables.columns.labels import LabelMap, class_codes, read_labels
from logitkit.tables.columns.schema import Label
from logitkit.tables.reading import ReadOptions
from logitkit.tables.saving.model_file import ModelFile, read_model_file
from logitkit.tables.saving.output import PathLike, write_text
from logitkit.tables.saving.writing import write_rows
from logitkit.tables.scoring.assessment import Assessment, baseline_warnings, left_out_warnings, measure
from logitkit.tables.scoring.drivers import Driver, find_drivers, in_data_units
from logitkit.tables.scoring.scorer import Scorer, linear_model
from logitkit.tables.scoring.settings import read_cost

if TYPE_CHECKING:
    import pandas as pd

_TELLING_SHARE = 0.05  # of a test's rows that were fitted too


class DataWarning(UserWarning):
    """Something about the data that may make a result mislead. The command line prints the same sentences."""


class Model:
    """What `train` and `load` return. A `source` below is a path or a DataFrame.

    Attributes
    ----------
    classes : list
        The labels. Of two, the positive one is last.
    positive, threshold
        The class that is flagged, and the probability that flags it. None for three or more classes.
    columns : dict of str to str
        Each column's role.
    file : ModelFile
        All that is saved.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from logitkit import train
    >>> wine = load_wine(as_frame=True).frame
    >>> model = train(wine, "target")
    >>> model.predict(wine.tail(2)).round(1)
         prediction  probability_0  probability_1  probability_2
    176           2            0.0            0.0            1.0
    177           2            0.0            0.0            1.0
    """

    def __init__(self, file: ModelFile, inputs: Iterable[Any] = (), fitted_rows: KnownRows | None = None) -> None:
        self.file, self.fitted_rows = file, fitted_rows
        self.inputs = paths_among(inputs)

    @property
    def classes(self) -> list[Label]:
        return list(self.file.classes)

    @property
    def positive(self) -> Label | None:
        return self.file.positive

    @property
    def threshold(self) -> float | None:
        return self.file.threshold

    @property
    def columns(self) -> dict[str, str]:
        return {column.name: column.role for column in self.file.columns}

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically, and never over a file that it came from."""
        write_text(path, self.to_json(), self.inputs)

    def to_json(self) -> str:
        """The text of the model file."""
        return self.file.model_dump_json(indent=1) + "\n"

    def predict(
        self,
        source: Any,
        *,
        explain: int = 0,
        keep: Sequence[str] = (),
        allow_blanks: bool = False,
        reading: ReadOptions | None = None,
    ) -> "pd.DataFrame":
        """Score every row, in order.

        Parameters
        ----------
        source : path or DataFrame
        explain : int, default=0
            How many of each row's strongest contributions to add. True is three.
        keep : sequence of str
            Columns to copy to the result, beside the ids.
        allow_blanks : bool, default=False
            Go on even if a column is blank far more often than in training.
        reading : ReadOptions, optional

        Returns
        -------
        pandas.DataFrame
            The ids, ``prediction``, and ``probability_<class>`` for each class, on a pandas source's own index.
        """
        import pandas as pd

        scorer = Scorer(self.file, source, reading, allow_blanks)
        scored = pa.concat_tables(scorer.outputs(explain, keep)).to_pandas()
        warn_of(scorer.warnings)
        return scored.set_axis(source.index) if isinstance(source, pd.DataFrame) else scored

    def predict_proba(self, source: Any, *, allow_blanks: bool = False, reading: ReadOptions | None = None) -> Floats:
        """The probabilities alone, with a column for each of `classes`."""
        scorer = Scorer(self.file, source, reading, allow_blanks)
        probabilities = np.vstack([batch.probabilities for batch in scorer.batches()])
        warn_of(scorer.warnings)
        return probabilities

    def predict_to_file(
        self,
        source: Any,
        out: PathLike,
        *,
        explain: int = 0,
        keep: Sequence[str] = (),
        allow_blanks: bool = False,
        reading: ReadOptions | None = None,
    ) -> int:
        """As `predict`, but streamed to a .csv, .csv.gz or .parquet file. Returns the number of rows."""
        scorer = Scorer(self.file, source, reading, allow_blanks)
        write_rows(scorer.outputs(explain, keep), out, [*self.inputs, *paths_among([source])])
        warn_of(scorer.warnings)
        return scorer.rows

    def evaluate(
        self,
        source: Any,
        *,
        target: str | None = None,
        label_map: LabelMap | None = None,
        cost: Mapping[str, float] | str | None = None,
        allow_blanks: bool = False,
        reading: ReadOptions | None = None,
    ) -> Assessment:
        """Measure the model, at its saved threshold, on labelled rows. Nothing is tuned.

        Parameters
        ----------
        source, allow_blanks, reading
            As in `predict`.
        target : str, optional
            The column of labels, if it is named otherwise than in training.
        label_map : mapping, optional
            Other spellings of the classes, such as ``{"Y": "Yes"}``. An unknown label is an error.
        cost : mapping, optional
            ``{"miss": 5, "false_alarm": 1}``, to price the mistakes otherwise than in training.

        Returns
        -------
        Assessment
        """
        prices = read_cost(cost) or self.file.cost
        if prices and self.positive is None:
            raise InputError(f"--cost needs two classes, and the model has {len(self.classes)}.")
        scorer = Scorer(self.file, source, reading, allow_blanks)
        parts, seen = [], 0
        for table, fields, _, probabilities, predicted in scorer.batches(to_score=False):
            column = table.column(table.find(target or self.file.target))
            y = class_codes(column, read_labels(column, label_map), self.file.classes)
            if self.fitted_rows is not None:
                seen += self.fitted_rows.count_among(fields, y)
            parts.append((y[y >= 0], probabilities[y >= 0], predicted[y >= 0]))
        y, probabilities, predicted = map(np.concatenate, zip(*parts, strict=True))
        if not len(y):
            raise InputError(f"No row of {table.source} has a label in {column.name!r}. To score it, use predict.")
        evaluation, left_out = measure(self.file, y, probabilities, predicted, prices), scorer.rows - len(y)
        concerns = (
            baseline_warnings(evaluation) + left_out_warnings(left_out, column.name, table.source) + scorer.warnings
        )
        if paths_among([source]) and (table.source, len(y)) == (self.file.training.source, self.file.training.rows):
            concerns.append(f"{table.source} seems to be the training file, on which the figures are too good.")
        elif seen >= _TELLING_SHARE * len(y):
            concerns.append(
                f"{seen:,} of the {len(y):,} rows of {table.source} were also fitted, so the figures are too good."
            )
        warn_of(concerns)
        return Assessment(
            model=self.file,
            evaluation=evaluation,
            source=table.source,
            rows=len(y),
            rows_left_out=left_out,
            method=f"the rows of {table.source}",
            cost=prices,
            warnings=concerns,
            notes=scorer.notes,
            inputs=[*self.inputs, *paths_among([source])],
        )

    def drivers(self) -> list[Driver]:
        """The columns by how much they move predictions, each with its main effects in the data's units."""
        return find_drivers(linear_model(self.file))

    def coef_table(self) -> "pd.DataFrame":
        """The intercept and each feature's coefficient, in the data's units, for each class that has its own.

        A category's coefficients are differences from its average over the training rows.
        """
        import pandas as pd

        linear = linear_model(self.file)
        coef, intercept = in_data_units(linear)
        names = ["(intercept)", *linear.encoder.feature_names()]
        return pd.DataFrame(np.vstack([intercept, coef.T]), names, self.classes[-len(coef) :])

    def __repr__(self) -> str:
        used = sum(column.is_used for column in self.file.columns)
        return (
            f"<Model of {self.file.target!r}: {len(self.classes)} classes, {used} columns, threshold {self.threshold}>"
        )


def load(path: PathLike) -> Model:
    """Open a model that `train` or ``logitkit fit`` saved. It predicts the same bits as before it was saved.

    Parameters
    ----------
    path : str or path
        A model file. It is plain JSON, and is validated; nothing in it is executed.

    Returns
    -------
    Model

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_wine
    >>> from logitkit import load, train
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     train(load_wine(as_frame=True).frame, "target").save(f"{folder}/wine.json")
    ...     load(f"{folder}/wine.json").classes
    [0, 1, 2]
    """
    return Model(read_model_file(path), [path])


def warn_of(concerns: Iterable[str]) -> None:
    """Raise each sentence as a warning, in the name of whoever called the public function."""
    for concern in concerns:
        warnings.warn(concern, DataWarning, stacklevel=3)


def paths_among(sources: Iterable[Any]) -> list[Path]:
    """The sources that are files."""
    return [Path(source).expanduser().absolute() for source in sources if isinstance(source, str | os.PathLike)]
