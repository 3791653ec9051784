import csv
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from tables.customers import customers

from logitkit import InputError, train
from logitkit.tables.model import DataWarning
from logitkit.tables.reading import ReadOptions
from logitkit.tables.scoring import scorer as scoring

pytestmark = pytest.mark.filterwarnings("error::logitkit.tables.model.DataWarning")


def quiet_train(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return train(*arguments, C=1, **options)


def test_the_output_has_the_ids_the_decision_and_the_probabilities(churn, later):
    scored = churn.predict(later.set_axis(later.index[::-1]))
    assert list(scored) == ["customerID", "prediction", "probability_No", "probability_Yes"]
    assert scored["customerID"].tolist() == later["customerID"].tolist()
    assert scored.index.tolist() == later.index[::-1].tolist()
    assert_array_equal(scored["prediction"] == "Yes", scored["probability_Yes"] >= 1 / 6)


def test_capitalised_or_padded_categories_change_nothing(churn, later):
    shouted = later.assign(contract="  " + later["contract"].str.upper().str.replace(" ", "  ") + " ")
    assert_array_equal(churn.predict_proba(shouted), churn.predict_proba(later))


def test_columns_are_matched_by_name(churn, later):
    shuffled = later[later.columns[::-1]].drop(columns=["Churn", "country"]).assign(extra=1).rename(columns=str.upper)
    pd.testing.assert_frame_equal(churn.predict(shuffled), churn.predict(later))
    with pytest.raises(InputError, match=r"no column 'charges'\. Did you mean 'charge'"):
        churn.predict(later.rename(columns={"charges": "charge"}))
    with pytest.raises(InputError, match="needs: 'tenure', 'note'"):
        churn.predict(later.drop(columns=["tenure", "note"]))
    with pytest.warns(DataWarning, match="lacks the id column 'customerID'"):
        assert list(churn.predict(later.drop(columns="customerID"), keep=["age"]))[:2] == ["age", "prediction"]


@pytest.mark.parametrize("column", ["tenure", "contract", "age", "joined", "note"])
def test_a_column_that_arrives_blank_is_an_error(churn, later, column, tmp_path):
    blank = later.assign(**{column: ""})
    with pytest.raises(InputError, match=f"'{column}' is blank in 200 of 200 rows"):
        churn.predict_to_file(blank, tmp_path / "scored.csv")
    assert list(tmp_path.iterdir()) == []
    blank.to_csv(tmp_path / "export.csv", index=False)
    with pytest.raises(InputError, match="allow_blanks=True"):
        churn.predict(tmp_path / "export.csv")
    with pytest.warns(DataWarning, match="is blank in 200"):
        assert len(churn.predict(tmp_path / "export.csv", allow_blanks=True)) == 200


@pytest.mark.parametrize("size", [3, 4, 200])
def test_a_row_with_a_blank_scores_alike_in_any_batch(churn, later, size, tmp_path):
    warnings.simplefilter("ignore", DataWarning)
    rows = later.assign(tenure=np.nan, contract=None)
    alone = np.vstack([churn.predict_proba(rows[row : row + 1]) for row in range(3)])
    assert_array_equal(churn.predict_proba(rows[:size])[:3], alone)
    assert_array_equal(churn.predict(rows[:size].to_dict("records"))["probability_Yes"][:3], alone[:, 1])
    rows[: min(size, 49)].to_csv(tmp_path / "few.csv", index=False)
    assert_array_equal(churn.predict_proba(tmp_path / "few.csv")[:3], alone)


def test_blanks_are_judged_over_the_whole_file_and_one_row_may_have_them(churn, later, monkeypatch):
    assert len(churn.predict(later.head(1).assign(age=None))) == 1
    with pytest.warns(DataWarning, match="'tenure' is blank in 1 of 1 row"):
        churn.predict(later.head(1).assign(tenure=None))
    monkeypatch.setattr(scoring, "_BATCH_ROWS", 25)
    blanks_first = later.sort_values("age", na_position="first")
    assert_array_equal(churn.predict(blanks_first).sort_index()["probability_Yes"], churn.predict_proba(later)[:, 1])


def test_a_column_that_was_always_blank_is_not_needed(later):
    model = quiet_train(later.assign(age=None), "Churn", roles={"age": "numeric"})
    assert len(model.predict(later.drop(columns="age"))) == 200


def test_a_column_with_no_effect_is_not_needed(later):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model = train(customers()[["tenure", "contract", "age", "Churn"]], "Churn", penalty="l1", C=0.03)
    assert not model.coef_table().filter(like="age", axis=0).to_numpy().any()
    expected = model.predict_proba(later)
    assert_array_equal(model.predict_proba(later.drop(columns="age")), expected)
    assert_array_equal(model.predict_proba(later.assign(age="not a number")), expected)
    assert "age" not in model.drift(later).index


def test_a_thousands_separator_is_read_as_its_column_is(churn, later, tmp_path):
    later.loc[3, "charges"] = 1200
    later.astype({"charges": str}).replace({"charges": {"1200.0": "1,200"}}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.warns(DataWarning, match="'charges' is far outside its training range in 1 of 200"):
        found, expected = churn.predict_proba(tmp_path / "a.csv"), churn.predict_proba(later)
    assert_array_equal(found, expected)
    with pytest.raises(InputError, match=r"'charges', row 4 .*'lots'"):
        churn.predict(later.astype({"charges": str}).replace({"charges": {"1200.0": "lots"}}))


def test_a_new_category_gets_the_training_average_effect(churn, later):
    shares = customers()["contract"].value_counts(normalize=True)
    with pytest.warns(DataWarning, match="'contract' has shifted"):
        average = sum(
            share * logit(churn.predict_proba(later.assign(contract=level))[:, 1]) for level, share in shares.items()
        )
    with pytest.warns(DataWarning, match="'contract' has a new category in 200 of 200 rows, such as 'Weekly'"):
        assert_allclose(logit(churn.predict_proba(later.assign(contract="Weekly"))[:, 1]), average, atol=1e-10)


def test_a_file_without_a_header_may_lack_the_target(tmp_path):
    frame = customers(100)[["Churn", "tenure", "charges"]]
    frame.to_csv(tmp_path / "train.csv", header=False, index=False)
    frame.iloc[:, 1:].to_csv(tmp_path / "new.csv", header=False, index=False)
    frame.assign(extra=1).to_csv(tmp_path / "wide.csv", header=False, index=False)
    model = quiet_train(tmp_path / "train.csv", "c1")
    expected = model.predict_proba(tmp_path / "train.csv")
    assert_array_equal(model.predict_proba(tmp_path / "new.csv"), expected)
    named = quiet_train(frame, "Churn")
    assert_array_equal(named.predict_proba(tmp_path / "new.csv", reading=ReadOptions(header=False)), expected)
    with pytest.raises(InputError, match="no header and 4 columns"):
        model.predict(tmp_path / "wide.csv")


def test_a_lone_column_of_text_is_not_cut_at_its_commas(tmp_path):
    customers(100)[["Churn", "note"]].to_csv(tmp_path / "train.tsv", sep="\t", header=False, index=False)
    (tmp_path / "new.txt").write_text("angry, about the bill\nhelp, moving\n")
    model = quiet_train(tmp_path / "train.tsv", "c1")
    with pytest.raises(InputError, match="delimiter='tab'"):
        model.predict(tmp_path / "new.txt")
    scored = model.predict(tmp_path / "new.txt", keep=["c2"], reading=ReadOptions(delimiter="tab"))
    assert scored["c2"].tolist() == ["angry, about the bill", "help, moving"]


def test_libsvm_features_that_training_never_saw_count_for_nothing(tmp_path):
    (tmp_path / "train").write_text("+1 1:1 3:0.5\n-1 2:1 3:0.5\n" * 10)
    (tmp_path / "new").write_text("+1 1:1\n+1 1:1 4:9 70000:3\n-1 2:1\n")
    model = quiet_train(tmp_path / "train")
    scored = model.predict(tmp_path / "new", explain=1)
    assert scored["probability_1"][0] == scored["probability_1"][1] > 0.5 > scored["probability_1"][2]
    assert scored["reason_1"].tolist() == ["feature 1", "feature 1", "feature 2"]


def test_no_cell_is_a_formula_and_negative_numbers_stay_numbers(tmp_path):
    ids = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "\t=1", "a;=1", "-5", "-1.5e3", "a-b", 'say "hi", ok', "007"]
    frame = pd.DataFrame({"=id": ids, "@x": np.arange(12) % 2 - 0.5, "y": ["=no", "-yes"] * 6})
    quiet_train(frame, "y", roles={"=id": "id"}).predict_to_file(frame, tmp_path / "scored.csv", explain=1)
    with (tmp_path / "scored.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[0] == "'=id"
    assert [row[0] for row in rows] == ["'=1+1", "'+cmd|x", "'-2+3", "'@SUM(A1)", "' =1", "\t'=1", "a;'=1", *ids[7:]]
    assert {row[1] for row in rows} == {"'=no", "'-yes"}
    assert {row[4] for row in rows} == {"'@x = -0.5", "'@x = 0.5"}
    assert min(float(row[5]) for row in rows) < 0


@pytest.mark.parametrize("name", ["scored.csv", "scored.csv.gz", "scored.parquet"])
def test_a_streamed_file_holds_every_digit(churn, later, tmp_path, monkeypatch, name):
    expected = churn.predict(later, explain=2)
    monkeypatch.setattr(scoring, "_BATCH_ROWS", 70)
    assert churn.predict_to_file(later, tmp_path / name, explain=2) == 200
    if name.endswith("parquet"):
        found = pd.read_parquet(tmp_path / name)
    else:
        found = pd.read_csv(
            tmp_path / name, converters={"customerID": str} | dict.fromkeys(expected.select_dtypes(float), float)
        )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
