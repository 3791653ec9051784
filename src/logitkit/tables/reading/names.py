"""Column names: tidying them, matching them, and suggesting the nearest."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence, Set

from logitkit.errors import InputError, option
from logitkit.text import listed, shown


def name_key(name: str) -> str:
    """What is left of a name once letter case, spaces and underscores are ignored."""
    if name.isascii() and name.isprintable():  # the same, several times faster
        return name.lower().replace(" ", "").replace("_", "")
    return re.sub(r"[\s_\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def count_names(rows: Sequence[Sequence[str]], keys: Set[str]) -> list[int]:
    """How many of the names with these keys each row holds, up to the first row that holds them all."""
    counts = []
    for row in rows:
        counts.append(len(keys & set(map(name_key, row))) if keys else 0)
        if counts[-1] == len(keys):
            break
    return counts


def no_such_column(name: str, columns: Sequence[str], source: str = "The table") -> InputError:
    """Build the error for a column that is not there, suggesting the nearest one.

    Parameters
    ----------
    name : str
        The name that was asked for.
    columns : sequence of str
        The names that exist.
    source : str
        What holds the columns, as the subject of a sentence.

    Examples
    --------
    >>> print(no_such_column("Chrun", ["tenure", "Churn"]))
    The table has no column 'Chrun'. Did you mean 'Churn'?
    """
    by_key = {name_key(column): column for column in columns}
    nearest = difflib.get_close_matches(name_key(name), by_key, n=1)
    if are_positional(columns):
        advice = (
            f"It was read as having no header, so its columns are c1 to {columns[-1]}; "
            f"if it has one, use {option('header', True)}."
        )
    elif nearest:
        advice = f"Did you mean {shown(by_key[nearest[0]])}?"
    else:
        advice = f"Its columns are {listed(columns, most=12, width=30)}."
    return InputError(f"{source} has no column {shown(name)}. {advice}")


def are_positional(names: Sequence[str]) -> bool:
    """Whether these are the names that a file with no header gets."""
    return bool(names) and all(re.fullmatch(r"c\d+", name) for name in names)


def column_names(cells: Sequence[str], expected: Sequence[str] = ()) -> list[str]:
    """Make header cells into distinct names, in the expected spelling where only case or spacing differs.

    Examples
    --------
    >>> column_names(["", " AGE ", "x", "x"], expected=["Age"])
    ['c1', 'Age', 'x', 'x_2']
    """
    names = [" ".join(unicodedata.normalize("NFC", cell).replace("\ufeff", "").split()) for cell in cells]
    taken = set(names)
    seen = Counter[str]()
    for position, name in enumerate(names):
        stem = name or f"c{position + 1}"
        if not name or seen[stem]:
            name = stem
            while name in taken:
                seen[stem] = max(seen[stem], 1) + 1
                name = f"{stem}_{seen[stem]}"
            names[position] = name
            taken.add(name)
        seen[stem] = max(seen[stem], 1)
    return _spelled_as(names, expected)


def _spelled_as(names: list[str], expected: Sequence[str]) -> list[str]:
    """Give a name the expected spelling, unless another column has as good a claim to it."""
    wanted = set(expected)
    absent = {name_key(name): name for name in sorted(wanted.difference(names))}
    if not absent:
        return names
    spare = Counter(name_key(name) for name in names if name not in wanted)
    return [name if name in wanted or spare[name_key(name)] > 1 else absent.get(name_key(name), name) for name in names]
