"""Which of a model's terms are shown as shapes, and which as coefficients."""

from typing import NamedTuple

from logitkit.evaluation.effects import MainEffect, PairEffect
from logitkit.tables.columns.drivers import Driver
from logitkit.tables.model import Model
from logitkit.tables.saving.model_file import ModelFile


class ShownTerms(NamedTuple):
    """Each list is strongest first."""

    shapes: list[MainEffect | PairEffect]
    drivers: list[Driver]


def shown_terms(file: ModelFile) -> ShownTerms:
    """An additive model's terms have shapes, but for its columns of text. A linear model's all have coefficients."""
    model = Model(file)
    if file.training.kind != "additive":
        return ShownTerms([], model.drivers())
    texts = {column.name for column in file.columns if column.role == "text"}
    return ShownTerms(model.effects(), [driver for driver in model.drivers() if driver.column in texts])
