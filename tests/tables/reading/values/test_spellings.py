import json
from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from logitkit.errors import InputError
from logitkit.tables.reading import CellFormat, iter_tables

NAN = np.nan
POINT, COMMA = CellFormat("number", decimal="."), CellFormat("number", decimal=",")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", " 2.5 ", "+3", "-4e2", ".5", "6.", "007"], [1, 2.5, 3, -400, 0.5, 6, 7]),
        (["1", "?", "NA", "n/a", "", " ", "NaN", "#DIV/0!", "-", "None"], [1] + [NAN] * 9),
        (["1,5", "1,200", "-2,5e3"], [1.5, 1.2, -2500]),
        (["1,234.5", "1,200", "12,34,567"], [1234.5, 1200, 1234567]),
        (["1.234,5", "1.200"], [1234.5, 1200]),
        (["1,234,567", "1,200"], [1234567, 1200]),
        (["0,125", "1,200"], [0.125, 1.2]),
        (["1 234,5", "1\u202f200", "1\xa0000"], [1234.5, 1200, 1000]),
        (["1'234.5", "1\u2019200"], [1234.5, 1200]),
        (["$1,200.50", "-$3", "$-4", "($5)", "$(6)", "7", "8 USD"], [1200.5, -3, -4, -5, -6, 7, 8]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["12.5%", "50 %", "0"], [0.125, 0.5, 0]),
        (["\u22125", "5-", "(5)", "\uff11\uff12"], [-5, -5, -5, 12]),
    ],
)
def test_numbers(column, cells, numbers):
    assert column(cells).detect().kind == "number"
    assert_array_equal(column(cells).numbers(), numbers)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["", "?"], "empty"),
        (["None", "unknown"], "text"),
        (["true", "false"], "text"),
        (["0", "1", "2"] * 30 + ["3+"] * 8, "text"),
        ([str(n) for n in range(70)] + [f"PC {n}" for n in range(30)], "text"),
        (["1.2.10", "1.3.11"], "text"),
        (["10.0.0.1", "192.168.1.20"], "text"),
        (["555 1234", "555 9876"], "text"),
        (["1-5", "6-10"], "text"),
        (["may", "jun"], "text"),
        (["20240131", "20240201"], "number"),
    ],
)
def test_kinds(column, cells, kind):
    assert column(cells).detect().kind == kind


@pytest.mark.parametrize("slip", ["about 3", "1O", "inf", "1e999", "1,5", "12%", "1.2.3", "--5", "0x10"])
@pytest.mark.parametrize("before", [20, 400])
def test_a_slip_among_numbers_is_named(column, slip, before):
    with pytest.raises(InputError, match=f"Column 'x', line {before + 2} of data.csv: '{slip}'"):
        column([f"{n}.5" for n in range(before)] + [slip, "1.5"]).detect()


def test_text_is_trimmed_and_the_original_kept(column):
    cells = column([" 007", "e\u0301\xa0", "NA", "None", "a\0"])
    assert cells.text().to_pylist() == ["007", "é", None, "None", "a"]
    assert cells.original()[0].as_py() == " 007"


@pytest.mark.parametrize(("delimiter", "cell"), [(";", "1.200"), (";", "1,200"), ("\t", "1,200"), ("\t", "1.200")])
def test_a_doubtful_mark_is_an_error_until_settled(column, delimiter, cell):
    with pytest.raises(InputError, match=f"line 3 .*'{cell}'.*decimal="):
        column(["950", cell], delimiter).detect()
    assert column(["950", cell], delimiter, decimal=cell[1]).numbers()[1] == 1.2
    assert column(["950", cell], delimiter, decimal=".,".replace(cell[1], "")).numbers()[1] == 1200


def test_the_rest_of_the_file_settles_a_mark_and_says_so(read, column):
    table = read("x;z\n1.200;0,5\n950;1,5\n")
    assert table.column("x").numbers().tolist() == [1200, 950]
    assert "'1.200' is 1200" in table.notes[0]
    thousands = column(["1,200", "950"], ",")
    assert thousands.numbers().tolist() == [1200, 950]
    assert "'1,200' is 1200" in thousands.table.notes[0]
    plain = column(["1.200", "950"], ",")
    assert (plain.numbers().tolist(), plain.table.notes) == ([1.2, 950], ())


def test_a_later_file_is_read_as_its_column_is(column):
    stored = CellFormat(**json.loads(json.dumps(asdict(column(["1,5"]).detect()))))
    assert stored == COMMA
    assert column(["1,200"]).numbers(stored) == [1.2]
    assert column(["1,200"]).numbers(POINT) == [1200]
    assert column(["1,200", "2,5"]).numbers(POINT).tolist() == [1.2, 2.5]
    for delimiter, trained in [(";", POINT), (",", COMMA), ("\t", CellFormat("number"))]:
        with pytest.raises(InputError, match=r"'1,200'.*decimal="):
            column(["1,200"], delimiter).numbers(trained)


@pytest.mark.parametrize(("trained", "later"), [("12%", "12"), ("12", "12%"), ("$12", "€12")])
def test_a_change_of_unit_is_refused(column, trained, later):
    with pytest.raises(InputError, match="another unit"):
        column([later]).numbers(column([trained]).detect())


def test_a_currency_sign_may_come_and_go(column):
    assert column(["12"]).numbers(column(["$5"]).detect()) == column(["$12"]).numbers(POINT) == [12]


def test_batches_share_a_convention(saved):
    first, second, third = iter_tables(saved("x\ty\n1,5\ta\n1,200\ta\n1.5\ta\n"), batch_rows=1)
    assert [first.column("x").numbers(POINT), second.column("x").numbers(POINT)] == [1.5, 1.2]
    with pytest.raises(InputError, match=r"line 4 .*'1\.5'"):
        third.column("x").numbers(POINT)
    first, second = iter_tables(saved("x,y\n01/02/2024,a\n13/02/2024,a\n"), batch_rows=1)
    first.column("x").dates(CellFormat("date", date_order="mdy"))
    with pytest.raises(InputError, match=r"line 3 .*date_order="):
        second.column("x").dates(CellFormat("date", date_order="mdy"))


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *(
            (day, "2024-03-25")
            for day in [
                *("2024-03-25", "2024/3/25", "2024.03.25", "25/03/2024", "3/25/2024", "25.03.2024", "25-03-2024"),
                *("3/25/24", "25/03/24", "25 Mar 2024", "25-MAR-24", "March 25, 2024", "Mon, 25th March 2024"),
                *("Mar. 25, 2024", "25. März 2024", "25 de marzo de 2024", "2024年3月25日", "2024-Mar-25", "25MAR2024"),
            ]
        ),
        ("2024-03", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
        ("25/03/69", "1969-03-25"),
        ("2024-03-25 14:30", "2024-03-25T14:30"),
        ("2024-03-25T14:30:05.123Z", "2024-03-25T14:30:05"),
        ("2024-03-25T14:30:05+05:30", "2024-03-25T09:00:05"),
        ("2024-03-25 23:00:00 -0200", "2024-03-26T01:00"),
        ("3/25/2024 12:05 AM", "2024-03-25T00:05"),
        ("3/25/2024 2:30:05 pm", "2024-03-25T14:30:05"),
    ],
)
def test_dates(column, cell, moment):
    assert column([cell, "?"]).detect().kind == "date"
    assert_array_equal(column([cell, "?"]).dates(), np.array([moment, "NaT"], "datetime64[s]"))


def test_the_order_of_a_date_is_never_guessed(column, read):
    with pytest.raises(InputError, match=r"'01/02/2024'.*date_order='dmy'.* or .*date_order='mdy'"):
        column(["01/01/2024", "01/02/2024"]).detect()
    february, january = np.datetime64("2024-02-01"), np.datetime64("2024-01-02")
    assert column(["01/02/2024"], date_order="dmy").dates()[0] == february
    assert column(["01/02/2024", "01/13/2024"]).dates()[0] == january
    assert column(["01/02/2024"]).dates(column(["13/01/2024"]).detect())[0] == february
    assert column(["24/02/01"], date_order="ymd").dates()[0] == february
    for table in (read("x,z\n01/02/2024,13/02/2024\n"), read("x,z\n01.02.2024,1\n")):
        assert table.column("x").dates()[0] == february
        assert "order dmy" in table.notes[0]


@pytest.mark.parametrize("slip", ["2023-02-29", "soon", "45323", "2024-01-01 25:00"])
def test_a_slip_among_dates_is_named(column, slip):
    cells = [f"2024-01-{day:02}" for day in range(1, 21)] + [slip]
    for reading in (column(cells).detect, column(cells).dates):
        with pytest.raises(InputError, match=f"line 22 of data.csv: '{slip}' is not a date"):
            reading()
