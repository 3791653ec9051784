"""Remove scratch files when the process is told to stop, which would otherwise skip every ``finally``."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_scratch_paths: list[Path] = []


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder that is removed when the block ends, or on SIGTERM."""
    with tempfile.TemporaryDirectory(prefix="logitkit-") as folder, removed_on_termination(Path(folder)):
        yield Path(folder)


@contextmanager
def removed_on_termination(path: Path) -> Iterator[None]:
    """Within the block, SIGTERM and SIGHUP remove this file or folder before they end the process.

    A program that has its own handler keeps it, and only the main thread may set one.
    """
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in _SIGNALS if is_main and signal.getsignal(number) is signal.SIG_DFL]
    _scratch_paths.append(path)
    try:
        for number in unhandled:
            signal.signal(number, _remove_and_stop)
        yield
    finally:
        _scratch_paths.remove(path)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _remove_and_stop(number: int, _frame: object) -> None:
    """Raising an exception instead would wait for each thread's task, and SIGKILL might come first."""
    for path in list(_scratch_paths):
        with suppress(OSError):
            if path.is_dir():
                # Once the folder has another name, the threads that still run can add nothing to it.
                shutil.rmtree(path.rename(path.with_name(path.name + "-ended")))
            else:
                path.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # A container's first process ignores a signal that has no handler.
