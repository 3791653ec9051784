"""What a formula may call besides formulaic's own transforms."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import C as formulaic_categorical
from formulaic.utils.stateful_transforms import stateful_transform

from logitkit.arrays import Floats
from logitkit.inference.formula.levels import as_categories
from logitkit.inference.formula.splines import SPLINES
from logitkit.text import listed

_EDGE_DIGITS = 3


def _categorical(values: Any, *contrasts: Any, levels: Any = None, **options: Any) -> Any:
    """formulaic's `C`, but whole numbers are labelled as integers and no value is silently coded as the reference."""
    categories = as_categories(pd.Series(values))
    if categories.isna().any():
        raise ValueError("some of its values are missing")
    if levels is not None:
        levels = list(levels)
        if unlisted := [level for level in categories.cat.categories if level not in levels]:
            raise ValueError(f"levels= lacks {listed(unlisted)}")
    return formulaic_categorical(categories, *contrasts, levels=levels, **options)


def _cut(
    x: Any, breaks: Any, labels: Any = None, right: bool = True, include_lowest: bool = False, _state: Any = None
) -> Any:
    """R's `cut`, given the edges or a number of equal bands. Where R gives NA, outside the edges, this is an error."""
    x = np.asarray(x, dtype=float)
    if "edges" not in _state:
        _state["edges"] = np.sort(np.asarray(breaks, dtype=float)) if np.ndim(breaks) else _equal_bands(x, breaks)
    edges = _state["edges"]
    if labels is None:
        labels = _band_names(edges, right, include_lowest, digits=15 if np.ndim(breaks) else _EDGE_DIGITS)
    codes = pd.cut(x, edges, right=right, labels=False)
    if include_lowest:
        codes = np.where(x == edges[0 if right else -1], 0 if right else len(edges) - 2, codes)
    if len(labels) != len(edges) - 1:
        raise ValueError(f"labels must name each of the {len(edges) - 1} bands")
    if np.isnan(codes).any():
        raise ValueError(
            f"the value {x[np.isnan(codes)][0]:g} lies in none of its bands. Widen the outer edges, as far as "
            "-Inf and Inf, or add include_lowest=True"
        )
    bands = pd.Categorical.from_codes(codes.astype(int), labels, ordered=True)
    return pd.Series(bands.remove_unused_categories())


def _equal_bands(x: Floats, count: int) -> Floats:
    if count != int(count) or count < 2:
        raise ValueError("breaks must be the edges, or a number of bands from 2 up")
    edges = np.linspace(x.min(), x.max(), int(count) + 1)
    edges[[0, -1]] += np.array([-1, 1]) * np.ptp(x) / 1000
    return edges


def _band_names(edges: Floats, right: bool, include_lowest: bool, digits: int) -> list[str]:
    while digits < 17 and len({f"{edge:.{digits}g}" for edge in edges}) < len(edges):
        digits += 1
    written = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(written)]
    if include_lowest and right:
        names[0] = "[" + names[0][1:]
    elif include_lowest:
        names[-1] = names[-1][:-1] + "]"
    return names


FUNCTIONS: dict[str, Any] = {
    "C": _categorical,
    "factor": _categorical,
    "cut": stateful_transform(_cut),
    "sqrt": np.sqrt,
    "log1p": np.log1p,
    "Inf": np.inf,
    "TRUE": True,
    "FALSE": False,
    **SPLINES,
}
