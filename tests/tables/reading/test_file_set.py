import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from logitkit.errors import InputError
from logitkit.tables.reading import ReadOptions, iter_tables, read_table
from logitkit.tables.reading.file_names import find_files
from logitkit.tables.reading.file_set import FileSet

ROWS = pd.DataFrame({"id": [1, 2], "x": [0.5, 1.5]})


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, frame=ROWS):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(name) if name.endswith("parquet") else frame.to_csv(name, index=False)


@pytest.mark.parametrize("source", ["t", "t/*/*", "t/**/*.*", ["t/region=east", Path("t/region=west/p.csv")]])
def test_a_folder_a_pattern_and_a_list_are_one_table(source):
    for name in ("t/region=east/p.parquet", "t/region=west/p.csv", "t/_temporary/p.parquet", "t/.old/p.csv"):
        write(name)
    table = read_table(source)
    assert table.column("region").text().to_pylist() == ["east", "east", "west", "west"]
    assert (table.place(1), table.place(3)) == ("row 2 of region=east/p.parquet", "line 3 of region=west/p.csv")
    batches = list(iter_tables(source, batch_rows=1))
    assert [batch.column("x").numbers()[0] for batch in batches] == [0.5, 1.5, 0.5, 1.5]
    assert all(batch.cells.schema == batches[0].cells.schema for batch in batches)


def test_one_partition_has_its_column_for_a_model_that_wants_it():
    write("t/region=east/p.parquet")
    assert read_table("t/region=east").columns == ("id", "x")
    assert read_table("t/region=east", expected=["x", "region"]).column("region").text().to_pylist() == ["east"] * 2


def test_empty_rows_to_score_and_notes_come_from_every_file():
    Path("a.csv").write_text("id,x\n1,2\n")
    Path("b.csv").write_text("Title\n\nid,x\n,\n3,4\n")
    (table,) = iter_tables("*.csv", expected=["id", "x"], to_score=True)
    assert table.column("id").text().to_pylist() == ["1", None, "3"]
    assert [table.origin.place(row) for row in table.origin.blank_rows] == ["line 4 of b.csv"]
    assert "above the table in b.csv" in table.notes[0]


def test_other_formats_count_in_a_folder_only_without_csv_or_parquet():
    Path("t").mkdir()
    for name in ("t/a.jsonl", "t/b.jsonl"):
        ROWS.to_json(name, orient="records", lines=True)
    assert read_table("t").n_rows == 4
    write("t/c.csv")
    table = read_table("t")
    assert (table.n_rows, "'a.jsonl', 'b.jsonl'" in table.notes[0]) == (2, True)


@pytest.mark.parametrize(
    ("kind", "log"), [("Delta", "_delta_log/0.json"), ("Hudi", ".hoodie/a"), ("Iceberg", "metadata/1.metadata.json")]
)
@pytest.mark.parametrize("source", ["t", "t/day=1", "t/*/*.parquet", ["t/day=1/0.parquet", "t/day=1/1.parquet"]])
def test_a_table_with_a_log_of_live_files_is_refused(kind, log, source):
    for name in ("t/day=1/0.parquet", "t/day=1/1.parquet", f"t/{log}"):
        write(name)
    with pytest.raises(InputError, match=kind):
        read_table(source)
    assert read_table("t/day=1/0.parquet").n_rows == 2


def test_types_that_differ_between_files_lose_no_digits():
    write("t/0.parquet", ROWS.assign(id=[2**60 + 1, 3], x=[1, 2]))
    write("t/1.parquet", ROWS.assign(id=[np.nan, 5]))
    for table in (read_table("t"), FileSet.open(find_files("t"), ReadOptions(), ()).read()):
        assert table.column("id").original().to_pylist() == [str(2**60 + 1), "3", None, "5"]
        assert table.column("x").numbers().tolist() == [1, 2, 0.5, 1.5]


def test_codes_that_are_labelled_differently_are_joined_by_their_labels():
    for name, labels in [("a.sav", {1: "yes", 2: "no"}), ("b.sav", {1: "no", 2: "yes"})]:
        pyreadstat.write_sav(ROWS, name, variable_value_labels={"id": labels})
    assert read_table("*.sav").column("id").text().to_pylist() == ["yes", "no", "no", "yes"]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zip", "members.csv.gz"])
def test_the_rows_of_a_packed_file_are_estimated(name):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), columns=["a", "b"])
    write(name, frame)
    if name.startswith("members"):
        header, body = frame.to_csv(index=False).encode().split(b"\n", 1)
        Path(name).write_bytes(gzip.compress(header + b"\n") + gzip.compress(body))
    assert FileSet.open(find_files(name), ReadOptions(), ()).rows == pytest.approx(3000, rel=0.05)
