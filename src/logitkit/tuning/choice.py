"""Which point of a grid wins. Scores are (splits, l1_ratios, strengths), strongest first, and larger is better."""

from collections.abc import Sequence

import numpy as np

from logitkit.arrays import Bools, Floats
from logitkit.errors import InputError

POOR_LOG_LOSS = 1.1  # times the best on the grid
_ROUNDING = 1e-12  # scores that differ by less than this share are the same figure, summed in another order
_NEGLIGIBLE_GAIN = 1e-4  # as a share of the largest score's size


def scored_folds(scores: Floats) -> Bools:
    return np.asarray(np.isfinite(scores).any(axis=(-2, -1)))


def mean_scores(scores: Floats) -> Floats:
    """Over the folds that gave any score. A point that lacks one of those is NaN, so all compete on the same rows."""
    usable = scores[scored_folds(scores)]
    return np.asarray(np.where(np.isfinite(usable), usable, np.nan).sum(axis=0) / (len(usable) or np.nan))


def best_points(scores: Floats, tie: float = _ROUNDING) -> Bools:
    """The best point of the grid, and those within the share `tie` of it."""
    means = mean_scores(scores)
    if np.isnan(means).all():
        raise InputError(
            "No strength could be scored on the folds. Each fold needs two classes to learn from, and metrics such as "
            "roc_auc need every class among its test rows too. Use fewer folds, a stratified cv or the default scoring."
        )
    best = np.nanmax(means)
    return np.asarray(means >= best - tie * abs(best))


def choose(
    scores: Floats,
    l1_ratios: Sequence[float],
    rule: str = "best",
    *,
    tie: float = _ROUNDING,
    tie_breakers: Floats | None = None,
) -> tuple[int, int]:
    """The places of the ratio and the strength.

    Among equals, the best by `tie_breakers` (scores of the same shape) wins, then the strongest, and then the one with
    the largest L1 share.
    """
    best = best_points(scores, tie)
    if tie_breakers is not None and np.isfinite(tie_breakers[:, best]).any():
        best = best_points(np.where(best, tie_breakers, np.nan))
    strength = int(best.any(axis=0).argmax())
    ratio = int(np.where(best[:, strength], l1_ratios, -1).argmax())
    by_fold = scores[scored_folds(scores), ratio, strength]
    if rule == "1se" and len(by_fold) > 1:
        means = mean_scores(scores)[ratio]
        standard_error = by_fold.std(ddof=1) / np.sqrt(len(by_fold))
        strength = int(np.argmax(means >= means[strength] - standard_error))
    return ratio, strength


def gaining_edges(means: Floats) -> tuple[bool, bool]:
    """Whether the best of the mean scores is at the strong end, or at the weak end, and still rising there."""
    is_finite = np.isfinite(means)
    if means.shape[1] < 2 or not is_finite.any():
        return False, False
    best = np.where(is_finite, means, -np.inf).max(axis=0)
    # Against the largest score and not the best, which for separated classes falls by the same share for ever.
    worthwhile = _NEGLIGIBLE_GAIN * np.abs(means[is_finite]).max()
    return bool(best[0] > best[1:].max() + worthwhile), bool(best[-1] > best[:-1].max() + worthwhile)
