"""What every encoding answers. `coef` is always the encoding's own coefficients, of shape (outputs, width)."""

from abc import abstractmethod
from collections.abc import Container, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from logitkit.arrays import Floats, Ints
from logitkit.evaluation.effects import MainEffect, PairEffect
from logitkit.export.formula import Axis, Effects, FieldSource, Lookup, Term
from logitkit.tables.columns.bins import BLANK_NAME, Distribution, FieldRecord, Ranges
from logitkit.tables.columns.drivers import Driver
from logitkit.tables.columns.fields import Fields, positions_in
from logitkit.tables.columns.schema import Record
from logitkit.tables.columns.watches import Watch
from logitkit.tables.reading import Table

_CELL_WIDTH = 80
_BAND = 1.959963984540054  # standard errors on either side of a 95% band


class Slots(NamedTuple):
    """The few features that each row has, and their values: two arrays of (rows, 1 or more). -1 is no feature."""

    features: Ints
    values: Floats

    def matrix(self, width: int) -> Any:
        is_present = self.features >= 0
        index_type = np.int32 if self.features.size < 2**31 else np.int64
        starts = np.zeros(len(self.features) + 1, index_type)
        np.cumsum(is_present.sum(axis=1), out=starts[1:])
        parts = self.values[is_present], self.features[is_present].astype(index_type), starts
        return sparse.csr_array(parts, shape=(len(self.features), width))


class BaseEncoding(Record):
    """One term of a model: how some fields become features, and what coefficients on those features mean."""

    # Whether the features add up to one reason for a row's score. Each of a text's words is a reason by itself.
    is_one_reason: ClassVar[bool] = True
    # Whether the features are few enough, beside the number of them that a row has, to be stored densely.
    may_be_dense: ClassVar[bool] = False
    # Whether `features` gives a dense array, and not a sparse one.
    is_dense: ClassVar[bool] = False
    # Whether the features are indicators of levels, exactly one of which is set in each training row.
    has_levels: ClassVar[bool] = False

    @property
    @abstractmethod
    def sides(self) -> tuple["FieldEncoding", ...]:
        """The encoding of each field that it reads: itself, or the two sides of a pair."""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(side.column for side in self.sides)

    @property
    @abstractmethod
    def title(self) -> str:
        """The term's name."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of features."""

    @abstractmethod
    def feature_names(self) -> list[str]:
        """A name for each feature, in the data's terms."""

    @abstractmethod
    def features(self, fields: Fields) -> Any:
        """A dense or CSR array of (rows, width). A row's features never depend on the other rows."""

    @abstractmethod
    def drivers(self, coef: Floats) -> list[Driver]:
        """The term's weight, and its main effects in words."""

    @abstractmethod
    def effect(self, coef: Floats, errors: Floats | None, classes: Sequence[Any]) -> MainEffect | PairEffect | None:
        """The term as it is drawn, or None if it has no picture. `errors` are the coefficients' standard errors."""

    @abstractmethod
    def exported(self, coef: Floats) -> Term:
        """The term in the vocabulary of the exports. Raises `InputError` if that cannot express it."""

    @abstractmethod
    def ranges(self, fields: Fields, coef: Floats, weights: Floats) -> list[Ranges]:
        """For each side, a few ranges within which the term varies little over these rows."""

    def reasons(self, table: Table, rows: Ints, features: Ints) -> pa.Array:
        """Name the term, such as "age = 45", for each of `rows`. `features` has the one that is meant in each."""
        named = [side.named_cells(table, rows) for side in self.sides]
        return pc.binary_join_element_wise(*named, " and ")

    def average_effect(self, coef: Floats) -> Floats:
        """What can be taken from every coefficient and added to the intercept, to centre the term."""
        return np.zeros(len(coef))

    def in_data_units(self, coef: Floats) -> tuple[Floats, Floats]:
        """The coefficients with any standardising undone, and what that adds to the intercepts."""
        return coef, np.zeros(len(coef))

    def carried_over(self, old: "BaseEncoding", coef: Floats) -> Floats:
        """Coefficients that have much the effect that `coef` had on `old`, an encoding of the same fields."""
        places = positions_in(old.feature_names(), self.feature_names())
        return np.where(places >= 0, coef[:, places], 0)


class FieldEncoding(FieldRecord, BaseEncoding):
    """An encoding of one field."""

    # The roles and parts of the columns that it can encode.
    suits: ClassVar[frozenset[tuple[str, str]]]
    binned_as: ClassVar[str]  # the kind of its bins
    reads_libsvm: ClassVar[bool] = False
    # What becomes of a blank, for a warning.
    blank_note: ClassVar[str] = ""

    @property
    def sides(self) -> tuple["FieldEncoding", ...]:
        return (self,)

    @property
    def source(self) -> FieldSource:
        return FieldSource(self.column, self.part)

    @abstractmethod
    def encode(self, values: Any) -> Any:
        """As `features`, given the field's values."""

    def features(self, fields: Fields) -> Any:
        return self.encode(fields.values[self.field])

    @abstractmethod
    def distribution(self, values: Any, weights: Floats | None) -> Distribution | None:
        """How these training values are spread, for later files to be compared with. None if that says nothing."""

    def implied_distribution(self) -> Distribution | None:
        """The distribution, if the encoding itself holds enough to give it. A format 1 file has no other."""
        return None

    def watch(self, known: Distribution | None = None) -> Watch:
        """A new counter of what is strange in a later file. `known` is the training distribution."""
        return Watch()

    def known_keys(self) -> Container[str]:
        """The levels that are not new."""
        return ()

    def is_suited_to(self, roles: Mapping[str, str]) -> bool:
        return (roles.get(self.column), self.part) in self.suits

    def named_cells(self, table: Table, rows: Ints) -> pa.Array:
        cells = table.column(self.column).text().take(rows).fill_null(BLANK_NAME)
        return pc.binary_join_element_wise(self.title, pc.utf8_slice_codeunits(cells, 0, _CELL_WIDTH), " = ")


def effects_by_feature(coef: Floats) -> list[Effects]:
    return [tuple(effects) for effects in coef.T.tolist()]


def lookup_of(axis: Axis, coef: Floats) -> Lookup:
    return Lookup((axis,), {(slot,): effects for slot, effects in enumerate(effects_by_feature(coef))})


def with_band(coef: Floats, errors: Floats | None) -> tuple[Floats, Floats | None, Floats | None]:
    """The values and the two ends of their band, with no axis of classes where there is one output."""
    if len(coef) == 1:
        coef = coef[0]
        errors = None if errors is None else errors[0]
    if errors is None:
        return coef, None, None
    return coef, coef - _BAND * errors, coef + _BAND * errors


def check_terms(terms: list[Any], *companions: list[float]) -> None:
    if not terms or len(set(terms)) != len(terms):
        raise ValueError("its terms must be distinct, and at least one")
    if any(len(companion) != len(terms) for companion in companions):
        raise ValueError("its lists differ in length")
