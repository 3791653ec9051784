"""A model file as a `Formula`, from which it is exported or scored a row at a time."""

from logitkit.export.formula import ColumnInput, Formula
from logitkit.tables.columns.fields import level_key
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading.cells import MISSING, MISSING_AMONG_VALUES
from logitkit.tables.saving.model_file import ModelFile


def formula_of(model: ModelFile) -> Formula:
    """Only the columns that have an effect are inputs. Raises `InputError` for one that no formula can express."""
    linear = model.linear_model().without_idle_terms()
    terms = [encoding.exported(coef) for encoding, coef, _ in linear.terms()]
    used = set(linear.encoder.columns)
    inputs = {column.name: _input(column, model.missing) for column in model.columns if column.name in used}
    return Formula(inputs, terms, tuple(model.intercepts), model.classes, model.threshold)


def _input(column: ColumnRole, missing: list[str]) -> ColumnInput:
    markers = MISSING if column.role == "categorical" else MISSING_AMONG_VALUES
    blanks = tuple(dict.fromkeys([*markers, *map(level_key, missing)]))
    if column.role == "categorical":
        return ColumnInput("level", blanks, keeps_case=column.format is not None and column.format.keeps_case)
    if column.role == "date":
        return ColumnInput("date", blanks, date_unit=column.format.date_unit if column.format else None)
    return ColumnInput("number", blanks)
