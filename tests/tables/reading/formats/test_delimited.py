import csv
import gzip
import io
import os
import random
import threading

import pytest

from logitkit.errors import InputError
from logitkit.tables.reading import ReadOptions, iter_tables, limits, read_table
from logitkit.tables.reading.formats import records, text

CLEAN = "name,spend,churn\nAnn,1.5,yes\nZoë,20.25,no\nBob,300,no\nEve,4,yes\n"
BODY = CLEAN.split("\n", 1)[1]


def rows(table):
    return [list(row.values()) for row in table.cells.to_pylist()]


def with_csv_module(lines, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(lines)
    return out.getvalue()


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "  " + CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "padded": CLEAN.replace(",", " ,\xa0"),
    "quoted": with_csv_module(csv.reader(CLEAN.splitlines()), quoting=csv.QUOTE_ALL),
    "padded quotes": with_csv_module(csv.reader(CLEAN.splitlines()), quoting=csv.QUOTE_ALL).replace(",", ", "),
    "empty rows": CLEAN.replace("no\n", "no\n\n  \n,,\n"),
    "title": "Churn by customer\n\n" + CLEAN,
    "title with a comma": "Churn, by customer\n" + CLEAN,
    "padded title": "Churn,,\n" + CLEAN,
    "export details": "Exported,2024-01-31,\nRows,4,\n,,\n" + CLEAN,
    "group names": "Who,What,\n" + CLEAN,
    "comments": "# made by a, b\n# and c\n" + CLEAN,
    "dashes": CLEAN.replace("\n", "\n----,-----,-----\n", 1),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header with a trailing comma": CLEAN.replace("\n", ",\n", 1),
    "rows with a trailing comma": "name,spend,churn\n" + BODY.replace("\n", ",\n"),
    "header again": CLEAN.replace("Bob", "name,spend,churn\nBob"),
    "totals": CLEAN + "Total,325.75,\n",
    "separate accent": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
}


@pytest.mark.parametrize("expected", [(), ("spend", "name")])
@pytest.mark.parametrize("spelling", SAME_TABLE)
def test_every_spelling_gives_the_same_table(read, spelling, expected):
    table = read(SAME_TABLE[spelling], expected)
    assert table.columns == ("name", "spend", "churn")
    assert table.column("name").text().to_pylist() == ["Ann", "Zoë", "Bob", "Eve"]
    assert table.column("spend").numbers().tolist() == [1.5, 20.25, 300, 4]


def test_whatever_is_skipped_is_noted_and_rows_keep_their_lines(read):
    table = read('Title\n\nname,spend\nAnn,1\n\n"B\nob",2\nname,spend\n,\nEve,3\nTotal,6\n')
    assert table.positions.tolist() == [4, 6, 10]
    assert table.place(2) == "line 10 of data.csv"
    assert set(table.notes) == {
        "Skipped 1 line above the table in data.csv, starting with 'Title'. ReadOptions(skip=...) changes that.",
        "Skipped a row of totals (line 11 of data.csv).",
        "Empty lines skipped: 2 (the first is line 5 of data.csv).",
        "Rows with line breaks inside quotes: 1 (line 6 of data.csv).",
        "Repeats of the header skipped: 1 (line 8 of data.csv).",
    }
    assert read(CLEAN).notes == ()


def test_total_as_a_level_or_a_name_is_data(read):
    assert read("kind,n\ntotal,1\npartial,2\ntotal,3\n").n_rows == 3
    assert read("firm,n,y\nShell,1,no\nTotal,3,yes\n").n_rows == 2


@pytest.mark.parametrize(
    ("content", "columns", "n_rows"),
    [
        (BODY, ("c1", "c2", "c3"), 4),
        ("1,2\n", ("c1", "c2"), 1),
        ("a,,\nb,2,no\nc,3,no\nd,4,yes\na,5,no\n", ("c1", "c2", "c3"), 5),
        ("ham\tsee you\nspam\twin now\nham\tok, fine\n", ("c1", "c2"), 3),
        ("label\ttext\nspam\twin now\nham\tok\nham\tno\n", ("label", "text"), 3),
        ("0,1,2\n0.5,1.5,1\n0.7,1.1,0\n", ("0", "1", "2"), 2),
        ("id,2019,2020,2021\n1,5,6,7\n2,8,9,3\n", ("id", "2019", "2020", "2021"), 2),
        (",x,x\n0,5,6\n1,8,9\n", ("c1", "x", "x_2"), 2),
        ('"x" "y"\n"1" 5 "a b"\n"2" 8 "c"\n', ("c1", "x", "y"), 2),
        ("PAR1,y\n1,2\n", ("PAR1", "y"), 1),
    ],
)
def test_header_is_told_from_data(read, content, columns, n_rows):
    table = read(content)
    assert (table.columns, table.n_rows, table.has_header) == (columns, n_rows, "c2" not in columns)


def test_doubt_names_the_option_that_settles_it(read):
    doubtful = "x,5,9\n1,2,3\n4,5,6\n"
    with pytest.raises(InputError, match=r"header=True.* or .*header=False"):
        read(doubtful)
    assert (read(doubtful, header=True).n_rows, read(doubtful, header=False).n_rows) == (2, 3)
    doubtful = "a,b;c\nd,e;f\ng,h;i\n"
    with pytest.raises(InputError, match="delimiter="):
        read(doubtful)
    assert read(doubtful, delimiter="semicolon").columns == ("a,b", "c")
    assert read("a,b,c\n" + CLEAN, skip=1).positions.tolist() == [3, 4, 5, 6]


@pytest.mark.parametrize(
    ("content", "expected", "columns", "cells"),
    [
        ("AGE ;Full_name\n3;Ann Lee\n", ["age", "full name"], ("age", "full name"), [["3", "Ann Lee"]]),
        ("full name\nAnn Lee\nBo Li\n", ["full name"], ("full name",), [["Ann Lee"], ["Bo Li"]]),
        ("x\n1,5\n\n2,5\n\n", ["x"], ("x",), [["1,5"], [""], ["2,5"]]),
        ("ham\tsee you\n", ["c2"], ("c1", "c2"), [["ham", "see you"]]),
        ("39, State-gov, 7\n", ["c1", "c2"], ("c1", "c2", "c3"), [["39", " State-gov", " 7"]]),
        ("c1,c2\n1,a\n", ["c1", "c2"], ("c1", "c2"), [["1", "a"]]),
        ("c1,c2\nb,a\n", ["c1", "c2"], ("c1", "c2"), [["b", "a"]]),
        ("5,9\n1,2\n", ["9", "5"], ("5", "9"), [["1", "2"]]),
        ("X,z\n1,2\n", ["x", "X"], ("X", "z"), [["1", "2"]]),
        ("ham,hi\nspam,win\nham,ok\n", ["spam"], ("c1", "c2"), [["ham", "hi"], ["spam", "win"], ["ham", "ok"]]),
    ],
)
def test_expected_names_settle_small_files(read, content, expected, columns, cells):
    table = read(content, expected)
    assert (table.columns, rows(table)) == (columns, cells)


def test_names_are_given_by_position_only_when_asked(read):
    assert read("1,2\n", ["a", "b"]).columns == ("c1", "c2")
    assert read("1,2\n", ["a", "b"], header=False).columns == ("a", "b")


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ('n,t\n1,5" disk\n2,b\n', ['5" disk', "b"]),
        ('n,t\n1,5" disk\n2,3" disk\n', ['5" disk', '3" disk']),
        ('n\tt\n1\t"opens\n2\tplain\n3\tcloses"\n', ['"opens', "plain", 'closes"']),
        ('n,t\n1,"Hi" he said\n2,"opens\n3,closes"\n', ['"Hi" he said', '"opens', 'closes"']),
        ('n,t\n1,"say \\"hi\\", ok"\n2,"C:\\"\n', ['say "hi", ok', "C:\\"]),
        ('n,t\n1,"one\ntwo, three"\n2,b\n', ["one\ntwo, three", "b"]),
    ],
)
def test_stray_quotes_swallow_no_rows(read, content, cells):
    assert read(content).column("t").original().to_pylist() == cells


@pytest.mark.parametrize("seed", range(24))
def test_what_the_csv_module_writes_is_read_back_across_blocks(saved, monkeypatch, seed):
    draw = random.Random(seed)
    monkeypatch.setattr(text, "BLOCK_BYTES", draw.choice([97, 500, 1 << 20]))
    pieces = ["a", "bc", "é", "字", ",", ";", "\t", '"', "\n", " ", "\\", "1"]
    written = [
        [str(row), *("".join(draw.choices(pieces, k=draw.randrange(5))) for _ in range(3))] for row in range(400)
    ]
    content = with_csv_module(
        [["n", "a", "b", "c"], *written],
        delimiter=",;\t"[seed % 3],
        quoting=draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
        lineterminator=draw.choice(["\n", "\r\n"]),
    )
    batches = list(iter_tables(saved(content), batch_rows=150))
    assert [batch.n_rows for batch in batches] == [150, 150, 100]
    assert [row for batch in batches for row in rows(batch)] == written
    assert batches[-1].positions[-1] == content.count("\n") - "".join(written[-1]).count("\n")


@pytest.mark.parametrize("name", ["a*.csv", "[a].csv", 'it\'s "a"; --.csv', "données.CSV", "a.parquet"])
def test_a_path_is_only_a_path(saved, name):
    saved("other,table\n1,2\n", "a.csv")
    assert read_table(saved(CLEAN, name)).columns == ("name", "spend", "churn")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_can_be_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(CLEAN.encode())])
    writer.start()
    assert read_table(pipe).n_rows == 4
    writer.join()


@pytest.mark.usefixtures("small_blocks")
def test_streaming_reads_no_further_than_it_must(saved):
    batches = iter_tables(saved("a,b\n" + "1,2\n" * 2000 + "3\n"), ReadOptions(), batch_rows=100)
    assert next(batches).n_rows == 100
    with pytest.raises(InputError, match="line 2002"):
        list(batches)


def test_a_line_is_split_no_further_than_the_limit_on_columns():
    for line in ("x y " * 100_000, '"q" ' + "x y " * 100_000):
        ((_, cells),) = records.split_records(line + "\n", " ")
        assert len(cells) == limits.MAX_COLUMNS + 2


def test_a_wide_table_is_parsed_in_few_pieces(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 20_000)
    header = ",".join(f"g{column}" for column in range(2_500))
    table = read("Title\n" + header + "\n" + (",".join(["1"] * 2_500) + "\n") * 350)
    assert (table.n_rows, table.columns[-1], table.cells.column(0).num_chunks) == (350, "g2499", 1)
