"""Writing results: a file appears whole or not at all, and never in the place of an input."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from logitkit.errors import InputError

PathLike = str | os.PathLike[str]


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse outputs that cannot be written or would destroy something. Call it before long work; None is skipped."""
    sources = [Path(path).expanduser() for path in inputs if path is not None]
    taken: list[Path] = []
    for output in (Path(path).expanduser() for path in outputs if path is not None):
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
    if _is_stream(path):
        yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".logitkit-{uuid.uuid4().hex}.part")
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


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write `text` to `path` as UTF-8, atomically, unless `path` is one of `inputs`."""
    write_texts({Path(path): text}, list(inputs))


def write_texts(texts: Mapping[Path, str], inputs: Collection[PathLike | None] = ()) -> None:
    """Write several files, none of which appears until all are complete."""
    with ExitStack() as stack:
        for path, text in texts.items():
            stack.enter_context(atomic_output(path, inputs)).write_text(text, encoding="utf-8", newline="\n")


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/null, which must be written to and never replaced."""
    return path.is_char_device() or path.is_fifo()
