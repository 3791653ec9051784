"""A fitted model of a table: save it, load it, apply it to later rows, and ship it."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from logitkit.arrays import Floats
from logitkit.errors import InputError, worded
from logitkit.evaluation.effects import MainEffect, PairEffect
from logitkit.export.extras import needs_extra
from logitkit.export.points import PointScale
from logitkit.tables.columns.copies import KnownRows
from logitkit.tables.columns.drivers import Driver
from logitkit.tables.columns.labels import LabelMap
from logitkit.tables.columns.schema import Label
from logitkit.tables.reading import ReadOptions
from logitkit.tables.saving.model_file import ModelFile, read_model_file
from logitkit.tables.saving.output import PathLike, write_text
from logitkit.tables.saving.writing import write_rows
from logitkit.tables.scoring.assessment import Assessment
from logitkit.tables.scoring.drivers import find_drivers, find_effect, find_effects, in_data_units
from logitkit.tables.scoring.formula import formula_of
from logitkit.tables.scoring.labelled import Request, assess, labelled_rows
from logitkit.tables.scoring.rows import RowScorer, as_rows
from logitkit.tables.scoring.scorecard import make_record, measured_again, scorecard_table
from logitkit.tables.scoring.scorer import Scorer, copied_headings, find_drift, is_file, output_of_row
from logitkit.tables.scoring.settings import read_cost

if TYPE_CHECKING:
    import pandas as pd


class DataWarning(UserWarning):
    """Something about the data that may make a result mislead. The command line prints the same sentences."""


class Model:
    """What `train` and `load` return. A `source` below is a path, a DataFrame, a dict or a list of dicts.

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
        self.file = file
        self.fitted_rows = fitted_rows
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
        return self.file.to_json()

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
        source : path, DataFrame, dict or list of dicts
            It needs only the columns that have an effect.
        explain : int, default=0
            How many reasons to add for each row, largest first; True is three. A flagged row gets only those that
            raised its risk.
        keep : sequence of str
            Columns to copy to the result, beside the ids.
        allow_blanks : bool, default=False
            Score a file even if a column is blank far more often than in training. Rows in memory are always scored.
        reading : ReadOptions, optional

        Returns
        -------
        pandas.DataFrame
            The ids, ``prediction``, and ``probability_<class>`` for each class, on a pandas source's own index.
        """
        import pandas as pd

        is_plain_row = isinstance(source, Mapping) and not explain and not keep and reading is None
        if is_plain_row and (found := self._row_scorer.probabilities([source])):
            probabilities, concerns = found
            warn_of(concerns)
            return output_of_row(self.file, source, probabilities).to_pandas()
        scorer = Scorer(self.file, source, reading, allow_blanks=allow_blanks or not is_file(source))
        scored = pa.concat_tables(scorer.outputs(explain, keep)).to_pandas()
        warn_of(scorer.warnings)
        return scored.set_axis(source.index) if isinstance(source, pd.DataFrame) else scored

    def predict_proba(self, source: Any, *, allow_blanks: bool = False, reading: ReadOptions | None = None) -> Floats:
        """The probabilities alone, with a row for each row and a column for each of `classes`.

        A dict is scored in microseconds, to the same bits as in a batch.

        Examples
        --------
        >>> import pandas as pd
        >>> from logitkit import train
        >>> marks = pd.DataFrame({"hours": [1, 2, 2, 3, 4, 5, 5, 6] * 20, "passed": [0, 0, 1, 0, 1, 0, 1, 1] * 20})
        >>> train(marks, "passed").predict_proba({"hours": 4}).shape
        (1, 2)
        """
        rows = as_rows(source)
        if rows is not None and reading is None and (scored := self._row_scorer.probabilities(rows)):
            probabilities, concerns = scored
            warn_of(concerns)
            return probabilities
        scorer = Scorer(self.file, source, reading, allow_blanks=allow_blanks or not is_file(source))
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
        scorer = Scorer(self.file, source, reading, allow_blanks=allow_blanks)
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
        by: str | None = None,
        weight: str | None = None,
        group: str | None = None,
        time: str | None = None,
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
        by : str, optional
            Also give the results for each segment or period of this column.
        weight, group, time : str, optional
            The columns that weigh the rows, and whose groups or periods the intervals allow for. By default they are
            those of training, if the source has them.

        Returns
        -------
        Assessment
        """
        prices = read_cost(cost) or self.file.cost
        asked = Request(source, target, label_map, prices, weight, group, time, by, allow_blanks, reading)
        assessment = assess(self.file, asked, self.fitted_rows, [*self.inputs, *paths_among([source])])
        warn_of(assessment.warnings)
        return assessment

    def drift(self, source: Any, *, reading: ReadOptions | None = None) -> "pd.DataFrame":
        """How far the score and each used column have moved from the training rows. It needs no labels, and streams.

        Parameters
        ----------
        source, reading
            As in `predict`.

        Returns
        -------
        pandas.DataFrame
            Indexed by column, with ``score`` first. ``psi`` is the population stability index. ``status`` is stable
            (under 0.1), moderate (under 0.25), large, too few rows, or not checked; ``change`` names the range whose
            share moved the most.

        Examples
        --------
        >>> import pandas as pd
        >>> from logitkit import train
        >>> marks = pd.DataFrame({"hours": [1, 2, 2, 3, 4, 5, 5, 6] * 20, "passed": [0, 0, 1, 0, 1, 0, 1, 1] * 20})
        >>> train(marks, "passed").drift(marks[marks["hours"] > 3])["status"].to_dict()
        {'score': 'large', 'hours': 'large'}
        """
        return find_drift(self.file, source, reading).table()

    def scorecard(
        self,
        points: float = 600,
        odds: float = 50,
        doubling: float = 20,
        *,
        data: Any = None,
        reading: ReadOptions | None = None,
    ) -> "pd.DataFrame":
        """The model as a few ranges for each column, with whole points to add up. More points is less risk.

        Parameters
        ----------
        points, odds : float, default=600 and 50
            A total of `points` stands for odds of `odds` to 1 against the positive class.
        doubling : float, default=20
            The points that double those odds.
        data : path or DataFrame, optional
            Labelled rows on which to measure what the card costs, in place of the training rows. A format 1 model
            needs them, and takes its ranges from them.
        reading : ReadOptions, optional

        Returns
        -------
        pandas.DataFrame
            ``column``, ``range`` and ``points``, with the base points first; of three or more classes, also ``class``.
            ``attrs["summary"]`` says how to read it and what it costs in AUC and log-loss, and ``attrs["cost"]`` has
            those figures.

        Examples
        --------
        >>> import pandas as pd
        >>> from logitkit import train
        >>> loans = pd.DataFrame({"home": ["own", "rent"] * 200, "bad": [0, 1, 0, 0, 0, 1, 1, 1] * 50})
        >>> train(loans, "bad", penalty="none").scorecard()
           column      range  points
        0  (base)  every row     487
        1    home        own      32
        2    home       rent     -32
        3    home  any other       0
        """
        scale = PointScale(points, odds, doubling)
        record = self.file.scorecard
        if record is None:
            formula_of(self.file)  # refuses a column that has no ranges, by name
        if data is not None:
            rows, scorer = labelled_rows(self.file, Request(data, reading=reading))
            warn_of(scorer.warnings)
            record = measured_again(self.file, record, rows, scale) if record else make_record(self.file, rows, [scale])
            return scorecard_table(self.file, record, scale, f"rows of {scorer.source_name}")
        if record is None:
            raise InputError(
                "This model's file holds no scorecard, as it is of format 1 or has very many columns or classes. "
                f"Give labelled rows to make one from, with {worded(python='data=', command='--data')}."
            )
        return scorecard_table(self.file, record, scale)

    def to_sql(self, table: str | Sequence[str], dialect: str = "duckdb", *, keep: Sequence[str] = ()) -> str:
        """One ``SELECT`` that scores a table in the database, with the columns that `predict` writes.

        Parameters
        ----------
        table : str or sequence of str
            The table's name, such as ``"loans"`` or ``"risk.loans"``; or its parts, if one of them holds a dot.
        dialect : {"duckdb", "sqlite", "postgres", "bigquery", "snowflake", "spark"}, default="duckdb"
        keep : sequence of str
            Columns to copy to the result, beside the ids.

        Returns
        -------
        str
            The whole encoding is inside it. A model with a text column is refused. It needs ``logitkit[sql]``.

        Examples
        --------
        >>> import pandas as pd
        >>> from logitkit import train
        >>> loans = pd.DataFrame({"home": ["own", "rent"] * 200, "bad": [0, 1, 0, 0, 0, 1, 1, 1] * 50})
        >>> "'rent'" in train(loans, "bad").to_sql("risk.loans", dialect="postgres")
        True
        """
        formula = formula_of(self.file)
        with needs_extra("sql", "SQL"):
            from logitkit.export.sql.query import write_query
        copied = [*self.file.id_columns, *([keep] if isinstance(keep, str) else keep)]
        return write_query(formula, table, dialect, copied_headings(self.file, copied))

    def to_onnx(self) -> bytes:
        """The model as ONNX, with the whole encoding inside. It needs ``logitkit[onnx]``.

        Returns
        -------
        bytes
            Each used column is an input of shape (rows, 1), under its name: double, with NaN for a blank, or string,
            with "" for a blank. The output ``probabilities`` has a column for each of `classes`.

        Examples
        --------
        >>> import onnxruntime, pandas as pd
        >>> from logitkit import train
        >>> loans = pd.DataFrame({"home": ["own", "rent"] * 200, "bad": [0, 1, 0, 0, 0, 1, 1, 1] * 50})
        >>> session = onnxruntime.InferenceSession(train(loans, "bad", penalty="none").to_onnx())
        >>> session.run(["probabilities"], {"home": [["Rent"]]})[0].round(2)
        array([[0.25, 0.75]])
        """
        formula = formula_of(self.file)
        with needs_extra("onnx", "ONNX"):
            from logitkit.export.onnx.model import write_model
        return write_model(formula)

    def drivers(self) -> list[Driver]:
        """The columns and pairs by how much they move predictions, each with its main effects in the data's units."""
        return find_drivers(self.file.linear_model())

    def effect(self, term: str | Sequence[str], /) -> MainEffect | PairEffect:
        """What a column, or a pair of columns, adds to the log-odds, as `logitkit.plot.effect` draws it."""
        return find_effect(self.file, term)

    def effects(self) -> list[MainEffect | PairEffect]:
        """The effect of each column but a text, of each part of a date, and of each pair, strongest first."""
        return find_effects(self.file)

    def coef_table(self) -> "pd.DataFrame":
        """The intercept and each feature's coefficient, in the data's units, for each class that has its own.

        A category's coefficients are differences from its average over the training rows. A curve has a row for each
        knot, which holds the whole effect there.
        """
        import pandas as pd

        linear = self.file.linear_model()
        coef, intercept = in_data_units(linear)
        names = ["(intercept)", *linear.encoder.feature_names()]
        return pd.DataFrame(np.vstack([intercept, coef.T]), names, self.classes[-len(coef) :])

    @cached_property
    def _row_scorer(self) -> RowScorer:
        return RowScorer(self.file)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_row_scorer"}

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
    """The sources that are files, and the files in those that are lists."""
    entries = (entry for source in sources for entry in (source if isinstance(source, list | tuple) else [source]))
    return [Path(entry).expanduser().absolute() for entry in entries if isinstance(entry, str | os.PathLike)]
