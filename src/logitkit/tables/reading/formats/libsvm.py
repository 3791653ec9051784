"""LIBSVM files: on each line a label, then ``index:value`` pairs."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.cells import mask, matches
from logitkit.tables.reading.formats.text import line_starts, slices
from logitkit.tables.reading.origin import Origin
from logitkit.tables.reading.table import Table
from logitkit.tables.reading.values.number_spellings import PLAIN_NUMBER
from logitkit.text import shown

_PAIR = rf"\d{{1,18}}:{PLAIN_NUMBER}"
_LINE = rf"{PLAIN_NUMBER}(?:\s+{_PAIR})*"
_MULTILABEL_LINE = rf"\d+(?:,\d+)+(?:\s+{_PAIR})*|{_PAIR}(?:\s+{_PAIR})*"  # several labels, or none
_SAMPLE_LINES = 200


def looks_like_libsvm(block: bytes) -> bool:
    """Whether the first lines are mostly LIBSVM's, some of them with a pair.

    Examples
    --------
    >>> looks_like_libsvm(b"+1 3:1 11:0.5\\n-1\\n"), looks_like_libsvm(b"1\\n0\\n")
    (True, False)
    """
    lines = _without_comments(slices(block, line_starts(block)[:_SAMPLE_LINES]), block)
    lines = lines.filter(pc.not_equal(lines, ""))
    sound = matches(lines, f"{_LINE}|{_MULTILABEL_LINE}")
    are_times = matches(lines, r"\S+(?:\s+\d\d?:[0-5]\d)+")  # "7 09:30" is a number and a time
    paired = sound & matches(lines, rf"[^\s:]+(?:\s+{_PAIR})+") & ~are_times
    return bool(paired.any() and sound.mean() >= 0.5)


def libsvm_tables(blocks: Iterable[bytes], origin: Origin) -> Iterator[Table]:
    """Stream a LIBSVM file, given as blocks of whole lines."""
    origin.has_header = False
    line = 1
    for block in blocks:
        lines = _without_comments(slices(block, line_starts(block)), block)
        numbers = line + np.arange(len(lines))
        line += len(lines)
        wanted = numbers > (origin.options.skip or 0)
        empty = mask(pc.equal(lines, ""))
        origin.count("Empty lines and comments skipped", numbers[wanted & empty])
        if (wanted := wanted & ~empty).any():
            yield _parse(lines.filter(wanted), numbers[wanted], origin)


def _without_comments(lines: pa.StringArray, block: bytes) -> pa.StringArray:
    if b"#" in block or b"qid:" in block:  # A query id groups rows for ranking, and is no feature.
        lines = pc.replace_substring_regex(lines, r"#.*|\sqid:\d+", "")
    return pc.ascii_trim_whitespace(lines)


def _parse(lines: pa.StringArray, numbers: Ints, origin: Origin) -> Table:
    from scipy import sparse

    if not (sound := matches(lines, _LINE)).all():
        raise _malformed(lines, int(sound.argmin()), numbers, origin)
    words = pc.ascii_split_whitespace(pc.replace_substring(lines, ":", " "))
    offsets = words.offsets.to_numpy()
    flat = words.values.cast(pa.float64()).to_numpy()
    pairs = np.delete(flat, offsets[:-1]).reshape(-1, 2)
    row_starts = (offsets - np.arange(len(offsets))) // 2

    def refuse(wrong: np.ndarray, starts: Ints, problem: str) -> None:
        if wrong.any():
            row = np.searchsorted(starts, wrong.argmax(), side="right") - 1
            raise InputError(f"On {origin.place(int(numbers[row]))}, {problem}.")

    refuse(np.isinf(flat), offsets, "a number is too large to be finite")
    too_large = pairs[:, 0] > limits.MAX_FEATURE_INDEX
    refuse(too_large, row_starts, f"an index is past the limit of {limits.MAX_FEATURE_INDEX:,}. Renumber the features")
    indices = pairs[:, 0].astype(np.int32)
    shape = (len(lines), int(indices.max(initial=0)) + 1)
    matrix = sparse.csr_array((pairs[:, 1].copy(), indices, row_starts.astype(np.int32)), shape=shape)
    if not matrix.has_canonical_format:
        matrix.sum_duplicates()
        refuse(np.diff(matrix.indptr) != np.diff(row_starts), np.arange(len(lines)), "an index occurs twice")
    return Table(pa.table({"label": flat[offsets[:-1]]}), numbers, origin, matrix)


def _malformed(lines: pa.StringArray, row: int, numbers: Ints, origin: Origin) -> InputError:
    several = matches(lines, _MULTILABEL_LINE) & matches(lines, r"\d+,.*")
    if several.any():
        return InputError(
            f"{origin.name} is multilabel LIBSVM: {origin.row_word} {numbers[several.argmax()]} has several labels, "
            "and a model predicts one class for each row. Write a file for each label, with 1 or 0 in front."
        )
    words = pc.ascii_split_whitespace(lines[row]).values
    fits = np.append(matches(words[:1], PLAIN_NUMBER), matches(words[1:], _PAIR))
    return InputError(
        f"{shown(words[int(fits.argmin())].as_py())} on {origin.place(int(numbers[row]))} does not fit LIBSVM's "
        "form, a number and then index:value pairs. Mend the line, or check whether the file is cut off."
    )
