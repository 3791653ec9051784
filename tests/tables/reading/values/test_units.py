import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logitkit.errors import InputError
from logitkit.tables.reading import CellFormat, read_table

WEIGHTS = [f"{n}.5 kg" for n in range(40, 90)]


def in_frame(cells):
    return read_table(pd.DataFrame({"x": cells})).column("x")


@pytest.mark.parametrize(
    ("spelling", "unit"),
    [
        ("{:.1f} kg", "kg"), ("{:.1f}KG", "kg"), ("{:.0f} m²", "m2"), ("{:.1f} °C", "°c"), ("{:.0f} km/h", "km/h"),
        ("{:.0f} µg/dL", "μg/dl"), ("{:.0f} rooms", "room"), ("{:.0f} sq ft", "sq ft"), ("{:.0f}歳", "歳"),
        ("{:.0f}bhp", "bhp"), ("{:.0f}mAh", "mah"), ("{:.1f} l/100km", "l/100km"), ("Rs. {:,.0f}", "Rs."),
        ("{:.0f} mL/min/1.73m²", "ml/min/1.73m2"), ("₦{:,.0f}", "₦"),
        ("${:,.0f}", "$"), ("£{:,.0f}", "£"), ("€{:,.0f}", "€"), ("{:,.0f} km", "km"), ("{:,.0f}", None),
    ],
)  # fmt: skip
def test_a_number_with_a_unit_is_a_number(spelling, unit):
    numbers = np.arange(10.0, 3000, 50)
    column = in_frame([*map(spelling.format, numbers), "n/a"])
    assert (column.detect().kind, column.detect().unit) == ("number", unit)
    assert_array_equal(column.numbers(), [*numbers, np.nan])


@pytest.mark.parametrize(
    "cells",
    [
        ["36 months", "60 months"],
        ["< 1 year", "1 year", "2 years", "3 years", "4 years", "5 years", "10+ years"],
        ["1 day", "2 days", "1 week", "2 weeks", "1 month", "3 months"],
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABCDEF"],
        [f"{row}th" for row in range(4, 20)],
        [f"{row} {street}" for row in range(1, 30) for street in ("High St", "Mill Lane", "Broadway")],
        [f"1:{titre}" for titre in (10, 20, 40, 80, 160, 320)],
        ["16:10", "21:09"],
    ],
)
def test_levels_and_codes_that_start_with_a_number_are_text(cells):
    assert in_frame(cells * 3).detect().kind == "text"


@pytest.mark.parametrize(
    ("odd", "message"), [("120 lb", "another unit"), ("70 or so", "not a number"), ("heavy", "not a number")]
)
def test_an_odd_cell_among_measurements_is_named(odd, message):
    with pytest.raises(InputError, match=f"row 51 .*'{odd}' is .*{message}"):
        in_frame([*WEIGHTS, odd]).detect()


def test_a_later_file_may_leave_the_unit_off_but_not_change_it():
    trained = in_frame(WEIGHTS).detect()
    assert in_frame(["70", "71 Kg", "72kgs"]).numbers(trained).tolist() == [70, 71, 72]
    for later, before in [
        ("154 lb", trained),
        ("70 kg", CellFormat("number")),
        ("950", CellFormat("number", unit="k")),
    ]:
        with pytest.raises(InputError, match=f"'{later}'"):
            in_frame([later]).numbers(before)


@pytest.mark.parametrize(
    "cells",
    [
        ["00:15", "9:30", "12:00", "14:45:36", "23:00"],
        ["12:15 AM", "9:30am", "12 pm", "2:45:36 p.m.", "11 PM"],
        ["0 days 00:15:00", "0 days 09:30:00", "0 days 12:00:00", "0 days 14:45:36", "0 days 23:00:00"],
        ["00:15 h", "9:30 Uhr", "12:00h", "14:45:36Z", "23:00 hrs"],
        [datetime.time(*parts) for parts in [(0, 15), (9, 30), (12,), (14, 45, 36), (23,)]],
    ],
)
def test_times_of_day_are_hours(cells):
    written = in_frame(cells).detect()
    assert written == CellFormat("number", unit="h:mm")
    assert_allclose(in_frame(cells).numbers(written), [0.25, 9.5, 12, 14.76, 23])
    with pytest.raises(InputError, match="another unit"):
        in_frame([930]).numbers(written)


def test_durations_of_days_are_hours_as_pandas_and_python_write_them():
    hours = [-1.5, 0.25, 24, 49.5, 1000]
    for duration in (pd.Timedelta, datetime.timedelta):
        assert_allclose(in_frame([str(duration(hours=each)) for each in hours]).numbers(), hours)


def test_a_stopwatch_s_minutes_are_not_taken_for_hours():
    with pytest.raises(InputError, match=r"'58:30' could be hours and minutes, or minutes and seconds"):
        in_frame(["58:30", "59:10", "1:00:05", "1:02:00", "1:10:00"]).detect()


@pytest.mark.parametrize(
    ("number", "unit"),
    [(45376.5, "D"), (1711368000, "s"), (1711368000_123, "ms"), (1711368000 * 10**6, "us"), (1711368000 * 10**9, "ns")],
)
def test_dates_written_as_numbers(number, unit):
    moment = np.datetime64("2024-03-25T12:00:00")
    for cells in ([number], [str(number)]):
        for trained in (CellFormat("date", date_unit=unit), CellFormat("date", date_unit="s"), CellFormat("date")):
            column = in_frame(cells)
            assert column.dates(trained)[0] == moment
            assert bool(column.table.notes) == (trained.date_unit != unit)
    assert in_frame(["2024-03-25 12:00"]).dates(CellFormat("date", date_unit=unit))[0] == moment


def test_other_numbers_are_no_dates():
    with pytest.raises(InputError, match="'250' is not a date"):
        in_frame([250, 300]).dates(CellFormat("date"))
