"""A text file, perhaps gzipped, as blocks of whole UTF-8 lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.table import Origin

BLOCK_BYTES = 1 << 22
# In order of preference. A few accents fit many code pages, and two files guessed differently share no categories.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CONTROL_BYTES = bytes([*range(2, 9), *range(14, 26)])


def text_blocks(file: BinaryIO, origin: Origin) -> Iterator[bytes]:
    """Yield blocks that end with a line feed, which stands for any line end. Only the last may lack one."""
    rest, first = b"", True
    for text in _decoded(_chunks(file, origin.name), origin):
        data = rest + text
        if first:
            data, first = data.removeprefix(codecs.BOM_UTF8), False
            head = data[:65_536]
            if (
                len(head) - len(head.translate(None, _CONTROL_BYTES)) > len(head) / 100
                or head[:64].count(0) > len(head[:64]) / 4
            ):
                raise _not_text(origin.name)
        end = data.rfind(b"\n") + 1
        if (returned := data.rfind(b"\r", end, -1)) >= 0:  # A last "\r" waits: its "\n" may open the next chunk.
            end = returned + 1
        rest = data[end:]
        limits.check_size(len(rest), limits.MAX_LINE_BYTES, f"A line of {origin.name}", "Is it really a table?")
        if end:
            yield _line_feeds(data[:end])
    if rest:
        yield _line_feeds(rest)


def line_starts(block: bytes) -> Ints:
    """The offset of each line of a block, and then the block's length."""
    starts = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
    return np.concatenate([[0], starts, [len(block)] if block[-1:] not in b"\n" else []]).astype(np.int32)


def slices(block: bytes, starts: Ints) -> pa.StringArray:
    """The text between consecutive offsets, without a copy."""
    return pa.StringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts.astype(np.int32)), pa.py_buffer(block))


def _line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _chunks(file: BinaryIO, name: str) -> Iterator[bytes]:
    chunk = file.read(BLOCK_BYTES)
    if not chunk.startswith(b"\x1f\x8b"):
        while chunk:
            yield chunk
            chunk = file.read(BLOCK_BYTES)
        return
    packed, size = _Counted(chunk, file), 0
    try:
        with gzip.GzipFile(fileobj=packed) as unpacked:
            while chunk := unpacked.read(BLOCK_BYTES):
                size += len(chunk)
                limits.check_packing(size, packed.count, name)
                yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is not a whole gzip file: it is cut off or damaged.") from error


class _Counted(io.RawIOBase):
    """Bytes already read and then the rest of their file, counted. A pipe can neither rewind nor tell its size."""

    def __init__(self, start: bytes, file: BinaryIO) -> None:
        self.start, self.file, self.count = io.BytesIO(start), file, 0

    def read(self, size: int = -1) -> bytes:
        data = self.start.read(size) or self.file.read(size)
        self.count += len(data)
        return data


def _decoded(chunks: Iterator[bytes], origin: Origin) -> Iterator[bytes]:
    first, line = next(chunks, b""), 1
    encoding = origin.options.encoding or _encoding_of(first, origin)
    try:
        for text in codecs.iterdecode(chain([first], chunks), encoding):
            line += text.count("\n")
            yield text.encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{origin.place(line).replace('line', 'Line', 1)} is not {encoding} text: the file is cut off, damaged, "
            "or in another encoding, which --encoding can name (such as cp1252)."
        ) from error


def _encoding_of(chunk: bytes, origin: Origin) -> str:
    whole_letters = next((end for end in range(len(chunk), 0, -4) if chunk[end - 1] < 0x80), len(chunk))
    found = from_bytes(chunk[:whole_letters], cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=np.inf)
    if not found:
        raise _not_text(origin.name)
    encoding = min((match.encoding for match in found), key=_ENCODINGS.index)
    if encoding == "cp1252":
        origin.note(f"{origin.name} was read as {encoding} text. If letters look wrong, use --encoding.")
    return encoding


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is a binary file, or text in an encoding that --encoding must name (such as utf-16-le or cp932). "
        "A table can be delimited text or LIBSVM (plain or gzipped), Parquet or xlsx."
    )
