"""Rows that are too many for memory, read in parts on Dask."""
