"""A fit as dicts, lists and NumPy arrays, so that a pickle of it names no class that could move."""

from dataclasses import is_dataclass
from typing import Any

from logitkit.additive.terms import AdditiveFit, Curve, LevelAxis, LevelEffects, NumberAxis, PairCells, PairGrid

# Saved pickles hold these names.
_RECORDS: dict[str, type] = {
    "fit": AdditiveFit,
    "curve": Curve,
    "levels": LevelEffects,
    "grid": PairGrid,
    "cells": PairCells,
    "number axis": NumberAxis,
    "level axis": LevelAxis,
}
_NAMES = {record: name for name, record in _RECORDS.items()}


def to_plain(value: Any) -> Any:
    if is_dataclass(value):
        return {"kind": _NAMES[type(value)], **{name: to_plain(part) for name, part in vars(value).items()}}
    return type(value)(map(to_plain, value)) if isinstance(value, list | tuple) else value


def from_plain(value: Any) -> Any:
    if isinstance(value, dict):
        return _RECORDS[value["kind"]](**{name: from_plain(part) for name, part in value.items() if name != "kind"})
    return type(value)(map(from_plain, value)) if isinstance(value, list | tuple) else value
