"""Where the user's data lives: in this process, on Dask, or on a device. Asking imports no such library."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_array_api_obj

from logitkit.arrays import Array
from logitkit.errors import InputError


def is_dask(data: Any) -> bool:
    return type(data) is not np.ndarray and type(data).__module__.startswith("dask") and hasattr(data, "__dask_graph__")


def is_foreign_array(data: Any) -> bool:
    """Whether this is an array of another library, such as PyTorch, CuPy or JAX."""
    if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack__"):
        return False
    return bool(is_array_api_obj(data))


def is_on_device(data: Any) -> bool:
    """Whether this is an array that NumPy cannot simply view. The host may be "cpu", "cpu:0" or "TFRT_CPU_0"."""
    return is_foreign_array(data) and "cpu" not in str(getattr(data, "device", "cpu")).lower()


def detached(array: Any) -> Any:
    """PyTorch would record every operation for its gradients, and refuse to show NumPy the values."""
    return array.detach() if hasattr(array, "detach") else array


def viewed_by_numpy(array: Any) -> Array:
    """A foreign array in host memory. NumPy has no bfloat16, which float32 holds exactly."""
    array = detached(array)
    if "bfloat16" in str(array.dtype):
        xp = array_namespace(array)
        array = xp.astype(array, xp.float32)
    return np.asarray(array)


def fetched(values: Any) -> Any:
    """Labels, weights or offsets, as a NumPy array if they are another library's."""
    if not is_foreign_array(values):
        return values
    if not is_on_device(values):
        return viewed_by_numpy(values)
    from logitkit.data.tiled import on_host

    xp = array_namespace(values)
    return on_host(xp.astype(values, xp.float64) if xp.isdtype(values.dtype, "real floating") else values)


def in_type_of(X: Any, results: Any) -> Any:
    """Predictions as an array of X's library, on X's device. Labels that it cannot hold, such as text, stay NumPy's."""
    if not is_foreign_array(X) or is_foreign_array(results) or results.dtype.kind not in "biuf":
        return results
    if results.dtype.kind in "iu" and not np.array_equal(results, results.astype(np.int32)):
        return results  # JAX, by default, would silently cut them to 32 bits
    return array_namespace(X).asarray(np.ascontiguousarray(results), device=device(X))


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
