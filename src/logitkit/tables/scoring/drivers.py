"""What drives a model's predictions, in the data's own units: in words, as pictures, and as coefficients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.evaluation.effects import MainEffect, PairEffect
from logitkit.tables.columns.drivers import Driver
from logitkit.tables.columns.encoder import FittedTerm, LinearModel
from logitkit.tables.reading import listed, no_such_column, shown
from logitkit.tables.reading.names import name_key
from logitkit.tables.saving.model_file import ModelFile


def find_drivers(linear: LinearModel) -> list[Driver]:
    """The columns and pairs that have any effect, strongest first."""
    drivers: dict[str, Driver] = {}
    for encoding, coef, _ in linear.contrasts().terms():
        for driver in encoding.drivers(coef):
            if earlier := drivers.get(driver.column):  # the parts of a date
                weight = math.hypot(earlier.weight, driver.weight)
                driver = Driver(driver.column, weight, earlier.effects + driver.effects)
            drivers[driver.column] = driver
    return sorted((driver for driver in drivers.values() if driver.weight > 0), key=lambda driver: -driver.weight)


def find_effects(model: ModelFile) -> list[MainEffect | PairEffect]:
    """Every term that has an effect and a picture, strongest first."""
    terms = sorted(model.linear_model().contrasts().without_idle_terms().terms(), key=term_weight, reverse=True)
    effects = (_effect(term, model) for term in terms)
    return [effect for effect in effects if effect is not None]


def find_effect(model: ModelFile, wanted: str | Sequence[str]) -> MainEffect | PairEffect:
    """The term of one column or of a pair of columns, named without regard to letter case or spacing."""
    names = [str(name) for name in wanted] if isinstance(wanted, list | tuple) else [str(wanted)]
    terms = list(model.linear_model().contrasts().terms())
    for key in (str, name_key):
        for term in terms:
            titles = [side.title for side in term.encoding.sides]
            if sorted(map(key, names)) in (sorted(map(key, titles)), [key(term.encoding.title)]):
                effect: MainEffect | PairEffect | None = _effect(term, model)
                if effect is None:
                    raise InputError(
                        f"Column {shown(names[0])} has too many terms to draw. Model.drivers() lists them."
                    )
                return effect

    roles = {name_key(column.name): column for column in model.columns}
    for name in names:
        if name_key(name) not in roles:
            raise no_such_column(name, [column.name for column in model.columns], "The model")
    if len(names) == 1:
        raise InputError(f"The model does not use column {shown(names[0])}, so it has no effect.")
    pairs = [term.encoding.title for term in terms if len(term.encoding.sides) > 1]
    known = f"Its pairs are {listed(pairs)}." if pairs else "It has no pairs."
    raise InputError(f"The model has no pair of {' and '.join(map(shown, names))}. {known}")


def term_weight(term: FittedTerm) -> float:
    """About the standard deviation of the term over the training rows."""
    return math.hypot(*(driver.weight for driver in term.encoding.drivers(term.coef)))


def in_data_units(linear: LinearModel) -> tuple[Floats, Floats]:
    """The coefficients and intercepts, with the standardising of numbers undone."""
    coef = np.empty_like(linear.coef)
    intercept = linear.intercept.copy()
    for encoding, span in linear.encoder.spans():
        coef[:, span], shift = encoding.in_data_units(linear.coef[:, span])
        intercept += shift
    return coef, intercept


def _effect(term: FittedTerm, model: ModelFile) -> Any:
    return term.encoding.effect(term.coef, term.errors, model.classes[-len(term.coef) :])
