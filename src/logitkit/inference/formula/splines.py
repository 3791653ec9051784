"""Splines in a formula, with the knots and the columns that R gives them.

formulaic passes `_state`, in which a call keeps what it learned from the fitted rows.
"""

from typing import Any

import numpy as np
from formulaic.transforms import basis_spline
from formulaic.utils.stateful_transforms import stateful_transform
from scipy.interpolate import BSpline

from logitkit.arrays import Floats

# Every function whose columns together are one curve, and mean nothing alone.
CURVES = ("bs", "ns", "rcs", "cr", "cs", "cc", "poly")

_DEGREE = 3
_HARRELL_KNOTS = 5
_HEAVY_TIE = 0.05
_FEW_ROWS = 100
_OUTER_RANK = 5


def _b_spline(x: Any, *arguments: Any, extrapolation: str = "extend", _state: Any = None, **options: Any) -> Any:
    """formulaic's, but beyond the fitted range the end pieces go on, as in R."""
    return basis_spline(x, *arguments, extrapolation=extrapolation, _state=_state, **options)


def _natural_spline(
    x: Any, df: int | None = None, knots: Any = None, boundary_knots: Any = None, _state: Any = None
) -> dict[int, Floats]:
    """R's `splines::ns`: cubic between the boundary knots, and straight beyond them."""
    x = np.asarray(x, dtype=float)
    if "knots" not in _state:
        _state["knots"] = _natural_knots(x, df, knots, boundary_knots)
    ends = _state["knots"][[0, -1]]
    padded = np.pad(_state["knots"], _DEGREE, mode="edge")
    # The first B-spline is left out, as the intercept stands for it.
    splines = np.eye(len(padded) - _DEGREE - 1)[:, 1:]
    # Of the rest, keep the combinations that have no curvature at either end.
    end_curvatures = BSpline(padded, splines, _DEGREE)(ends, nu=2)
    straight_ended = np.linalg.qr(end_curvatures.T, mode="complete")[0][:, 2:]
    curves = BSpline(padded, splines @ straight_ended, _DEGREE)
    inside = np.clip(x, *ends)
    return _numbered(curves(inside) + curves(inside, nu=1) * (x - inside)[:, None])


def _natural_knots(x: Floats, df: int | None, knots: Any, boundary_knots: Any) -> Floats:
    """All the knots in order. The inner ones are at evenly spaced quantiles unless given."""
    if (df is None) == (knots is None):
        raise ValueError("ns needs either df or knots, as in ns(x, df=3)")
    low, high = (x.min(), x.max()) if boundary_knots is None else sorted(boundary_knots)
    if df is None:
        inner = np.sort(np.atleast_1d(np.asarray(knots, dtype=float)))
    elif df != int(df) or df < 1:
        raise ValueError("df must be a whole number, 1 or more")
    else:
        inner = np.quantile(x[(low <= x) & (x <= high)], np.arange(1, df) / df)
        # A quantile that falls on a boundary moves an eighth of the way to its neighbour.
        if (inner == low).any() and (inner > low).any():
            inner[inner == low] += (inner[inner > low].min() - low) / 8
        if (inner == high).any() and (inner < high).any():
            inner[inner == high] -= (high - inner[inner < high].max()) / 8
    if not low < high or not ((low < inner) & (inner < high)).all():
        raise ValueError(f"the knots must lie strictly between {low:g} and {high:g}. Give them with knots=[...]")
    return np.concatenate([[low], inner, [high]])


def _restricted_cubic_spline(x: Any, knots: Any = _HARRELL_KNOTS, _state: Any = None) -> dict[int, Floats]:
    """`rms::rcs`, given the knots or their number: x itself, and a cubic for each knot but the last two."""
    x = np.asarray(x, dtype=float)
    if "knots" not in _state:
        _state["knots"] = np.unique(np.asarray(knots, dtype=float) if np.ndim(knots) else _harrell_knots(x, knots))
    placed = _state["knots"]
    if len(placed) < 3:
        raise ValueError("rcs needs three different knots or more. Give them, as in rcs(x, [20, 40, 60])")
    cubes = np.maximum(x[:, None] - placed, 0) ** 3
    # These multiples of the last two cubes cancel the square and the cube beyond the last knot.
    last, before_last = placed[-1], placed[-2]
    tails = cubes[:, [-1]] * (before_last - placed[:-2]) - cubes[:, [-2]] * (last - placed[:-2])
    bends = cubes[:, :-2] + tails / (last - before_last)
    return _numbered(np.column_stack([x, bends / (last - placed[0]) ** 2]))


def _harrell_knots(x: Floats, count: int) -> Floats:
    """Evenly spaced quantiles that spare the tails, placed as `Hmisc::rcspline.eval` places them."""
    if count != int(count) or count < 3:
        raise ValueError("the number of knots must be a whole number, 3 or more")
    values, repeats = np.unique(x, return_counts=True)
    if len(values) - 2 <= count:
        return values[1:-1]
    # A heap of ties at an end, such as the zeros of a dose, has one knot beside it and is left out of the quantiles.
    is_heap = repeats >= _HEAVY_TIE * len(x)
    first = [values[1]] if is_heap[0] and not is_heap[1:-1].any() else []
    last = [values[-2]] if is_heap[-1] and not is_heap[1:-1].any() else []
    rest = np.sort(x[(x > max(first, default=-np.inf)) & (x < min(last, default=np.inf))])
    n_quantiles = int(count) - len(first) - len(last)
    tail = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    knots = np.quantile(rest, np.linspace(tail if n_quantiles > 2 else 0.5, 1 - tail, n_quantiles))
    if _OUTER_RANK <= len(rest) < _FEW_ROWS:
        if not first:
            knots[0] = rest[_OUTER_RANK - 1]
        if not last:
            knots[-1] = rest[-_OUTER_RANK]
    return np.concatenate([first, knots, last])


def _numbered(columns: Floats) -> dict[int, Floats]:
    return dict(enumerate(columns.T, start=1))


SPLINES: dict[str, Any] = {
    "bs": stateful_transform(_b_spline),
    "ns": stateful_transform(_natural_spline),
    "rcs": stateful_transform(_restricted_cubic_spline),
}
