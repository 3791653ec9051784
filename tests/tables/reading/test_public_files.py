import numpy as np
import pytest

from logitkit.errors import InputError
from logitkit.tables.reading import read_table


@pytest.mark.parametrize(
    ("name", "n_rows", "first", "kinds"),
    [
        ("Telco-Customer-Churn.csv", 7043, "customerID", "ttnttnttttttttttttnnt"),
        ("adult.data", 32561, "c1", "ntntntttttnnntt"),
        ("adult.test", 16281, "c1", "ntntntttttnnntt"),
        ("titanic_train.csv", 891, "PassengerId", "nnnttnnntntt"),
        ("titanic_test.csv", 418, "PassengerId", "nnttnnntntt"),
        ("bank.csv", 4521, "age", "nttttntttntnnnntt"),
        ("SMSSpamCollection", 5574, "c1", "tt"),
        ("wisconsin_data.csv", 569, "id", "nt" + "n" * 30),
        ("diagnosis.data", 120, "c1", "nttttttt"),
        ("Default.xlsx", 10000, "c1", "nttnn"),
        ("ex2data1.txt", 100, "c1", "nnn"),
    ],
)
def test_rows_and_kinds_of_column(shared_data, name, n_rows, first, kinds):
    table = read_table(shared_data / name)
    assert (table.n_rows, table.columns[0]) == (n_rows, first)
    assert "".join(table.column(column).detect().kind[0] for column in table.columns) == kinds


def test_cells(shared_data):
    assert np.isnan(read_table(shared_data / "Telco-Customer-Churn.csv").column("TotalCharges").numbers()).sum() == 11
    assert read_table(shared_data / "adult.data").column("c2").text().null_count == 1836
    assert read_table(shared_data / "diagnosis.data").column("c1").numbers()[:2].tolist() == [35.5, 35.9]


@pytest.mark.parametrize(("name", "shape"), [("a1a", (1605, 120)), ("a1a.t", (30956, 124)), ("heart_scale", (270, 14))])
def test_libsvm_stays_sparse(shared_data, name, shape):
    table = read_table(shared_data / name)
    assert (table.matrix.format, table.matrix.shape) == ("csr", shape)
    assert set(table.column(table.label).text().to_pylist()) == {"1", "-1"}


def test_broken_lines_are_named_one_by_one(shared_data, read):
    content = (shared_data / "Algerian_forest_fires_dataset_UPDATE.csv").read_bytes()
    for line, broken, mended in [(126, b"Sidi-Bel Abbes Region Dataset", b""), (171, b"14.6 9", b"14.6,9")]:
        with pytest.raises(InputError, match=f"line {line} "):
            read(content)
        content = content.replace(broken, mended)
    table = read(content)
    assert (table.n_rows, set(table.column("Classes").text().to_pylist())) == (244, {"fire", "not fire"})
