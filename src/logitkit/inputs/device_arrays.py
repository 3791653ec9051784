"""Checks on an X that is an array on a device."""

from typing import Any

from array_api_compat import array_namespace, device

from logitkit.errors import InputError
from logitkit.inputs.location import detached


def checked_device_array(X: object) -> Any:
    xp = array_namespace(X)
    array = detached(X)
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(f"X must be two-dimensional, with rows and columns, not of shape {tuple(array.shape)}.")
    if not xp.isdtype(array.dtype, ("bool", "integral", "real floating")):
        raise InputError(f"X must hold real numbers, not {array.dtype}.")
    try:
        has_doubles = xp.zeros(1, dtype=xp.float64, device=device(array)).dtype == xp.float64
    except (TypeError, ValueError):
        has_doubles = False
    if not has_doubles:
        raise InputError(
            f"The device {device(array)} has no float64, without which sums over many rows lose the optimum. "
            "Copy X to a NumPy array."
        )
    return array
