import bz2
import gzip
import io
import random
import zipfile

import pandas as pd
import pytest

from logitkit.errors import InputError
from logitkit.tables.reading import ReadOptions, iter_tables, limits, read_table

TEXT = "a,b,c\n" + "".join(f"{n},{n * n},é\n" for n in range(200))


def written(method):
    out = io.BytesIO()
    getattr(pd.read_csv(io.StringIO(TEXT)), method)(out, **({"index": False} if method == "to_excel" else {}))
    return out.getvalue()


def zipped(name, content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return out.getvalue()


BAD = {
    "empty": (lambda: b"", "is empty"),
    "blank": (lambda: " \n\n", "no rows"),
    "only a byte-order mark": (lambda: "\ufeff", "no rows"),
    "only a header": (lambda: "a,b\n", "no rows"),
    "empty gzip": (lambda: gzip.compress(b""), "is empty"),
    "random bytes": (lambda: random.Random(0).randbytes(5000), "binary file"),
    "zeros": (lambda: bytes(5000), "binary file"),
    "a picture": (lambda: b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "binary file"),
    "html": (lambda: "<html><table>", "HTML"),
    "cut json": (lambda: '{"a": 1}\n{"a": 3}\n{"a": ', "line 3 .*cut off"),
    "json of columns": (lambda: pd.read_csv(io.StringIO(TEXT)).to_json(), "columns and not a row"),
    "json of a list": (lambda: '{"a": 1}\n[3]\n', "line 2 .*not an object"),
    "deep json": (lambda: '{"a": ' + "[" * 200_000, "too deeply"),
    "arff with an open list": (lambda: "@relation r\n@attribute a {" + "level," * 60 + "\n@data\n", "line 2"),
    "arff with a word": (lambda: "@relation r\n@attribute a real\n@data\n1\nx\n", "line 5"),
    "arff with a new level": (lambda: "@relation r\n@attribute a {u,v}\n@data\nu\nw\n", "line 5"),
    "multilabel libsvm": (lambda: "0 1:1\n1,3 2:0.5 4:1\n 2:1\n0,2,3 1:1\n", "multilabel LIBSVM: line 2"),
    "a zip of no table": (lambda: zipped("README.txt", TEXT), "no table"),
    "cut zip": (lambda: zipped("a.csv", TEXT)[:-30], "cut off"),
    "a zipped bomb": (lambda: zipped("a.csv", b"1,2\n" * 15_000_000), "500 times"),
    "cut bzip2": (lambda: bz2.compress(TEXT.encode())[:-30], "cut off"),
    "cut feather": (lambda: written("to_feather")[:-30], "cut off"),
    "cut stata": (lambda: written("to_stata")[:-30], "cut off"),
    "cut in a line": (lambda: TEXT + "7,4", "line 202.*cut off"),
    "cut in quotes": (lambda: TEXT + '7,4,"abc', "line 202.*cut off"),
    "cut in a letter": (lambda: TEXT.encode()[:-2], "Line 201.*cut off"),
    "cut gzip": (lambda: gzip.compress(TEXT.encode())[:-30], "cut off"),
    "cut parquet": (lambda: written("to_parquet")[:-30], "cut off"),
    "cut workbook": (lambda: written("to_excel")[:-30], "cut off"),
    "a damaged byte": (lambda: TEXT.encode("utf-8-sig").replace(b"\n9,", b"\n\x81,"), "encoding="),
    "a short line": (lambda: TEXT.replace("\n9,81", "\n9 81"), "2 cells on line 11 .*3 columns"),
    "a long line": (lambda: TEXT.replace("\n9,81", "\n9,8,1"), "4 cells on line 11 .*quotes"),
    "a short first row": (lambda: TEXT.replace("\n0,0", "\n0"), "line 2 "),
    "unquoted decimal commas": (lambda: "a,b\n1,5,no\n2,5,no\n3,5,yes\n", "3 cells on line 2 "),
    "a short header": (lambda: TEXT.replace("a,b,c", "a,b"), "3 cells on line 2 "),
    "a long header": (lambda: TEXT.replace("a,b,c", "a,b,c,d"), "3 cells on line 2 "),
    "too many columns": (lambda: "1," * limits.MAX_COLUMNS + "1\n", "limit is 50,000"),
    "a huge cell": (lambda: TEXT * 2 + "1,2," + "x" * (limits.MAX_CELL_BYTES + 1), "'c' on line 403.*10 MB"),
    "a huge line": (lambda: "x" * (limits.MAX_LINE_BYTES + 1), "32 MB"),
    "a zip bomb": (lambda: zipped("xl/sharedStrings.xml", bytes(60_000_000)), "500 times"),
    "a far-off cell": (lambda: zipped("xl/worksheets/sheet1.xml", '<c r="XFD1048576"><v>1</v></c>'), "stray cell"),
}


@pytest.mark.parametrize("kind", BAD)
def test_bad_files_get_a_short_message(read, kind):
    content, message = BAD[kind]
    with pytest.raises(InputError, match=message) as raised:
        read(content())
    assert "data.csv" in str(raised.value)
    assert len(str(raised.value)) < 300


def test_gzip_bomb_is_refused_early(saved, monkeypatch):
    monkeypatch.setattr(limits, "PACKING_RATIO_FROM_BYTES", 1_000_000)
    with pytest.raises(InputError, match="500 times"):
        next(iter_tables(saved(gzip.compress(b"1,2\n" * 3_000_000))))


def test_a_table_too_large_to_hold_can_still_be_streamed(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 1000)
    for path in (saved(TEXT), saved(gzip.compress(TEXT.encode()), "data.gz")):
        with pytest.raises(InputError, match="larger than the limit"):
            read_table(path)
        assert sum(batch.n_rows for batch in iter_tables(path)) == 200


def test_what_is_not_a_file(tmp_path):
    for source, message in [(tmp_path / "no.csv", "no file"), (tmp_path, "folder"), ([[1, 2]], "not list")]:
        with pytest.raises(InputError, match=message):
            read_table(source)


@pytest.mark.parametrize(
    "option",
    [{"format": "xml"}, {"delimiter": ",,"}, {"skip": -1}, {"encoding": "x"}, {"decimal": ";"}, {"date_order": "d"}],
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=f"{next(iter(option))}="):
        ReadOptions(**option)


def test_a_misspelled_column_gets_the_nearest(read):
    table = read("tenure,Churn\n1,yes\n")
    assert table.find("churn ") == "Churn"
    with pytest.raises(InputError, match=r"no column 'Chrun'. Did you mean 'Churn'"):
        table.find("Chrun")
    with pytest.raises(InputError, match="Its columns are 'tenure', 'Churn'"):
        table.column("zzz")
    with pytest.raises(InputError, match=r"c1 to c2.*header=True"):
        read("1,2\n3,4\n").column("Churn")


def test_messages_hold_no_control_characters(saved):
    with pytest.raises(InputError) as raised:
        read_table(saved("a\x1b[2J,b\n1,2\nx\x1b[31m,3\n", "\x1b[0m.csv")).column("a\x1b[2J").numbers()
    assert str(raised.value).isprintable()


@pytest.mark.parametrize("form", ["text", "to_parquet", "to_excel"])
def test_damage_anywhere_is_an_input_error_or_a_table(saved, form):
    draw, whole = random.Random(0), TEXT.encode() if form == "text" else written(form)
    refused = 0
    for _ in range(25):
        damaged, at = bytearray(whole), draw.randrange(len(whole))
        damaged[at : at + 3] = draw.randbytes(3)
        try:
            table = read_table(saved(bytes(damaged)))
            assert [len(table.column(name).text()) for name in table.columns] == [table.n_rows] * 3
        except InputError:
            refused += 1
    assert refused > 0
