"""How fields become features. An encoding is learned from training rows, and saved as it is.

Each kind knows its own effects, drift and export: `base.BaseEncoding` lists what a new kind must give.

Numbers on a straight line are standardised. Indicators and tf-idf rows already have a natural scale and keep it: giving
them unit variance would lift the penalty from exactly the rare levels and words that need it most.
"""

from typing import Annotated

from pydantic import Field

from logitkit.tables.columns.encodings.bags import SparseEncoding, WordEncoding
from logitkit.tables.columns.encodings.category import CategoryEncoding, rows_for_own_level
from logitkit.tables.columns.encodings.curve import CurveEncoding
from logitkit.tables.columns.encodings.number import NumberEncoding
from logitkit.tables.columns.encodings.pair import PairEncoding
from logitkit.tables.columns.fields import Bag, FieldName, Levels, Values

__all__ = [
    "CategoryEncoding",
    "CurveEncoding",
    "Encoding",
    "NumberEncoding",
    "PairEncoding",
    "SparseEncoding",
    "WordEncoding",
    "learn_encoding",
    "rows_for_own_level",
]

Encoding = Annotated[
    NumberEncoding | CurveEncoding | CategoryEncoding | PairEncoding | WordEncoding | SparseEncoding,
    Field(discriminator="kind"),
]


def learn_encoding(name: FieldName, values: Values, least_rows: int | None = None) -> Encoding | None:
    """The linear model's encoding of a field, or None if these rows show nothing to learn from."""
    if isinstance(values, Levels):
        return CategoryEncoding.learn(name, values, least_rows)
    if isinstance(values, Bag):
        is_words = any(isinstance(term, str) for term in values.terms[:1])
        return WordEncoding.learn(name, values) if is_words else SparseEncoding.learn(name, values)
    return NumberEncoding.learn(name, values)
