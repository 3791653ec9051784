"""Where an out-of-core fit runs, and how its rows wait between passes."""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logitkit.errors import InputError, option

CONNECT_SECONDS = 5
WORKER_SECONDS = 20
_LARGEST_KEPT = 1_000_000_000  # bytes in one partition


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Make this scheduler Dask's current one. With None, whichever is current stays so."""
    if address is None:
        yield
        return
    from distributed import Client, KilledWorker

    advice = "Check the address that `dask scheduler` printed, such as tcp://10.0.0.5:8786."
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError(f"{option('scheduler')} is empty. {advice}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}. {advice}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address!r} has no workers. Start one: dask worker {address}") from None
        try:
            yield
        except (KilledWorker, CancelledError) as error:
            raise InputError(f"The cluster at {address!r} could not finish the fit: {error}") from None


@dataclass(frozen=True)
class Stream:
    """`step` of each item of `source`, worked out afresh on every pass. `size` is about what they all take."""

    source: Iterable[Any]
    size: int
    step: Callable[[Any], Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.source) if self.step is None else map(self.step, self.source)

    def __sizeof__(self) -> int:
        """Dask spills and moves a partition by its size."""
        return self.size if isinstance(self.source, tuple) else sys.getsizeof(self.source)

    def then(self, step: Callable[[Any], Any]) -> "Stream":
        return Stream(self, self.size, step)

    def kept(self) -> "Stream":
        """Worked out once and kept in memory, unless that is too much for one task."""
        return Stream(tuple(self), self.size) if self.size <= _LARGEST_KEPT else self


@dataclass(frozen=True)
class Spool:
    """Saves `source` to a scratch file on the first pass, and reads that on the later ones."""

    source: Iterable[Any]
    path: Path

    def __iter__(self) -> Iterator[Any]:
        if self.path.exists():
            with self.path.open("rb") as saved:
                while saved.peek(1):
                    yield pickle.load(saved)
            return
        unfinished = self.path.with_suffix(".part")
        with unfinished.open("wb") as file:
            for item in self.source:
                pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
                yield item
        unfinished.replace(self.path)
