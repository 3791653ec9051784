"""Writing results: a file appears whole or not at all, and never in the place of an input."""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from logitkit.errors import InputError
from logitkit.tables.saving.termination import removed_on_termination, scratch_folder

PathLike = str | os.PathLike[str]

STANDARD_OUTPUT = "standard output"


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse outputs that cannot be written or would destroy something. Call it before long work.

    An input may be a folder or a pattern. None is skipped.
    """
    paths = [Path(path).expanduser() for path in outputs if path is not None]
    sources = _input_files(inputs) if paths else []
    taken: list[Path] = []
    for output in paths:
        if any(_same_file(output, source) for source in sources):
            raise InputError(f"{output} is an input of this run, so it is not overwritten. Choose another name.")
        if any(_same_file(output, other) for other in taken):
            raise InputError(f"{output} is named for two outputs. Give each its own name.")
        if output.is_dir():
            raise InputError(f"{output} is a folder. Give the name of a file to write.")
        if not _is_stream(output):
            folder = output.resolve().parent
            if not folder.is_dir():
                raise InputError(f"Cannot write {output}: there is no folder {output.parent}. Create it first.")
            if not os.access(folder, os.W_OK) or (output.exists() and not os.access(output, os.W_OK)):
                raise InputError(f"Cannot write {output}: permission denied. Choose another place.")
        taken.append(output)


@contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block ends without an error."""
    check_outputs([path], inputs)
    path = Path(path).expanduser()
    with _spooled(path) if _is_stream(path) else _replacing(path) as scratch:
        yield scratch


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    target = path.resolve()
    scratch = target.with_name(f".logitkit-{uuid.uuid4().hex}.part")
    with removed_on_termination(scratch), naming_errors(path, instead_of=scratch):
        try:
            scratch.touch()
            if target.exists():
                shutil.copymode(target, scratch)  # before any data is in it: a private file stays private
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def _spooled(stream: Path) -> Iterator[Path]:
    """A stream cannot take back what it has been given, so it gets nothing until everything is written."""
    with scratch_folder() as folder:
        scratch = folder / "output"
        with naming_errors(scratch):
            yield scratch
        descriptor = _descriptor(stream)
        with naming_errors(stream), scratch.open("rb") as written:
            if descriptor == 1:
                sys.stdout.flush()
            # To open /dev/stdout afresh would empty a file that the shell opened for appending.
            with stream.open("wb") if descriptor is None else open(descriptor, "wb", closefd=False) as file:
                shutil.copyfileobj(written, file)


@contextmanager
def naming_errors(name: PathLike, instead_of: Path | None = None) -> Iterator[None]:
    """Give this name to an `OSError` that has none, as a full disk's has not, or that names a scratch file."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename) == str(instead_of)):
            raise OSError(error.errno, os.strerror(error.errno), os.fspath(name)) from error
        raise


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write `text` to `path` as UTF-8, atomically, unless `path` is one of `inputs`."""
    write_texts({Path(path): text}, list(inputs))


def write_texts(texts: Mapping[Path, str], inputs: Collection[PathLike | None] = ()) -> None:
    """Write several files, none of which appears until all are complete."""
    with ExitStack() as stack:
        for path, text in texts.items():
            stack.enter_context(atomic_output(path, inputs)).write_text(text, encoding="utf-8", newline="\n")


def _input_files(inputs: Iterable[PathLike | None]) -> list[Path]:
    from logitkit.tables.reading.file_names import find_files  # which loads Arrow

    files = []
    for source in inputs:
        with suppress(InputError):  # An input that is gone cannot be overwritten, and reading it will say so.
            if found := find_files(source):
                files += found.paths
    return files


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _is_stream(path: Path) -> bool:
    """A device, a pipe or a file that is open already, which must be written to and never replaced."""
    return _descriptor(path) is not None or path.is_char_device() or path.is_fifo()


def _descriptor(path: Path) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/3 stands for."""
    name = os.path.abspath(path)
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", name):
        return int(numbered[1])
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)
