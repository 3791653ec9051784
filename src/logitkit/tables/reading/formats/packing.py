"""Open a file for reading, and unpack it on the way if it is compressed or in a zip archive."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from logitkit.errors import InputError
from logitkit.tables.reading import limits
from logitkit.text import listed

# Each one's name, the bytes that it starts with, and its reader.
_COMPRESSIONS: list[tuple[str, bytes, Callable[[Any], Any]]] = [
    ("gzip", rb"\x1f\x8b", gzip.open),
    ("bzip2", rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    ("xz", rb"\xfd7zXZ\x00", lzma.open),
]
ZIP_START = b"PK\x03\x04"
_WORKBOOK_MEMBER = re.compile(r"\[Content_Types\]\.xml|xl/.*|mimetype")
_NO_TABLE_MEMBER = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|\..*|(readme|licen[cs]e)(\.\w+)?|.*\.(md|pdf|docx?|html?|names))?"
)
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_SAMPLE_PACKED_BYTES = 1_000_000
_SAMPLE_UNPACKED_BYTES = 32_000_000


@contextmanager
def opened(path: Path, name: str) -> Iterator[io.BufferedReader]:
    """The file's contents, unpacked. What goes wrong in reading them is an `InputError` that gives its `name`."""
    try:
        with path.expanduser().open("rb") as file, _unpacked(file, name) as contents:
            yield contents
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from error


def seekable(file: io.BufferedReader, name: str) -> io.BufferedReader:
    """The file itself or, if it is a pipe or is being unpacked, a copy in memory."""
    if file.seekable():
        return file
    copy = io.BytesIO()
    while chunk := file.read(1 << 22):
        copy.write(chunk)
        limits.check_size(copy.tell(), limits.MAX_TABLE_BYTES, name, "Save it as a plain file.")
    copy.seek(0)
    return io.BufferedReader(copy)


def unpacked_size(path: Path, name: str) -> float:
    """The size of the file's contents in bytes; for a large compressed file, an estimate from its start."""
    size = path.stat().st_size
    with opened(path, name) as file:
        stream = file.raw
        if not isinstance(stream, _Unpacking):
            return size
        if stream.known_size is not None:
            return stream.known_size
        while stream.packed_bytes() < _SAMPLE_PACKED_BYTES and stream.count < _SAMPLE_UNPACKED_BYTES:
            if not file.read(1 << 20):
                return stream.count
        return size * stream.count / stream.packed_bytes()


@contextmanager
def _unpacked(file: io.BufferedReader, name: str) -> Iterator[io.BufferedReader]:
    start = file.peek()
    for kind, signature, decompress in _COMPRESSIONS:
        if re.match(signature, start):
            packed = _Counting(file)
            with decompress(packed) as contents:
                yield io.BufferedReader(_Unpacking(contents, name, kind, packed.tell))
            return
    if start.startswith(ZIP_START):
        with _table_in_archive(seekable(file, name), name) as contents:
            yield contents
    else:
        yield file


@contextmanager
def _table_in_archive(file: io.BufferedReader, name: str) -> Iterator[io.BufferedReader]:
    """The one table in a zip archive; or the archive itself, if it is a workbook."""
    try:
        archive = zipfile.ZipFile(file)
    except (*_DAMAGE, ValueError, NotImplementedError) as error:
        raise InputError(f"{name} is not a whole workbook or zip archive: it is cut off or damaged.") from error
    with archive:
        if any(map(_WORKBOOK_MEMBER.fullmatch, archive.namelist())):
            file.seek(0)
            yield file
            return
        member = _only_table(archive, name)
        try:
            contents = archive.open(member)
        except (*_DAMAGE, RuntimeError) as error:
            raise InputError(f"{name} is damaged or protected by a password. Unpack it first.") from error
        with contents:
            yield io.BufferedReader(_Unpacking(contents, name, "zip", lambda: member.compress_size, member.file_size))


def _only_table(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    members = [member for member in archive.infolist() if not _NO_TABLE_MEMBER.fullmatch(member.filename)]
    if not members:
        raise InputError(f"{name} is a zip archive with no table in it.")
    if len(members) > 1:
        names = listed([PurePosixPath(member.filename).name for member in members])
        raise InputError(f"{name} is a zip archive of several files: {names}. Unpack it, and name those to read.")
    return members[0]


class _Counting(io.RawIOBase):
    """A stream that counts the bytes read from it, which a pipe cannot do for itself."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self.count = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.count

    def readinto(self, buffer: Any) -> int:
        size: int = self._source.readinto(buffer)
        self.count += size
        return size


class _Unpacking(_Counting):
    """A decompressor's output, refused if it is damaged or grows out of all proportion."""

    def __init__(
        self, source: Any, name: str, kind: str, packed_bytes: Callable[[], int], known_size: int | None = None
    ) -> None:
        super().__init__(source)
        self._name = name
        self._kind = kind
        self.packed_bytes = packed_bytes
        self.known_size = known_size

    def readinto(self, buffer: Any) -> int:
        try:
            size = super().readinto(buffer)
        except _DAMAGE as error:
            raise InputError(f"{self._name} is not a whole {self._kind} file: it is cut off or damaged.") from error
        limits.check_packing(self.known_size or self.count, self.packed_bytes(), self._name)
        return size
