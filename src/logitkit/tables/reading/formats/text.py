"""A text file as blocks of whole UTF-8 lines."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain, filterfalse, islice
from typing import BinaryIO

import chardet
import numpy as np
import pyarrow as pa

from logitkit.arrays import Ints
from logitkit.errors import InputError, option
from logitkit.tables.reading import limits
from logitkit.tables.reading.origin import Origin

BLOCK_BYTES = 1 << 22
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# UTF-8, and the code pages in which Windows and Excel save text around the world.
_ENCODINGS = (
    "utf-8", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp874", "cp932", "cp949", "gb18030", "big5hkscs", "euc_jis_2004",
)  # fmt: skip
# A pound sign or a few accents fit many code pages about equally well, and chardet has no option to prefer one.
_WESTERN_HEAD_START = 0.012
_SAMPLE_LINES = 2_000
_WORD_BREAKS = bytes.maketrans(b",;\t\r\n", b"     ")
_WORD = re.compile(rb"[^ ]+ ?")  # with its space, or a last "m³" would pass for a Chinese character that was cut off
_CONTROL_BYTES = bytes([*range(2, 9), *range(14, 26)])


def text_blocks(file: BinaryIO, origin: Origin) -> Iterator[bytes]:
    """Yield blocks that end with a line feed, which stands for any line end. Only the last may lack one."""
    texts = _decoded(file, origin)
    first = next(texts, b"").removeprefix(codecs.BOM_UTF8)
    if _is_binary(first):
        raise _not_text(origin.name)
    rest = b""
    for text in chain([first], texts):
        data = rest + text
        # A last "\r" waits: its "\n" may open the next chunk.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        rest = data[end:]
        limits.check_size(len(rest), limits.MAX_LINE_BYTES, f"A line of {origin.name}", "Is it really a table?")
        if end:
            yield _line_feeds(data[:end])
    if rest:
        yield _line_feeds(rest)


def line_starts(block: bytes) -> Ints:
    """The offset of each line of a block, and then the block's length."""
    starts = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
    unfinished = [len(block)] if block and not block.endswith(b"\n") else []
    return np.concatenate([[0], starts, unfinished]).astype(np.int32)


def slices(block: bytes, starts: Ints) -> pa.StringArray:
    """The text between consecutive offsets, without a copy."""
    return pa.StringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts.astype(np.int32)), pa.py_buffer(block))


def _line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _decoded(file: BinaryIO, origin: Origin) -> Iterator[bytes]:
    first = file.read(BLOCK_BYTES)
    encoding = origin.options.encoding or _declared_encoding(first) or _encoding_of(first, origin)
    line = 1
    try:
        for text in codecs.iterdecode(chain([first], iter(lambda: file.read(BLOCK_BYTES), b"")), encoding):
            line += text.count("\n")
            yield text.encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"Line {line} of {origin.name} is not {encoding} text: the file is cut off, damaged, or in another "
            f"encoding. Name that, as in {option('encoding', 'cp1252')}."
        ) from error


def _declared_encoding(chunk: bytes) -> str | None:
    return next((encoding for mark, encoding in _BYTE_ORDER_MARKS.items() if chunk.startswith(mark)), None)


def _encoding_of(chunk: bytes, origin: Origin) -> str:
    # chardet weighs only its first 16 kB, as prose. Given a table's digits, it takes a header's "Größe" for Chinese.
    lines = islice(filterfalse(bytes.isascii, io.BytesIO(chunk)), _SAMPLE_LINES)
    words = dict.fromkeys(_WORD.findall(b"".join(lines).translate(_WORD_BREAKS)))
    sample = b"".join(word for word in words if not word.isascii())
    guesses = chardet.detect_all(sample, ignore_threshold=True, compat_names=False, include_encodings=_ENCODINGS)
    confidences = {guess["encoding"]: guess["confidence"] for guess in guesses}
    confidences["cp1252"] = confidences.get("cp1252", 0) + _WESTERN_HEAD_START
    encoding = max(confidences, key=confidences.__getitem__)
    if encoding is None:
        raise _not_text(origin.name)
    if encoding != "utf-8":
        origin.note(f"{origin.name} was read as {encoding} text. If letters look wrong, use {option('encoding')}.")
    return encoding


def _is_binary(text: bytes) -> bool:
    head = text[:65_536]
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    start = text[:64]
    return controls > len(head) / 100 or start.count(0) > len(start) / 4


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is a binary file, or text in an encoding that must be named, as in {option('encoding', 'utf-16-le')}. "
        "A table can be delimited text, Parquet, xlsx, JSON lines, Feather, ARFF, LIBSVM, Stata, SPSS or SAS."
    )
