"""The cost model: rough seconds on one core. Only their ratios matter, and they choose a method, never an answer."""

import math

from logitkit.data.matrix import Shape

CALL = 3e-5  # the Python around one sum over the rows
_ROW = 3e-9  # a loss, or a curvature
_DENSE_ENTRY = 4e-10  # read from memory
_SPARSE_ENTRY = 1.4e-9  # read, gathered and scattered
PARAMETER = 3e-8  # the vector arithmetic of one step, for each coefficient
_FLOP = 1.2e-11  # in a matrix product
_CELL = 2e-9  # allocating, scaling and copying one cell of a Gram


def pass_seconds(shape: Shape, outputs: int) -> float:
    """The loss and its gradient."""
    by_kernel = _DENSE_ENTRY * max(1, outputs / 4)
    by_blas = 5 * _DENSE_ENTRY + 4 * outputs * _FLOP
    entries = shape.dense_width * min(by_kernel, by_blas) + shape.sparse_width * _SPARSE_ENTRY * math.pow(outputs, 0.7)
    return shape.rows * (entries + outputs * _ROW)


def gram_seconds(shape: Shape) -> float:
    """One weighted Gram."""
    dense, sparse = shape.dense_width, shape.sparse_width
    row = dense * (dense * _FLOP + 2 * _DENSE_ENTRY) + sparse * (sparse / 2 + dense / 4) * _SPARSE_ENTRY
    return shape.rows * (row + _ROW) + shape.columns**2 * _CELL


def selection_seconds(shape: Shape) -> float:
    """Copying these columns out of a matrix for one Gram, and that Gram's blocks into a Hessian."""
    return 5 * CALL + shape.rows * (3 * shape.dense_width * _DENSE_ENTRY + 2 * shape.sparse_width * _SPARSE_ENTRY)


def copy_seconds(cells: float) -> float:
    """Copying and scaling them."""
    return cells * _CELL


def sweep_seconds(shape: Shape) -> float:
    """One sweep of coordinate descent over columns that are in cache."""
    scattered = _SPARSE_ENTRY * (2 if shape.rows > 20_000 else 0.7)  # the rows' residuals leave the nearest caches
    return shape.rows * (shape.dense_width * _DENSE_ENTRY / 3 + shape.sparse_width * scattered)


def softmax_sweep_seconds(shape: Shape, per_column: float, outputs: int) -> float:
    """With this many coefficients in play in each column. Each also reads its class's curvatures."""
    return 1.5 * per_column * sweep_seconds(shape) + shape.rows * outputs * _SPARSE_ENTRY


def block_solve_seconds(cells: float) -> float:
    """One move's solves and products, with blocks that have this many cells in all."""
    return 6 * cells * _DENSE_ENTRY


def dual_epoch_seconds(shape: Shape, outputs: int) -> float:
    """One epoch of dual ascent, which visits the rows in a random order and takes a logarithm or two for each."""
    return 1.5 * pass_seconds(shape, outputs) + shape.rows * 8.5 * _ROW


def product_seconds(multiplications: float) -> float:
    """Matrix products in float64."""
    return 2 * rough_product_seconds(multiplications)


def rough_product_seconds(multiplications: float) -> float:
    """Matrix products in float32."""
    return multiplications * _FLOP


def eigen_seconds(size: int) -> float:
    return 12 * factor_seconds(size)


def factor_seconds(size: int) -> float:
    """One Cholesky factor."""
    return size**3 * _FLOP + size**2 * _CELL
