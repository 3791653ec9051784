"""Where the user's data lives: in this process, on Dask, or on a device. Asking imports none of those libraries."""

from typing import Any

import numpy as np

from logitkit.errors import InputError


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask") and hasattr(data, "__dask_graph__")


def is_on_device(data: Any) -> bool:
    """Whether this is an array that NumPy cannot simply view, as it can a PyTorch tensor on the CPU."""
    return (
        hasattr(data, "__dlpack__")
        and not isinstance(data, np.ndarray)
        and str(getattr(data, "device", "cpu")) != "cpu"
    )


def fetched(values: Any) -> Any:
    """Labels, weights or offsets, copied to the host if they are on a device."""
    if type(values) is np.ndarray or not is_on_device(values):
        return values
    from logitkit.data.device import on_host

    return on_host(values)


def require_in_memory(data: Any, who: str) -> None:
    """Refuse data that `who` could use only by copying all of it into this process."""
    if type(data) is np.ndarray:
        return
    if is_dask(data):
        raise InputError(
            f"{who} needs its rows in memory, and does not take a Dask collection. Call .compute() on it, or on a "
            "sample of it. LogisticRegression and LogisticRegressionCV fit Dask collections as they are."
        )
    if is_on_device(data):
        raise InputError(
            f"{who} needs its rows in host memory, and these are on the device {data.device}. Copy them to a NumPy "
            "array. LogisticRegression and LogisticRegressionCV fit device arrays where they are."
        )
