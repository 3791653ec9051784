"""What an export does to a later file must not move its rows or change their scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from tables.customers import customers

from logitkit import InputError, load, train
from logitkit.tables.model import DataWarning
from logitkit.tables.reading import ReadOptions
from logitkit.tables.reading.formats import text

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("block", [300, 1 << 22])
def test_empty_rows_keep_their_places(churn, later, tmp_path, monkeypatch, ending, block):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    path, empty = tmp_path / f"later.{ending}", [0, *range(20, 120), 198 if ending == "xlsx" else 199]
    gappy = later.drop(empty).reindex(later.index)
    if ending == "xlsx":
        gappy.to_excel(path, index=False)
    else:
        path.write_text(gappy.to_csv(index=False, sep="," if ending == "csv" else "\t") + "\n")
    with pytest.warns(DataWarning, match="Empty rows keep their places.*102"):
        scored = churn.predict(path)
    assert scored["customerID"].tolist() == gappy["customerID"].fillna("").tolist()
    assert_array_equal(scored["probability_Yes"], churn.predict_proba(gappy, allow_blanks=True)[:, 1])
    assert churn.evaluate(path).rows_left_out == 0


def test_a_file_of_only_empty_rows_is_refused(churn, later, tmp_path):
    (path := tmp_path / "later.csv").write_text(later[:0].to_csv(index=False) + ",,,,,,,,\n" * 3)
    with pytest.raises(InputError, match="no rows"):
        churn.predict(path)


@pytest.mark.parametrize("blank", ["", '""'])
def test_in_one_column_an_empty_line_is_a_row(tmp_path, blank):
    model = train(customers(200)[["tenure", "Churn"]], "Churn", C=1)
    (path := tmp_path / "later.csv").write_text("\n".join(["tenure", blank, "3", "50", blank, "7", blank, ""]))
    expected = pd.DataFrame({"tenure": [None, 3, 50, None, 7, None]})
    assert_array_equal(*(model.predict_proba(source, allow_blanks=True) for source in (path, expected)))


def test_a_lone_numbered_heading_is_not_scored(tmp_path):
    customers(200)[["Churn", "note"]].to_csv(tmp_path / "notes.tsv", sep="\t", header=False, index=False)
    model = train(tmp_path / "notes.tsv", "c1", C=1)
    for heading in ("", "c2\n"):
        (path := tmp_path / "later.csv").write_text(heading + "angry about the bill\nhelp\n")
        assert len(model.predict(path)) == 2


@pytest.mark.parametrize("spelling", [(False, True), (0, 1), ("N", "Y"), ("no", "YES")])
def test_a_flag_may_be_spelled_another_way(spelling):
    frame = customers(200)[["tenure", "Churn"]]
    is_new = (frame.pop("tenure") < 20).to_numpy(int)
    model = train(frame.assign(new=np.array(["FALSE", "TRUE"])[is_new]), "Churn", C=1)
    expected = model.predict_proba(pd.DataFrame({"new": ["FALSE", "TRUE"]}))
    assert expected[0, 1] < expected[1, 1]
    assert_array_equal(model.predict_proba(pd.DataFrame({"new": spelling})), expected)


@pytest.mark.parametrize("marker", ["Refused", -999.0])
def test_a_named_marker_is_a_blank_now_and_later(tmp_path, marker):
    clean = customers(300)[["charges", "Churn"]]
    clean.loc[::4, "charges"] = np.nan
    marked = clean.assign(charges=[marker if np.isnan(cell) else cell for cell in clean["charges"]])
    if marker == "Refused":
        with pytest.raises(InputError, match=r"'Refused' is not a number.*missing="):
            train(marked, "Churn")
    train(marked, "Churn", C=1, reading=ReadOptions(missing=["refused", "-999"])).save(tmp_path / "model.json")
    expected = train(clean, "Churn", C=1).predict_proba(clean)
    assert_array_equal(load(tmp_path / "model.json").predict_proba(marked), expected)


@pytest.mark.parametrize("factor", [0, 0.001])
def test_numbers_that_shrink_within_their_range_are_noticed(churn, later, factor):
    with pytest.warns(DataWarning, match="'tenure' averages" if factor else "'tenure' is frozen"):
        churn.predict(later.assign(tenure=later["tenure"] * factor))


def test_costs_need_two_classes_in_evaluate_too(later):
    with pytest.raises(InputError, match="cost= needs two classes"):
        train(later, "contract", C=1).evaluate(later, cost="miss=3")
