import pandas as pd
import polars as pl
import pyreadstat
import pytest

from logitkit.cli.file_columns import FileColumns
from logitkit.tables.reading import read_table

LEVELS = ["placebo", "low", "high"]
CODES = [2, 1, 0, 2]
DOSES = [LEVELS[code] for code in CODES]
LABELS = {"variable_value_labels": {"dose": dict(enumerate(LEVELS))}}
FACTOR = pd.DataFrame({"dose": pd.Categorical(DOSES, ["unused", *LEVELS])})


@pytest.mark.parametrize(
    ("write", "order"),
    [
        (lambda path: FACTOR.to_parquet(path, row_group_size=1), LEVELS),
        (FACTOR.to_feather, LEVELS),
        (lambda path: pyreadstat.write_dta(pd.DataFrame({"dose": CODES}), path, **LABELS), LEVELS),
        (lambda path: pyreadstat.write_sav(pd.DataFrame({"dose": CODES}), path, **LABELS), LEVELS),
        (pl.DataFrame({"dose": pl.Series(DOSES, dtype=pl.Enum(LEVELS))}).write_parquet, LEVELS),
        (pl.DataFrame({"dose": pl.Series(DOSES, dtype=pl.Categorical)}).write_parquet, sorted(LEVELS)),
        (FACTOR.to_csv, sorted(LEVELS)),
    ],
)
def test_a_file_s_level_order_reaches_the_formula(tmp_path, write, order):
    write(str(tmp_path / "a"))
    dose = FileColumns(read_table(tmp_path / "a")).column("dose")
    assert (dose.tolist(), dose.cat.categories.tolist()) == (DOSES, order)


def test_genotypes_stay_apart_and_other_merged_codes_are_noted():
    table = read_table(pd.DataFrame({"gene": ["CC", "Cc", "cc"] * 9, "state": ["NY", "ny", "CA"] * 9}))
    columns = FileColumns(table)
    assert (columns.column("gene").nunique(), columns.column("state").nunique()) == (3, 2)
    assert "were merged: 'NY', 'ny'" in table.notes[0]
