"""The exports that need a library which logitkit does not install by itself."""

from collections.abc import Iterator
from contextlib import contextmanager

from logitkit.errors import InputError


@contextmanager
def needs_extra(extra: str, export: str) -> Iterator[None]:
    """Turn a failed import in this block into the command that installs the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"Export to {export} needs the package {error.name}. Install it with: pip install 'logitkit[{extra}]'"
        ) from error
