"""What drives a model's predictions, in the data's own units."""

import math
from dataclasses import dataclass

import numpy as np

from logitkit.arrays import Floats
from logitkit.tables.columns.encoder import LinearModel
from logitkit.tables.columns.encodings import CategoryEncoding, Encoding, NumberEncoding, SparseEncoding, WordEncoding

_MOST_EFFECTS = 6
_NEGLIGIBLE = 0.05  # beside the largest effect shown for the same column
_MOST_SPARSE_FEATURES = 50


@dataclass(frozen=True)
class Effect:
    """A change in one column, such as "each +10", and what it adds to each output's log-odds."""

    change: str
    log_odds: Floats


@dataclass(frozen=True)
class Driver:
    """`weight` is about the standard deviation, over the training rows, of the column's part of the log-odds."""

    column: str
    weight: float
    effects: list[Effect]


def find_drivers(linear: LinearModel) -> list[Driver]:
    """The columns that have any effect, strongest first. A LIBSVM file's strongest features each count as one."""
    contrasts = linear.contrasts()
    drivers: dict[str, Driver] = {}
    for encoding, span in linear.encoder.spans():
        for driver in _drivers_of(encoding, contrasts[:, span]):
            if earlier := drivers.get(driver.column):  # the parts of a date
                driver = Driver(
                    driver.column, math.hypot(earlier.weight, driver.weight), earlier.effects + driver.effects
                )
            drivers[driver.column] = driver
    return sorted((driver for driver in drivers.values() if driver.weight > 0), key=lambda driver: -driver.weight)


def in_data_units(linear: LinearModel) -> tuple[Floats, Floats]:
    """The coefficients and intercepts, with the standardising of numbers undone."""
    coef, intercept = linear.coef.copy(), linear.intercept.copy()
    for encoding, span in linear.encoder.spans():
        if isinstance(encoding, NumberEncoding):
            coef[:, span.start] /= encoding.scale
            intercept -= coef[:, span.start] * encoding.mean
        elif isinstance(encoding, SparseEncoding):
            coef[:, span] /= encoding.scales
    return coef, intercept


def _drivers_of(encoding: Encoding, coef: Floats) -> list[Driver]:
    if isinstance(encoding, NumberEncoding):
        return [_number(encoding, coef)]
    if isinstance(encoding, CategoryEncoding):
        return [_category(encoding, coef)]
    if isinstance(encoding, WordEncoding):
        return [_words(encoding, coef)]
    per_unit = coef / encoding.scales
    weights, names = _sizes(per_unit * encoding.deviations), encoding.feature_names()
    return [
        Driver(names[at], float(weights[at]), [_stepped(per_unit[:, at], _round_step(encoding.scales[at]))])
        for at in np.argsort(-weights, kind="stable")[:_MOST_SPARSE_FEATURES]
    ]


def _number(encoding: NumberEncoding, coef: Floats) -> Driver:
    per_unit, step = coef[:, 0] / encoding.scale, _round_step(encoding.scale)
    if encoding.part == "time":
        days, unit = next((pair for pair in ((365, "year"), (30, "month")) if 2 * encoding.scale > pair[0]), (1, "day"))
        effects = [Effect(f"each {unit} later", per_unit * days)]
    else:
        effects = [_stepped(per_unit, max(step, 1) if encoding.whole else step)]
    if encoding.blank_share:
        effects.append(Effect("blank", coef[:, 1]))
    deviations = np.sqrt([1, encoding.blank_share * (1 - encoding.blank_share)])[: encoding.width]
    return Driver(encoding.column, _weight(coef * deviations), [effect for effect in effects if effect.log_odds.any()])


def _category(encoding: CategoryEncoding, coef: Floats) -> Driver:
    shares, names = np.array(encoding.shares), encoding.level_names()
    if encoding.part != "value":  # a blank date is shown once, with the trend
        shares = shares * [name != "(blank)" for name in names]
    usual = int(shares[: len(encoding.levels)].argmax())
    differences = coef - coef[:, [usual]]
    most = _MOST_EFFECTS if encoding.part == "value" else 1
    effects = [
        Effect(f"{names[at]}, against {names[usual]}", differences[:, at])
        for at in _strongest(differences, shares, most)
    ]
    return Driver(encoding.column, _weight(coef * np.sqrt(shares)), effects)


def _words(encoding: WordEncoding, coef: Floats) -> Driver:
    """One use of a word, in a text of typical length."""
    shares = np.array(encoding.shares)
    per_use = coef * np.minimum(np.array(encoding.idf) / encoding.typical_length, 1)
    effects = [
        Effect(f"has '{encoding.words[at]}'", per_use[:, at]) for at in _strongest(per_use, shares, 2 * _MOST_EFFECTS)
    ]
    return Driver(encoding.column, _weight(per_use * np.sqrt(shares * (1 - shares))), effects)


def _strongest(effects: Floats, shares: Floats, most: int) -> list[int]:
    """The effects that move the most rows the furthest, largest first."""
    sizes = _sizes(effects)
    chosen = np.argsort(-sizes * np.sqrt(shares), kind="stable")[:most]
    return sorted(chosen[sizes[chosen] > _NEGLIGIBLE * sizes[chosen].max()].tolist(), key=lambda at: -sizes[at])


def _stepped(per_unit: Floats, step: float) -> Effect:
    return Effect(f"each +{step:,.10g}", per_unit * step)


def _round_step(deviation: float) -> float:
    """The power of ten nearest to a typical difference between rows, erring low."""
    return float(10.0 ** math.floor(math.log10(2 * deviation)))


def _sizes(effects: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(effects**2, axis=0)))


def _weight(effects: Floats) -> float:
    return float(np.linalg.norm(_sizes(effects)))
