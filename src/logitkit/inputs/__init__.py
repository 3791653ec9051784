"""The user's X, y and weights, checked once, whether in memory, on Dask or on a device."""
