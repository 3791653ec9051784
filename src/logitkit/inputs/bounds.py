"""The option `bounds`, as the lowest and the highest value of each coefficient."""

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inputs.layout import Layout

_NO_LIMITS = (-np.inf, np.inf)


def read_bounds(bounds: Any, layout: Layout) -> tuple[Floats, Floats] | None:
    if bounds is None:
        return None
    limits = np.repeat(np.array(_NO_LIMITS)[:, None], layout.n_coefficients, axis=1)
    if isinstance(bounds, Mapping) or _is_series_of_pairs(bounds):
        _fill_by_name(limits, dict(bounds), layout)
    else:
        for side, given in enumerate(_pair("bounds", bounds)):
            values = _numbers("bounds", layout.in_column_order("bounds", given), _NO_LIMITS[side])
            limits[side] = layout.for_each_coefficient("Each side of bounds", values) if values.ndim else values
    lower, upper = limits
    is_empty = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
    if is_empty.any():
        place = int(is_empty.argmax())
        raise InputError(
            f"The bounds of {layout.coefficient_names()[place]!r} are crossed, so no value lies between them: the "
            f"lower bound is {lower[place]:g} and the upper is {upper[place]:g}. Give them as (lower, upper)."
        )
    return lower, upper


def _is_series_of_pairs(bounds: Any) -> bool:
    """One for two columns would otherwise be unpacked as (lower, upper)."""
    return hasattr(bounds, "loc") and bounds.ndim == 1 and all(isinstance(cell, tuple | list) for cell in bounds)


def _fill_by_name(limits: Floats, bounds: Mapping[Any, Any], layout: Layout) -> None:
    """A key is a column, or one coefficient as `coef_table` names it. An array's columns are numbered from 0."""
    edges = np.cumsum([0, *layout.widths]).tolist()
    spans = {name: slice(place, place + 1) for place, name in enumerate(layout.coefficient_names())}
    columns: Any = layout.names or range(layout.n_features)
    spans |= {name: slice(edges[place], edges[place + 1]) for place, name in enumerate(columns)}
    if unknown := [key for key in bounds if key not in spans]:
        raise InputError(f"bounds names {unknown[0]!r}, which is not a column of X. Those begin {list(columns)[:10]}.")
    # A level's own bounds win over those of its column, wherever they stand in the dict.
    for key in sorted(bounds, key=lambda key: spans[key].start - spans[key].stop):
        name, width = f"bounds[{key!r}]", spans[key].stop - spans[key].start
        for side, given in enumerate(_pair(name, bounds[key])):
            values = _numbers(name, given, _NO_LIMITS[side])
            if values.shape not in ((), (width,)):
                raise InputError(f"Each side of {name} must be a number, or one for each of its {width} coefficients.")
            limits[side, spans[key]] = values


def _pair(name: str, given: Any) -> tuple[Any, Any]:
    if not isinstance(given, str | Set | Mapping):
        with suppress(TypeError, ValueError):
            lower, upper = given
            return lower, upper
    raise InputError(f"{name} must be a pair (lower, upper), such as (0, None), not {given!r}.")


def _numbers(name: str, given: Any, no_limit: float) -> Floats:
    try:
        cells = np.asarray(given, dtype=object)
        values = np.array([no_limit if cell is None else cell for cell in cells.flat], np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, or None for no limit, not {given!r}.") from None
    if np.isnan(values).any():
        raise InputError(f"{name} holds NaN. For no limit, give None or infinity.")
    return values.reshape(cells.shape)
