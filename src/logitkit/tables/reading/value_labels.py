"""The labels that Stata, SPSS and SAS give to numeric codes.

The codes stay in the cells, and the labels ride in the Arrow field's metadata. So a column can be read as levels or as
numbers, whichever role it had in training, however few of its codes a later file happens to hold.
"""

import json
import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from logitkit.tables.reading.cells import as_strings

_KEY = b"logitkit.value_labels"
_NO_ANSWER = re.compile(
    r"(?i)\W*(refus(ed|al)( to answer)?|do(n.?t| not) know|dk|not (applicable|asked|answered|stated|ascertained)|"
    r"inapplicable|iap|n/?a|no (answer|response)|missing|unknown|prefer not to (say|answer))\W*"
)


def with_labels(field: pa.Field, labels: Mapping[float, str]) -> pa.Field:
    """A field of codes that carries their labels."""
    pairs = sorted((float(code), label) for code, label in labels.items())
    return field.with_metadata({_KEY: json.dumps(pairs)})


def labels_of(field: pa.Field) -> dict[float, str]:
    """Each code's label, in the order of the codes. It is empty for an ordinary column."""
    metadata = field.metadata
    return dict(json.loads(metadata[_KEY])) if metadata and _KEY in metadata else {}


def as_labels(codes: pa.Array, labels: Mapping[float, str]) -> pa.StringArray:
    """Each code's label, or the code itself where it has none.

    Examples
    --------
    >>> as_labels(pa.array([2, 7, None]), {1.0: "low", 2.0: "high"}).to_pylist()
    ['high', '7', None]
    """
    positions = pc.index_in(codes.cast(pa.float64()), pa.array(list(labels), pa.float64()))
    return pc.coalesce(pa.array(list(labels.values()), pa.string()).take(positions), as_strings(codes))


def unanswered_codes(labels: Mapping[float, str]) -> list[float]:
    """The codes, such as 99 for "Refused", that are no measurement."""
    return [code for code, label in labels.items() if _NO_ANSWER.fullmatch(label)]
