"""Compiled kernels on disk, where any fault costs a recompile and nothing else.

Numba's own store trusts what it reads, so a damaged file crashes the process. It also numbers its files through a
shared index, so two processes that compile at once can each be handed the other's machine code.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 32


class CheckedFiles:
    """A file for each signature, which holds its own key and checksum, and appears whole or not at all."""

    def __init__(self, folder: str, name: str, source_stamp: Any) -> None:
        self._folder = Path(folder)
        self._name = name
        self._version = (numba.__version__, source_stamp)

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        digest = hashlib.sha256(repr((signature, processor)).encode()).hexdigest()
        return self._folder / f"{self._name}.{digest[:16]}.nbc"

    def load(self, key: Any) -> Any:
        """None if there is no sound entry for this key."""
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, body = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(body).digest():
            return None
        # Another version's entry may name classes that are gone, so it is not unpickled.
        version, entry = pickle.loads(body)
        if version != self._version:
            return None
        stored_key, compiled = pickle.loads(entry)
        return compiled if stored_key == key else None

    def save(self, key: Any, compiled: Any) -> None:
        body = pickle.dumps((self._version, dumps((key, compiled))))
        unfinished = self._folder / f"{uuid4().hex}.tmp"
        try:
            unfinished.write_bytes(hashlib.sha256(body).digest() + body)
            unfinished.replace(self._path(key))
        finally:
            unfinished.unlink(missing_ok=True)


class KernelCache(FunctionCache):  # type: ignore[misc, unused-ignore]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file: Any = CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # the disk is full, or the folder is gone
            super().save_overload(sig, data)
