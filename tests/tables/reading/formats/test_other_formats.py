import bz2
import datetime
import gzip
import lzma
import zipfile
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from logitkit.errors import InputError
from logitkit.tables.reading import ReadOptions, iter_tables, read_table

FRAME = pd.DataFrame(
    {
        "PRICE": [1.234, np.nan, 20.0],
        "PLAN": ["basic", "gold plus", "basic"],
        "JOINED": pd.to_datetime(["2024-02-01 00:00", "2024-02-03 09:30", "2023-12-31 00:00"]),
    }
)
ARFF = """% made up
@RELATION\t'a table'
@attribute PRICE\treal [0, 100]
@attribute PLAN { 'gold plus', basic } % a remark
@attribute JOINED date "yyyy-MM-dd HH:mm"

@data
1.234,basic,'2024-02-01 00:00'
% between rows
?, 'gold plus', '2024-02-03 09:30'
{0 20, 1 basic, 2 '2023-12-31 00:00'}
"""


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def arrow_stream(path):
    table = pa.table(FRAME)
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table)


CSV = FRAME.to_csv(index=False).encode()
WRITERS = {
    "zip": lambda path: zipped(path, **{"d/": "", "d/a.csv": CSV, "__MACOSX/d/._a.csv": "x", "README.txt": "x"}),
    "zipped parquet": lambda path: zipped(path, a=FRAME.to_parquet()),
    "gzipped parquet": lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet())),
    "bzip2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "json lines": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "json lines with a comment": lambda path: path.write_text(
        "// made up\n" + FRAME.to_json(orient="records", lines=True, date_format="iso")
    ),
    "json array": lambda path: FRAME.to_json(path, orient="records", indent=2, date_format="iso"),
    "feather": FRAME.to_feather,
    "feather 1": lambda path: FRAME.to_feather(path, version=1),
    "arrow stream": arrow_stream,
    "arff": lambda path: path.write_text(ARFF),
    "stata 114": lambda path: FRAME.to_stata(path, write_index=False, version=114),
    "stata 118": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "spss": lambda path: pyreadstat.write_sav(FRAME, str(path)),
    "spss compressed": lambda path: pyreadstat.write_sav(FRAME, str(path), compress=True),
    "spss portable": lambda path: pyreadstat.write_por(FRAME, str(path)),
    "sas transport": lambda path: pyreadstat.write_xport(FRAME, str(path), file_format_version=5),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_table_whatever_its_name(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "data")
    table = read_table(path)
    assert table.columns == tuple(FRAME)
    np.testing.assert_allclose(table.column("PRICE").numbers(), FRAME["PRICE"], rtol=1e-14)
    assert table.column("PLAN").text().to_pylist() == FRAME["PLAN"].tolist()
    assert_array_equal(table.column("JOINED").dates(), FRAME["JOINED"].to_numpy("datetime64[s]"))
    assert [batch.n_rows for batch in iter_tables(path, batch_rows=2)] == [2, 1]


def test_a_zip_of_several_tables_names_them(tmp_path):
    zipped(path := tmp_path / "a.zip", **{"train.csv": CSV, "test.csv": CSV})
    with pytest.raises(InputError, match=r"several files: 'train.csv', 'test.csv'"):
        read_table(path)


def test_a_cut_transport_file_is_refused(tmp_path, saved):
    WRITERS["sas transport"](path := tmp_path / "data")
    with pytest.raises(InputError, match="cut off"):
        read_table(saved(path.read_bytes()[:-20]))


@pytest.mark.usefixtures("small_blocks")
def test_json_keeps_long_ids_mixed_cells_nested_keys_and_late_keys(saved):
    lines = ['{"id": 12345678901234567891, "x": 1.5, "home": {"city": "Leeds"}, "new": true}'] * 3
    path = saved("\n".join([*lines, "", '{"id": 7, "x": "N/A", "late": 1}']))
    table = read_table(path)
    assert table.columns == ("id", "x", "home.city", "new", "late")
    assert table.column("id").original().to_pylist()[2:] == ["12345678901234567891", "7"]
    assert table.column("new").text().to_pylist()[2:] == ["true", None]
    assert_array_equal(table.column("x").numbers(), [1.5, 1.5, 1.5, np.nan])
    assert table.place(3) == "line 5 of data.csv"
    (streamed,) = iter_tables(path)
    assert "left out: 'late'" in streamed.notes[0]


def test_arff_keeps_the_order_of_levels_and_the_lines_of_rows(read):
    table = read(ARFF)
    assert table.column("PLAN").declared_levels() == ["gold plus", "basic"]
    assert table.positions.tolist() == [8, 10, 11]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels(tmp_path, write):
    frame = pd.DataFrame({"dose": [3, 1, 2, 1, 3], "age": [31, 99, 45, 52, 60]})
    labels = {"dose": {1: "placebo", 2: "low", 3: "high"}, "age": {99: "Refused"}}
    write(frame, str(path := tmp_path / "data"), variable_value_labels=labels)
    table = read_table(path)
    dose, age = table.column("dose"), table.column("age")
    assert (dose.is_categorical, age.is_categorical) == (True, False)
    assert dose.text().to_pylist() == dose.stored.to_pylist() == ["high", "placebo", "low", "placebo", "high"]
    assert dose.declared_levels() == ["placebo", "low", "high"]
    assert dose.numbers().tolist() == [3, 1, 2, 1, 3]
    assert_array_equal(age.numbers(), [31, np.nan, 45, 52, 60])
    assert "99 ('Refused') was read as blank" in table.notes[0]
    assert read_table(path, ReadOptions(missing=["Placebo", "3"])).column("dose").text().null_count == 4


def test_spss_s_own_missing_values_and_labelled_letters(tmp_path):
    frame = pd.DataFrame({"income": [10.0, -9.0, 30.0], "sex": ["m", "f", "x"]})
    labels = {"sex": {"m": "Male", "f": "Female"}}
    pyreadstat.write_sav(frame, str(tmp_path / "a"), missing_ranges={"income": [-9]}, variable_value_labels=labels)
    table = read_table(tmp_path / "a")
    assert_array_equal(table.column("income").numbers(), [10, np.nan, 30])
    assert table.column("sex").text().to_pylist() == ["Male", "Female", "x"]


def test_parquet_from_spark_dask_and_pandas(tmp_path):
    until = pa.array([datetime.datetime(2024, 1, 1), datetime.datetime(9999, 12, 31)], pa.timestamp("us"))
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"until": until}), path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(path).column("until").dates()[1] == np.datetime64("9999-12-31")

    frame = pd.DataFrame({"month": pd.PeriodIndex(["2024-01", "2024-03"], freq="M"), "band": pd.cut([1, 5], [0, 2, 9])})
    frame = frame.astype({"band": frame["band"].cat.categories.dtype})
    frame.set_axis(pd.Index([4, 4], name="__null_dask_index__")).to_parquet(path)
    table = read_table(path)
    assert table.columns == ("month", "band")
    assert table.column("month").dates()[1] == np.datetime64("2024-03-01")
    assert table.column("band").text().to_pylist() == ["(0, 2]", "(2, 9]"]


def test_rows_can_be_taken_from_string_views():
    table = read_table(pa.table({"kind": pa.array(["u", "v"], pa.string_view())}))
    assert table.take(np.array([1])).column("kind").text().to_pylist() == ["v"]


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Sales"], ["x", "region", "y"], [0.5, "north", 1], [1.5, None, 0], [2.5, "south", 1], [3.5, None, 0]]
    for row in [[], *rows]:
        book.active.append([None, *row] if row else [])
    for cells in ("B2:D2", "C4:C5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").column("region").text().to_pylist() == ["north", "north", "south", None]


def test_sas_labels_come_from_the_catalogue_beside_the_file(tmp_path, monkeypatch):
    # No library writes a catalogue, so its reader is stood in for.
    catalogue = SimpleNamespace(value_labels={"SEXFMT": {1.0: "male", 2.0: "female"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, catalogue))
    frame = pd.DataFrame({"sex": [2.0, np.nan, 1.0], "visits": [1.0, 2.0, 2.0]})
    pyreadstat.write_xport(frame, str(path := tmp_path / "a.xpt"), variable_format={"sex": "SEXFMT8."})
    assert read_table(path).column("sex").text().to_pylist() == ["2", None, "1"]
    (tmp_path / "formats.sas7bcat").touch()
    table = read_table(path)
    assert table.column("sex").text().to_pylist() == ["female", None, "male"]
    assert not table.column("visits").value_labels


def test_stata_s_blanks_among_codes_and_dates(tmp_path):
    frame = pd.DataFrame({"plan": pd.Categorical(["b", None], ["b", "a"]), "day": pd.to_datetime(["2024-03-25", None])})
    frame.to_stata(tmp_path / "a.dta", write_index=False, convert_dates={"day": "td"})
    table = read_table(tmp_path / "a.dta")
    assert table.column("plan").text().to_pylist() == ["b", None]
    assert_array_equal(table.column("day").dates(), np.array(["2024-03-25", "NaT"], "datetime64[s]"))
