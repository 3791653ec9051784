"""What a user can say about a file, to settle what the file leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass

from logitkit.errors import InputError, option

FORMATS = ("csv", "parquet", "xlsx", "libsvm", "json", "arff", "feather", "stata", "spss", "sas")
DATE_ORDERS = ("dmy", "mdy", "ymd")
_DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "pipe": "|"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left as None is worked out from the file.

    Parameters
    ----------
    format : {"csv", "parquet", "xlsx", "libsvm", "json", "arff", "feather", "stata", "spss", "sas"}, optional
        ``"csv"`` is any delimited text, and ``"json"`` is JSON lines or an array of records.
    delimiter : str, optional
        One character, or ``"comma"``, ``"semicolon"``, ``"tab"``, ``"pipe"`` or ``"space"`` (any run of blanks).
    header : bool, optional
        Whether the table's first row holds the column names. Without one they are ``c1``, ``c2``, ...
    skip : int, optional
        The number of lines above the table.
    encoding : str, optional
        A Python codec name, such as ``"cp1252"``.
    decimal : {".", ","}, optional
        The decimal mark, for columns whose cells could be read either way.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, for columns whose cells could be read in several ways.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    missing : sequence of str, optional
        Further cells that stand for no value, in any column, such as ``["-999", "Refused"]``. A model remembers them.

    Examples
    --------
    >>> ReadOptions(delimiter="tab", decimal=",").delimiter
    '\\t'
    """

    format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | int | None = None
    missing: Sequence[str] | None = None

    def __post_init__(self) -> None:
        markers = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, markers)) if markers else None)
        _check_choice("format", self.format, FORMATS)
        _check_choice("decimal", self.decimal, (".", ","))
        _check_choice("date_order", self.date_order, DATE_ORDERS)
        if self.skip is not None and (not isinstance(self.skip, int) or self.skip < 0):
            raise InputError(f"{option('skip')} must be a number of lines, 0 or more, not {self.skip!r}.")
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter.isalnum() or delimiter in '"\r\n\0':
                raise InputError(
                    f"{option('delimiter')} must be one punctuation character, or comma, semicolon, tab, pipe or "
                    f"space, not {self.delimiter!r}."
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"{option('encoding', self.encoding)} is not known. Try utf-8, cp1252 or utf-16."
                ) from None


def _check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option(name)} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
