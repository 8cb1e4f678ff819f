"""Whole surveys on Dask."""
