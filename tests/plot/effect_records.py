"""Effects of each kind, made by formula."""

import numpy as np

from logitkit.evaluation.effects import EffectAxis, EffectCurve, EffectLevels, MainEffect, PairEffect

AGES = np.arange(20.0, 81, 5)


def curve_effect(x, values, column="age", levels=None, margin=0.1, classes=("yes",), **options):
    values = np.asarray(values, float)
    share = 1 - (0 if levels is None else np.sum(levels.shares))
    curve = EffectCurve(x, values, values - margin, values + margin, np.full(len(x), share / len(x)))
    return MainEffect(column, classes, curve, levels, **options)


def levels_of(names, values, shares, x=None):
    values = np.asarray(values, float)
    return EffectLevels(names, values, values - 0.2, values + 0.2, np.asarray(shares), x)


SPECIALS = levels_of(["-999", "40", "(blank)"], [1.5, 0.1, -0.7], [0.03, 0.02, 0.1], x=np.array([-999, 40, np.nan]))
AGE = curve_effect(AGES, np.minimum(AGES, 45) / 20 - 2, levels=SPECIALS)
PLAN = MainEffect("plan", ["yes"], levels=levels_of(["a", "b", "c"], [0.1, -1, 0.6], [0.5, 0.2, 0.3]))
AGE_AXIS = EffectAxis("age", AGES, ["(blank)"], np.full(14, 1 / 14))
AGE_BY_PLAN = PairEffect(
    EffectAxis("plan", None, ["a", "b"], np.array([0.5, 0.5])),
    AGE_AXIS,
    ["yes"],
    np.outer([-1, 1], np.r_[AGES - 50, 0] / 30),
)
AGE_BY_INCOME = PairEffect(
    AGE_AXIS,
    EffectAxis("income", 1000 * 2.0 ** np.arange(8), ["(blank)"], np.r_[np.full(8, 1 / 8), 0]),
    ["yes"],
    np.outer(np.r_[AGES - 40, 0] / 30, np.r_[np.arange(8) - 3, 0] / 4),
)
