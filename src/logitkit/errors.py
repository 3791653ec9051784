"""The errors and warnings that users may want to catch, and how a message names an option.

A message is worded for its reader when it is made. Nothing rewrites it afterwards, so the names and cells that it
quotes reach the user as they were written.
"""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# Any other flag is its option's name, with hyphens for the underscores.
_FLAGS = {"label_map": "--map", "roles": "--role"}
# In Python these are fields of `ReadOptions`, and not arguments of the call.
READ_OPTIONS = ("format", "delimiter", "header", "skip", "encoding", "decimal", "date_order", "sheet", "missing")

# A global and not a context variable, which the threads that read files and fit folds would not inherit.
_is_command_line = False


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and says what to do."""


class SeparationError(InputError):
    """Some terms separate the classes, so they have no finite estimate.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitkit import SeparationError, infer
    >>> try:
    ...     infer("y ~ dose", pd.DataFrame({"dose": [1, 2, 3, 4], "y": [0, 0, 1, 1]}))
    ... except SeparationError as error:
    ...     print("dose" in str(error))
    True
    """


class SeparationWarning(UserWarning):
    """Unpenalised columns separate the classes: the model classifies, but its coefficients have no finite optimum.

    Examples
    --------
    >>> import warnings
    >>> from logitkit import LogisticRegression
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = LogisticRegression(penalty=None).fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    >>> caught[0].category.__name__, model.converged_
    ('SeparationWarning', False)
    """


def option(name: str, value: object = ...) -> str:
    """An option as the reader of a message would type it: a keyword in Python, and a flag on the command line.

    Parameters
    ----------
    name : str
        Python's name for the option.
    value : optional
        A value to show with it. A list or a dict repeats the flag, and True or False make it a switch.

    Examples
    --------
    >>> option("group"), option("firth", True), option("roles", {"zip code": "categorical"})
    ('group=', 'firth=True', "roles={'zip code': 'categorical'}")
    >>> with command_line():
    ...     option("group"), option("firth", True), option("roles", {"zip code": "categorical"})
    ('--group', '--firth', "--role 'zip code=categorical'")
    """
    if _is_command_line:
        return _as_flag(_FLAGS.get(name, "--" + name.replace("_", "-")), value)
    if name in READ_OPTIONS:
        return f"ReadOptions({name}={'...' if value is ... else repr(value)})"
    return f"{name}=" if value is ... else f"{name}={value!r}"


def worded(*, python: str, command: str) -> str:
    """One of two wordings, for the few messages that differ by more than an option's name.

    >>> worded(python="Model.save", command="logitkit fit --out")
    'Model.save'
    """
    return command if _is_command_line else python


@contextmanager
def command_line(is_active: bool = True) -> Iterator[None]:
    """Word the messages that are made inside this block for the command line.

    A task that runs in another process does not inherit that. Send it `is_command_line()` to pass on to here.
    """
    global _is_command_line
    before = _is_command_line
    _is_command_line = is_active
    try:
        yield
    finally:
        _is_command_line = before


def is_command_line() -> bool:
    """Whether messages are being worded for the command line."""
    return _is_command_line


def _as_flag(flag: str, value: object) -> str:
    if value is ... or value is True:
        return flag
    if value is False:
        return "--no-" + flag.removeprefix("--")
    if isinstance(value, Mapping):
        value = [f"{key}={'' if item is None else item}" for key, item in value.items()]
    items = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag} {shlex.quote(str(item))}" for item in items)
