"""When a pass over a dense matrix goes by panels, and the room that its kernel works in."""

from typing import Any

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.data.matrix import read_only
from logitkit.data.tiled import TiledMatrix
from logitkit.kernels import panels
from logitkit.kernels.link import SCRATCH_LINES, Link
from logitkit.kernels.simd import LANES, LINES, SUMS, WIDTH

_FEWEST_OUTPUTS = 12 if LANES == 8 else 4  # with fewer, reading X in place is quicker, and most so with AVX-512
_FEWEST_ROUGH_OUTPUTS = 8  # with fewer, most of a pass is reading X, which float32 products do not shorten
_FEWEST_OUTPUTS_TO_TRANSPOSE = 6  # a panel is dearer to fill from columns
_MOST_OUTPUTS = 64  # with more, BLAS is as quick
_MOST_COLUMNS = 16_384  # with more, the fewest rows of a panel no longer stay in cache
_WORTH_A_PANEL = 3e5  # multiplications
_PANEL_BYTES = 1 << 17
_MOST_ROWS = 128
_CELLS_IN_CACHE = 40_000
_CACHE_LINE = 64  # bytes


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def vector_lines(lines: int, length: int, dtype: Any = np.float64) -> Array:
    """Zeros, in lines that start with a cache line and hold whole vectors.

    One more cache line in the width keeps them from all falling on the same cache sets.
    """
    size = np.dtype(dtype).itemsize
    in_a_line = _CACHE_LINE // size
    width = round_up(length, WIDTH * 8 // size) + in_a_line
    cells = np.zeros(lines * width + in_a_line, dtype)
    skipped = -cells.ctypes.data // size % in_a_line
    return cells[skipped : skipped + lines * width].reshape(lines, width)


def suits_panels(X: Array, outputs: int, dtype: Any) -> bool:
    columns = X.shape[1]
    if outputs < _FEWEST_OUTPUTS or X.size * outputs < _WORTH_A_PANEL:
        return False
    if outputs < _FEWEST_OUTPUTS_TO_TRANSPOSE and not X.flags.c_contiguous:
        return False
    if outputs < _FEWEST_ROUGH_OUTPUTS and dtype == np.float32:
        return False
    all_stays_in_cache = dtype == np.float64 and outputs * (columns + _MOST_ROWS) <= _CELLS_IN_CACHE
    return all_stays_in_cache or (outputs <= _MOST_OUTPUTS and columns <= _MOST_COLUMNS)


def pass_by_panels(X: Array, centre: Floats, theta: Floats, link: Link, dtype: Any) -> Floats:
    """With products in `dtype`."""
    outputs, columns = len(theta), X.shape[1]
    rows = round_up(min(max(_PANEL_BYTES // np.dtype(dtype).itemsize // columns, 16), _MOST_ROWS), LINES)
    lines = round_up(outputs, SUMS)
    panel, coef, gradient = np.split(vector_lines(rows + 2 * lines, columns, dtype), [rows, rows + lines])
    coef[:outputs, :columns] = theta[:, :-1]
    room = vector_lines(lines + SCRATCH_LINES, rows, dtype)
    sums = np.zeros((outputs, columns + 2))
    # The centre is one of each column's values, so it is exact in the type of X.
    own_centre = centre[None].astype(np.result_type(X.dtype, dtype))
    panels.fused_pass(read_only(X), own_centre, theta, link, panel, coef, room[:lines], room[lines:], gradient, sums)
    return sums


class RoughPanels(TiledMatrix):
    """A NumPy array with products in float32."""

    def fused_pass(self, theta: Floats, link: Link) -> Floats | None:
        if self._columns is None and suits_panels(self._X, len(theta), np.float32):
            return pass_by_panels(self._X, self.centre, theta, link, np.float32)
        return None
