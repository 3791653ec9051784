"""A text file, perhaps gzipped, as blocks of whole UTF-8 lines."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pyarrow as pa

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.tables.reading.table import Origin

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

BLOCK_BYTES = 1 << 22
# What Windows and spreadsheets save besides UTF-8: Unicode, then code pages, commonest first.
_ENCODINGS = [
    *("utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"),
    *("cp1250", "cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
]
_CONTROL_BYTES = bytes([*range(2, 9), *range(14, 26)])


def text_blocks(file: BinaryIO, origin: Origin) -> Iterator[bytes]:
    """Yield blocks that end with a line feed, which stands for any line end. Only the last may lack one."""
    rest, first = b"", True
    for text in _decoded(_chunks(file, origin.name), origin):
        data = rest + text
        if first:
            data, first = data.removeprefix(codecs.BOM_UTF8), False
            head = data[:65_536]
            if len(head) - len(head.translate(None, _CONTROL_BYTES)) > len(head) / 100 or head[:64].count(0) > 48:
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
    """Turn chunks into UTF-8. The encoding is chosen at the first chunk that shows anything but ASCII."""
    encoding, decoder, line = origin.options.encoding, None, 1
    try:
        for chunk in chunks:
            if encoding or not chunk.isascii() or b"\0" in chunk:
                encoding = encoding or _encoding_of(chunk, origin)
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                chunk = decoder.decode(chunk).encode()
            line += chunk.count(b"\n")
            yield chunk
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{origin.place(line).replace('line', 'Line', 1)} is not {encoding} text: the file is cut off, damaged, "
            "or in another encoding, which --encoding can name (such as cp1252)."
        ) from error


def _encoding_of(chunk: bytes, origin: Origin) -> str:
    as_utf8 = chunk.decode(errors="ignore")
    stray_bytes = len(chunk) - len(as_utf8.encode())
    wide = chunk.count(0) > len(chunk) / 4 or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Other encodings hardly ever make valid UTF-8 by chance, so a few stray bytes among it are damage.
    if not wide and stray_bytes * 2 <= len(chunk) - len(as_utf8) - stray_bytes:
        return "utf-8"

    from charset_normalizer import from_bytes

    # Cells of plain ASCII would only dilute the evidence. No code page uses these separators within a letter.
    cells = (cell for cell in dict.fromkeys(re.split(rb'[,;"\t\r\n]', chunk)) if not cell.isascii())
    sample = chunk[:65_536] if wide else b" ".join(islice(cells, 2000))
    candidates = [name for name in _ENCODINGS if name.startswith("cp") != wide]
    found = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False, threshold=1.0)
    if not found:
        raise _not_text(origin.name)
    encoding = min(map(_ranked, found))[1]
    if not encoding.startswith("utf"):
        origin.note(f"{origin.name} was read as {encoding} text. If letters look wrong, use --encoding.")
    return encoding


def _ranked(match: "CharsetMatch") -> tuple[float, str]:
    """Score a reading, lower being likelier. A few accents fit many code pages, so the commoner one is favoured."""
    encoding = min(match.could_be_from_charset, key=_ENCODINGS.index)
    # The library takes symbols for a sign of error, but beside digits they are the opposite.
    has_units = encoding == "cp1252" and re.search(r"[£€] ?\d|\d ?[€°]", str(match))
    return (0.0 if has_units else match.chaos) + 0.02 * _ENCODINGS.index(encoding), encoding


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is a binary file, not a table. Use delimited text or LIBSVM (plain or gzipped), Parquet or xlsx. "
        "If it is text in a rare encoding, name that with --encoding."
    )
