"""What a pickled model holds beside its own class: builtins, NumPy arrays and the user's own values.

A record such as a `Layout` is saved as the dict of its fields, so that its class can move or be renamed.
"""

import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

Records = Mapping[str, Callable[..., Any]]  # from an attribute's name to what builds its record from the fields

# Version 0.1 saved the records themselves, under these paths.
_RECORDS_OF_VERSION_0_1 = {
    "logitkit.estimators.features": "Layout",
    "logitkit.solvers.descent": "History",
    "logitkit.solvers.walk": "Progress",
}


def plain_state(attributes: Mapping[str, Any], records: Records) -> dict[str, Any]:
    return {name: _fields_of(value) if name in records else value for name, value in attributes.items()}


def restored_state(state: Mapping[str, Any], records: Records) -> dict[str, Any]:
    """From a pickle of today, or of version 0.1."""
    attributes = plain_state(state, records)
    for name, build in records.items():
        if attributes.get(name) is not None:
            attributes[name] = build(**attributes[name])
    return attributes


def _fields_of(record: Any) -> dict[str, Any] | None:
    return record if record is None or isinstance(record, dict) else dict(vars(record))


class _OldRecord:
    """Receives the fields of a record that version 0.1 saved."""


def _accept_old_records() -> None:
    """Unpickling finds a class through `sys.modules`, and imports a model's class before it meets the records."""
    for path, name in _RECORDS_OF_VERSION_0_1.items():
        setattr(sys.modules.setdefault(path, ModuleType(path)), name, _OldRecord)


_accept_old_records()
