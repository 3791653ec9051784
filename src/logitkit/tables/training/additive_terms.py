"""Between a table's fields and the additive model: its columns on the way in, and its terms on the way out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logitkit.additive.terms import (
    AdditiveFit,
    Axis,
    Categories,
    Column,
    Curve,
    LevelEffects,
    NumberAxis,
    PairCells,
    PairGrid,
    Term,
)
from logitkit.arrays import Floats, Ints
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.columns.encodings import CategoryEncoding, CurveEncoding, Encoding, PairEncoding
from logitkit.tables.columns.fields import Bag, FieldName, Fields, Levels
from logitkit.tables.training.column_stats import ColumnStats


@dataclass(frozen=True)
class TermColumns:
    """The fields that get terms, by position, with each category's levels. Text stays linear, in `text`."""

    names: list[FieldName]
    categories: dict[FieldName, CategoryEncoding]
    text: Encoder

    @classmethod
    def learn(cls, fields: Fields, stats: ColumnStats | None = None) -> "TermColumns":
        """From these rows alone, or with the levels of all the rows that `stats` counted."""
        names = []
        categories = {}
        for name, values in fields.values.items():
            if isinstance(values, Levels):
                levels = _counted(name, values, stats)
                # A date with no time of day has no hours, and most dates of a small table have no season.
                if name.part != "value" and CategoryEncoding.learn(name, levels) is None:
                    continue
                categories[name] = CategoryEncoding.unpooled(name, levels)
            if not isinstance(values, Bag):
                names.append(name)
        bags = {name: values for name, values in fields.values.items() if isinstance(values, Bag)}
        return cls(names, categories, Encoder.learn(Fields(fields.n_rows, dict(bags.items()))))

    @property
    def least_width(self) -> int:
        """The number of features, with one for each curve."""
        levels = sum(encoding.width for encoding in self.categories.values())
        return len(self.names) - len(self.categories) + levels + self.text.width

    def values(self, fields: Fields) -> list[Column]:
        columns: list[Column] = []
        for name in self.names:
            values: Any = fields.values[name]
            if encoding := self.categories.get(name):
                columns.append(Categories(encoding.features_of_keys(values)[values.codes], encoding.width))
            else:
                columns.append(values)
        return columns

    def words(self, fields: Fields) -> Any:
        return self.text.encode(fields) if self.text.width else None

    def model_of(
        self, fit: AdditiveFit, fields: Fields, weights: Floats | None, stats: ColumnStats | None = None
    ) -> LinearModel:
        """The fit as encodings and coefficients. `fields` are its training rows, or a sample of those in `stats`."""
        writer = _TermWriter(self, fields, weights, stats)
        encodings = []
        coefs = []
        errors = []
        for term in fit.terms:
            encoding, coef = writer.encoded(term)
            encodings.append(encoding)
            coefs.append(coef)
            errors.append(term.errors if isinstance(term, Curve | LevelEffects) else np.zeros_like(coef))
        return LinearModel(
            Encoder([*encodings, *self.text.encodings]),
            np.hstack([*coefs, fit.linear_coef]),
            fit.intercept,
            errors=np.hstack([*errors, np.zeros_like(fit.linear_coef)]),
        )


@dataclass(frozen=True)
class _TermWriter:
    columns: TermColumns
    fields: Fields
    weights: Floats | None
    stats: ColumnStats | None

    def encoded(self, term: Term) -> tuple[Encoding, Floats]:
        """A term's encoding, and its coefficients."""
        names = [self.columns.names[position] for position in term.columns]
        if isinstance(term, Curve):
            return self._curve(names[0], term.axis), term.values
        if isinstance(term, LevelEffects):
            return self.columns.categories[names[0]], term.values
        if isinstance(term, PairCells):
            first, second = (self.columns.categories[name] for name in names)
            return PairEncoding.on_cells(first, second, term.cells, self.fields, self.weights), term.values
        return self._grid(names, term)

    def _grid(self, names: list[FieldName], term: PairGrid) -> tuple[PairEncoding, Floats]:
        first, second = (self._side(name, axis) for name, axis in zip(names, term.axes, strict=True))
        cells = np.indices((first.width, second.width)).reshape(2, -1).T
        encoding = PairEncoding.on_cells(first, second, cells, self.fields, self.weights)
        return encoding, term.values.reshape(len(term.values), -1)

    def _side(self, name: FieldName, axis: Axis) -> CurveEncoding | CategoryEncoding:
        if isinstance(axis, NumberAxis):
            return self._curve(name, axis)
        values: Any = self.fields.values[name]
        levels = _counted(name, values, self.stats)
        position_of_code: Ints = np.flatnonzero(levels.counts())
        return CategoryEncoding.with_others(name, levels, position_of_code[axis.levels])

    def _curve(self, name: FieldName, axis: NumberAxis) -> CurveEncoding:
        numbers: Any = self.fields.values[name]
        curve = CurveEncoding.on_knots(name, numbers, axis.knots, axis.specials, self.weights)
        return curve if self.stats is None else curve.model_copy(update=self.stats.number_facts(name))


def _counted(name: FieldName, levels: Levels, stats: ColumnStats | None) -> Levels:
    return levels if stats is None else stats.levels(name, levels)
