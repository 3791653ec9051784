"""The user's X, where it is an array on a device."""

import numpy as np
from array_api_compat import array_namespace, device

from logitkit.arrays import Floats
from logitkit.data.device import DeviceMatrix, device_centre_of
from logitkit.data.device_rows import DeviceRows
from logitkit.data.rows import Block, Rows
from logitkit.errors import InputError
from logitkit.inputs.features import Features
from logitkit.inputs.layout import Layout
from logitkit.inputs.location import detached


class DeviceFeatures(Features):
    def matrix(self, weights: Floats | None = None) -> DeviceMatrix:
        X = self.numbers
        return DeviceMatrix(X, np.zeros(X.shape[1]) if weights is None else device_centre_of(X, weights))

    def rows(self, block: Block, n_classes: int, threads: int) -> Rows:
        return DeviceRows(block, n_classes)

    def worst_cell(self) -> tuple[int, int]:
        return self.matrix().worst_cell()


def read_device_features(X: object) -> DeviceFeatures:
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
    return DeviceFeatures(array, {}, Layout(array.shape[1]))
