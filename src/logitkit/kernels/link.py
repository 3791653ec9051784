"""From scores to losses, residuals and curvatures: the compiled form of the two log-losses.

Scores are laid out (outputs, rows), so that every loop runs along the rows and vectorises. A *link* holds what goes
with the rows, and its type says which loss is compiled into the kernel that it is handed to. A storage type passes it
on unread. An empty `weights` or `offset` stands for none. A tile may hold several models' scores, each in its own
`outputs` lines.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import kernel, part, part_by_type
from logitkit.kernels.simd import bits_of_float, float_from_bits, single_from_bits

# Below exp(-230) = 1e-100 a probability is taken as zero, which keeps slow subnormal numbers out of the products.
LOWEST_EXPONENT = -230.0
_LN2 = math.log(2.0)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))
_SINGLE_SERIES = tuple(np.float32(term) for term in _EXP_SERIES[-8:])
_LOWEST_SINGLE_EXPONENT = np.float32(-50)
SCRATCH_LINES = 3


class BinomialLink(NamedTuple):
    labels: Ints
    weights: Floats
    offset: Floats
    outputs: int = 1


class MultinomialLink(NamedTuple):
    labels: Ints
    weights: Floats
    offset: Floats
    outputs: int


Link = BinomialLink | MultinomialLink


@part
def exp(x: float) -> float:
    """exp(x) for x <= 0, as 2^k * exp(r) with |r| <= ln(2) / 2. Unlike libm's, it vectorises."""
    clamped = x if x > LOWEST_EXPONENT else LOWEST_EXPONENT
    k = np.int32(clamped * (1 / _LN2) - 0.5)
    r = clamped - k * _LN2
    c = _EXP_SERIES
    t = r * r  # the odd and the even terms make two chains of products, which run side by side
    odd = (((((c[0] * t + c[2]) * t + c[4]) * t + c[6]) * t + c[8]) * t + c[10]) * t + c[12]
    even = (((((c[1] * t + c[3]) * t + c[5]) * t + c[7]) * t + c[9]) * t + c[11]) * t + c[13]
    value: float = (odd * r + even) * float_from_bits((np.int64(k) + 1023) << 52)
    return value if x > LOWEST_EXPONENT else 0.0


@part
def _single_exp(x: Any) -> Any:
    """The same in float32, which takes half the terms and twice the lanes."""
    clamped = max(x, _LOWEST_SINGLE_EXPONENT)
    k = np.int32(clamped * np.float32(1 / _LN2) - np.float32(0.5))
    r = clamped - np.float32(k) * np.float32(_LN2)
    c = _SINGLE_SERIES
    series = ((((((c[0] * r + c[1]) * r + c[2]) * r + c[3]) * r + c[4]) * r + c[5]) * r + c[6]) * r + c[7]
    return series * single_from_bits(np.int32((k + 127) << 23))


@part_by_type
def _exp_as_stored(x: Any) -> Any:
    chosen = _single_exp if x.bitwidth == 32 else exp
    return lambda x: chosen(x)


@part
def _twice_atanh(s: float) -> float:
    """For |s| <= 3 - 2 sqrt(2)."""
    t = s * s
    c = _ATANH_SERIES
    high = ((((c[0] * t + c[1]) * t + c[2]) * t + c[3]) * t + c[4]) * t + c[5]
    return s * (((((high * t + c[6]) * t + c[7]) * t + c[8]) * t + c[9]) * t + c[10])


@part
def _log1p(x: float) -> float:
    """log(1 + x) for x >= 0. With 1 + x = 2^k * (1 + f), it is k ln(2) + 2 atanh(f / (2 + f))."""
    k = (bits_of_float((1.0 + x) * math.sqrt(2.0)) >> 52) - 1023
    f: float = x if k == 0 else (1.0 + x) * float_from_bits((1023 - k) << 52) - 1.0
    return float(np.int32(k)) * _LN2 + _twice_atanh(f / (2.0 + f))


@part
def _binomial(scores: Floats, count: int, labels: Ints, scratch: Floats) -> None:
    """In three loops: in one, the chain of products would be too long for the processor to overlap two turns."""
    for i in range(count):
        scratch[1, i] = exp(-abs(scores[0, i]))
    for i in range(count):
        sign = 1.0 if labels[i] == 1 else -1.0
        margin, e = sign * scores[0, i], scratch[1, i]
        scores[0, i] = -sign * (e if margin > 0.0 else 1.0) / (1.0 + e)
        # This is `_log1p` of e, whose k can only be 0 or 1.
        is_halved = e > math.sqrt(2.0) - 1.0
        f = 0.5 * e - 0.5 if is_halved else e
        scratch[0, i] = (_LN2 if is_halved else 0.0) + (0.0 if margin > 0.0 else -margin)
        scratch[1, i] = f / (2.0 + f)
    for i in range(count):
        scratch[0, i] += _twice_atanh(scratch[1, i])


@part
def _multinomial(scores: Floats, count: int, labels: Ints, scratch: Floats) -> None:
    """The other classes are summed apart from a row's own, so that a tiny loss keeps its digits."""
    own, top, others = scratch[0], scratch[1], scratch[2]
    zero = scores.dtype.type(0)  # a literal would turn float32 arithmetic into float64
    for i in range(count):
        own[i], top[i], others[i] = zero, scores[0, i], zero
    for k in range(scores.shape[0]):
        label = np.int32(k)
        for i in range(count):
            top[i] = scores[k, i] if scores[k, i] > top[i] else top[i]
            own[i] += scores[k, i] if labels[i] == label else zero
    for k in range(scores.shape[0]):
        label = np.int32(k)
        for i in range(count):
            scores[k, i] = _exp_as_stored(scores[k, i] - top[i])
            others[i] += zero if labels[i] == label else scores[k, i]
    for i in range(count):
        shortfall = np.float64(top[i] - own[i])
        e = exp(-shortfall)
        own[i] = shortfall + _log1p(np.float64(others[i]) if shortfall == 0.0 else others[i] + e - 1.0)
        top[i] = 1.0 / (others[i] + e)
    for k in range(scores.shape[0]):
        label = np.int32(k)
        for i in range(count):
            scores[k, i] = (-others[i] if labels[i] == label else scores[k, i]) * top[i]


_LOSSES = {BinomialLink: _binomial, MultinomialLink: _multinomial}


@part_by_type
def _losses_and_residuals(link: Any, scores: Any, count: Any, labels: Any, scratch: Any) -> Any:
    """Replace `count` rows' scores by their residuals, and leave their losses in scratch[0]."""
    loss = _LOSSES[link.instance_class]

    def run(link: Any, scores: Any, count: Any, labels: Any, scratch: Any) -> None:
        loss(scores, count, labels, scratch)

    return run


@part
def start_scores(link: Link, scores: Floats, theta: Floats, first: int, count: int) -> None:
    """Fill a tile with the intercept and the offset of rows `first` to `first + count`."""
    for k in range(scores.shape[0]):
        intercept = theta[k, theta.shape[1] - 1]
        for i in range(count):
            scores[k, i] = intercept
        if link.offset.size:
            shifts, line = link.offset[first:], k % link.offset.shape[1]
            for i in range(count):
                scores[k, i] += shifts[i, line]


@part
def _weighted_sum(values: Floats, k: int, count: int, weights: Floats) -> float:
    total = values.dtype.type(0)
    if weights.size:
        for i in range(count):
            values[k, i] *= weights[i]
    for i in range(count):
        total += values[k, i]
    return float(total)


@part
def finish_scores(link: Link, scores: Floats, first: int, count: int, scratch: Floats, sums: Floats) -> None:
    """Turn a tile of scores into weighted residuals, and leave the weighted losses in scratch[0].

    `sums` is (outputs, columns + 2): the gradient, the intercept's gradient, and in each model's first line its loss.
    """
    last = sums.shape[1] - 1
    weights = link.weights[first:]
    for k in range(0, scores.shape[0], link.outputs):
        _losses_and_residuals(link, scores[k : k + link.outputs], count, link.labels[first:], scratch)
        sums[k, last] += _weighted_sum(scratch, k - k, count, weights)
    for k in range(scores.shape[0]):
        sums[k, last - 1] += _weighted_sum(scores, k, count, weights)


@kernel
def residuals(link: Link, scores: Floats, scratch: Floats, sums: Floats) -> None:
    """`finish_scores`, for scores that are already known."""
    rows = scores.shape[1]
    finish_scores(link, scores, rows - rows, rows, scratch, sums)  # a literal zero would be compiled separately


@kernel
def binomial_curvature(scores: Floats, weights: Floats) -> None:
    """Replace each score by weight * p * (1 - p)."""
    for i in range(scores.size):
        e = exp(-abs(scores[i]))
        scores[i] = e / ((1.0 + e) * (1.0 + e))
    for i in range(weights.size):
        scores[i] *= weights[i]
