"""What is known about a file as a whole: how its columns are written, and the notes for the user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from logitkit.arrays import Ints
from logitkit.tables.reading.options import ReadOptions

DateUnit = Literal["D", "s", "ms", "us", "ns"]


@dataclass(frozen=True)
class CellFormat:
    """What a column holds and how it is written. ``dataclasses.asdict`` makes it JSON, and Pydantic takes it as is.

    Attributes
    ----------
    kind : {"number", "date", "text", "empty"}
        Booleans are text (``true``, ``false``).
    decimal : {".", ","} or None
        The decimal mark, if the column showed one.
    unit : str or None
        ``"%"`` (the value is then a fraction), a currency or a unit such as ``"kg"``, if the numbers carry one; or
        ``"h:mm"`` for times of day, whose value is in hours.
    date_order : {"dmy", "mdy", "ymd"} or None
        The order in dates such as 01/02/2024, if the column has any.
    date_unit : {"D", "s", "ms", "us", "ns"} or None
        For dates that are written as numbers: days since 1899-12-30, as in a spreadsheet, or a Unix time's unit.
    keeps_case : bool
        Whether levels that differ only in letter case, such as the genotypes Aa and aa, are different levels.

    Examples
    --------
    >>> CellFormat("number", decimal=",")
    CellFormat(kind='number', decimal=',', unit=None, date_order=None, date_unit=None, keeps_case=False)
    """

    kind: Literal["number", "date", "text", "empty"]
    decimal: str | None = None
    unit: str | None = None
    date_order: str | None = None
    date_unit: DateUnit | None = None
    keeps_case: bool = False


@dataclass
class Origin:
    """What all the batches of one file share: its name, the notes, and the conventions settled so far."""

    name: str
    options: ReadOptions
    row_word: str = "row"
    delimiter: str | None = None
    has_header: bool = True
    to_score: bool = False  # whether rows of empty cells are kept, as each row is to get a score
    blank_rows: set[int] = field(default_factory=set)  # the numbers of those kept, in a file of several columns
    remarks: list[str] = field(default_factory=list)
    formats: dict[str, CellFormat] = field(default_factory=dict)
    proven_marks: set[str] | None = None  # the decimal marks that the file's columns show
    proven_orders: set[str] | None = None  # likewise, the orders of day, month and year
    _counts: Counter[str] = field(default_factory=Counter)
    _firsts: dict[str, int] = field(default_factory=dict)

    def place(self, number: int) -> str:
        """Name a line or row by its number."""
        return f"{self.row_word} {number} of {self.name}"

    def note(self, remark: str) -> None:
        """Record a remark, once."""
        if remark not in self.remarks:
            self.remarks.append(remark)

    def count(self, what: str, numbers: Ints | Sequence[int]) -> None:
        """Add lines or rows to the running count of a kind of row."""
        if len(numbers):
            self._counts[what] += len(numbers)
            self._firsts[what] = min(int(numbers[0]), self._firsts.get(what, int(numbers[0])))

    def notes(self) -> tuple[str, ...]:
        """The remarks and the counts, as sentences."""
        sentences = list(self.remarks)
        for what, count in self._counts.items():
            place = self.place(self._firsts[what])
            sentences.append(f"{what}: {count:,} (the first is {place})." if count > 1 else f"{what}: 1 ({place}).")
        return tuple(sentences)
