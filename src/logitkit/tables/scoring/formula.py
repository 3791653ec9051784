"""A model file as a `Formula`, from which it is exported or scored a row at a time."""

from logitkit.export.formula import SECONDS_IN_A_DAY, ColumnInput, DateScale, Formula
from logitkit.tables.columns.fields import level_key
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import CellFormat
from logitkit.tables.reading.cells import MISSING, MISSING_AMONG_VALUES
from logitkit.tables.reading.values.numbered_dates import SERIAL_OF_1970, TICKS_A_SECOND
from logitkit.tables.reading.values.units import is_scaling, unit_spellings
from logitkit.tables.saving.model_file import ModelFile

_FLOAT_ERROR = 5e-6  # seconds, by which nanoseconds may be out in a double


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
    written = column.format or CellFormat("empty")
    if column.role == "categorical":
        return ColumnInput("level", blanks, keeps_case=written.keeps_case)
    if column.role == "date":
        return ColumnInput("date", blanks, date_order=written.date_order, date_scale=_date_scale(written))
    return ColumnInput(
        "number",
        blanks,
        unit=written.unit,
        needs_unit=is_scaling(written.unit),
        unit_spellings=unit_spellings(written.unit) if written.unit else (),
        decimal=written.decimal,
    )


def _date_scale(written: CellFormat) -> DateScale | None:
    if written.date_unit is None:
        return None
    if written.date_unit == "D":  # to the nearest second
        return DateScale(origin=SERIAL_OF_1970, times=SECONDS_IN_A_DAY, over=1, nudge=0.5)
    return DateScale(origin=0, times=1, over=TICKS_A_SECOND[written.date_unit], nudge=_FLOAT_ERROR)
