"""Columns whose meaning a plain reading would miss: dates as numbers, and levels that differ only in case."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from logitkit import load, train
from logitkit.tables.columns.roles import column_role
from logitkit.tables.reading import read_table

N = 600
RNG = np.random.default_rng(0)
SERIAL = RNG.integers(44927, 45657, N)
UNIX = (SERIAL - 25569) * 86400
Y = RNG.integers(0, 2, N)


def role_of(name, cells):
    return column_role(read_table(pd.DataFrame({name: cells, "y": Y})).column(name), "y")


@pytest.mark.parametrize(
    ("name", "cells", "unit"),
    [
        ("order_date", SERIAL, "D"),
        ("x", SERIAL, "D"),
        ("end_date", np.where(SERIAL % 10, SERIAL, 2_958_465), "D"),
        ("Created", SERIAL + RNG.random(N), "D"),
        ("day", 44927 + np.arange(N), "D"),
        ("DOB", RNG.integers(12_000, 38_000, N), "D"),
        ("birthday", RNG.integers(-9000, 9000, N) * 86400, "s"),
        ("x", UNIX + RNG.integers(0, 86400, N), "s"),
        ("createdAt", UNIX * 1000, "ms"),
        ("ts", UNIX * 10**9, "ns"),
    ],
)
def test_dates_written_as_numbers(name, cells, unit):
    found = role_of(name, cells)
    assert (found.role, found.format.date_unit) == ("date", unit)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("salary", SERIAL, "numeric"),
        ("sales_to_date", SERIAL, "numeric"),
        ("x", RNG.integers(20_000, 60_000, N), "numeric"),
        ("time", RNG.integers(0, 50_000, N), "numeric"),
        ("start time", RNG.integers(8 * 3600, 18 * 3600, N), "numeric"),
        ("candidate votes", RNG.integers(9_000, 60_000, N), "numeric"),
        ("file size", UNIX, "numeric"),
        ("n", 44927 + np.arange(N), "id"),
        ("order_id", UNIX + np.arange(N), "id"),
    ],
)
def test_numbers_that_are_no_dates(name, cells, role):
    assert role_of(name, cells).role == role


@pytest.mark.parametrize(
    ("cells", "keeps_case"),
    [
        (RNG.choice(["CC", "Cc", "cc"], N), True),
        (RNG.choice(["AABB", "AaBB", "AAbb"], N, p=[0.96, 0.02, 0.02]), True),
        (RNG.choice(["mW", "MW", "kW"], N), True),
        (np.where(RNG.random(N) < 0.3 + 0.4 * Y, RNG.choice(["A", "B"], N), RNG.choice(["a", "b"], N)), True),
        (RNG.choice(["NY", "ny", "CA", "ca"], N), False),
        (RNG.choice(["AA", "aa", "Aa", "DL"], N, p=[0.48, 0.01, 0.01, 0.5]), False),
        (RNG.choice(["Basic", "basic", "BASIC", "Gold", "gold"], N), False),
        (np.where(Y, RNG.choice(["Yes", "No"], N), RNG.choice(["yes", "no"], N)), False),
    ],
)
def test_case_is_kept_only_where_it_means_something(cells, keeps_case):
    found = role_of("x", cells)
    assert (found.role, bool(found.format and found.format.keeps_case)) == ("categorical", keeps_case)


def test_a_saved_model_reads_later_files_as_it_read_its_own(tmp_path):
    clean = pd.DataFrame(
        {
            "day": pd.Timestamp("1899-12-30") + pd.to_timedelta(SERIAL, "D"),
            "weight": RNG.integers(40, 90, N),
            "gene": np.where(RNG.random(N) < 0.2 + 0.6 * Y, "cc", RNG.choice(["CC", "Cc"], N)),
            "y": Y,
        }
    )
    written = clean.assign(day=SERIAL, weight=[f"{weight} kg" for weight in clean["weight"]])
    train(written, "y", C=1).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    expected = train(clean, "y", C=1).predict_proba(clean)
    assert_array_equal(model.predict_proba(written), expected)
    assert_array_equal(model.predict_proba(clean), expected)
    by_gene = model.predict_proba(written[:1].loc[[0, 0]].assign(gene=["CC", "cc"]))[:, 1]
    assert by_gene[1] > by_gene[0] + 0.3
