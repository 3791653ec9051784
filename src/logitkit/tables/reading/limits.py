"""The sizes past which input is refused."""

from logitkit.errors import InputError

MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 10_000_000
MAX_LINE_BYTES = 32_000_000
MAX_TABLE_BYTES = 8_000_000_000
MAX_COLUMN_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_FEATURE_INDEX = 100_000_000
# Real tables shrink 3 to 50 times; only a file of one repeated byte or line comes near deflate's best, 1,030.
MAX_PACKING_RATIO = 500
PACKING_RATIO_FROM_BYTES = 50_000_000


def check_columns(count: int, name: str) -> None:
    """Refuse a table that is too wide."""
    if count > MAX_COLUMNS:
        raise InputError(
            f"{name} has too many columns: the limit is {MAX_COLUMNS:,}. Save data this wide in LIBSVM format."
        )


def check_packing(unpacked: int, packed: int, name: str) -> None:
    """Refuse a file that unpacks out of all proportion."""
    if unpacked > max(PACKING_RATIO_FROM_BYTES, MAX_PACKING_RATIO * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_PACKING_RATIO} times its size, which is the limit. "
            "If it really is a table, unpack it first."
        )


def check_size(size: int, limit: int, what: str, advice: str) -> None:
    """Refuse something of too many bytes."""
    if size > limit:
        readable = f"{limit / 1e9:g} GB" if limit >= 1e9 else f"{limit / 1e6:g} MB"
        raise InputError(f"{what} is larger than the limit of {readable}. {advice}")
