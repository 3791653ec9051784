"""Public files, each with a trap, fitted at default settings."""

import pytest
from numpy.testing import assert_array_equal

from logitkit import InputError, train

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")


def test_telco(shared_data):
    model = train(shared_data / "Telco-Customer-Churn.csv", "Churn", cost="miss=5,false-alarm=1")
    assert (model.assessment.rows, model.columns["TotalCharges"], model.columns["customerID"]) == (
        7043,
        "numeric",
        "id",
    )
    assert model.metrics["roc_auc"] == pytest.approx(0.850, abs=0.004)
    assert model.assessment.straight_lines.roc_auc == pytest.approx(0.845, abs=0.004)
    assert (model.threshold, model.warnings) == (1 / 6, [])
    assert model.metrics["cost"] == pytest.approx(0.42, abs=0.015)
    assert model.metrics["accuracy"] < model.metrics["baseline_accuracy"]


def test_adult(shared_data):
    model = train(shared_data / "adult.data", "c15")
    assert (model.assessment.rows, model.positive) == (32561, ">50K")
    with pytest.raises(InputError, match=r"'<=50K\.', '>50K\.'.*label_map="):
        model.evaluate(shared_data / "adult.test")
    rules = ["<=50K.=<=50K", ">50K.=>50K"]
    result = model.evaluate(shared_data / "adult.test", label_map=rules)
    assert result.rows == 16281
    assert result.metrics["roc_auc"] > 0.925
    lines = train(shared_data / "adult.data", "c15", C=1).evaluate(shared_data / "adult.test", label_map=rules).metrics
    assert (lines["accuracy"], lines["roc_auc"]) == pytest.approx((0.853, 0.905), abs=0.001)


def test_titanic(shared_data):
    model = train(shared_data / "titanic_train.csv", "Survived")
    assert model.assessment.rows == 891
    assert {model.columns["Name"], model.columns["Ticket"]} <= {"text", "id"}
    assert model.metrics["roc_auc"] > 0.84
    assert_array_equal(model.predict(shared_data / "titanic_test.csv")["PassengerId"].astype(int), range(892, 1310))


def test_bank(shared_data):
    model = train(shared_data / "bank.csv", "y")
    assert model.assessment.rows == 4521
    assert model.warnings[0].startswith("Column 'duration' dominates")


def test_sms(shared_data):
    model = train(shared_data / "SMSSpamCollection", "c1")
    assert (model.assessment.rows, model.columns, model.positive, model.warnings) == (5574, {"c2": "text"}, "spam", [])
    assert model.metrics["accuracy"] > 0.98


def test_wisconsin(shared_data):
    model = train(shared_data / "wisconsin_data.csv", "diagnosis")
    assert (model.assessment.rows, list(model.columns.values())) == (569, ["id"] + ["numeric"] * 30)


def test_diagnosis(shared_data):
    model = train(shared_data / "diagnosis.data", "c7")
    assert (model.assessment.rows, model.columns["c1"], model.file.encodings[0].low) == (120, "numeric", 35.5)


def test_algerian_fires(shared_data, tmp_path):
    source = shared_data / "Algerian_forest_fires_dataset_UPDATE.csv"
    with pytest.raises(InputError, match="line 126"):
        train(source, "Classes")
    lines = source.read_text().splitlines()
    del lines[125:127]
    (tmp_path / "fires.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="line 169"):
        train(tmp_path / "fires.csv", "Classes")
    (tmp_path / "fires.csv").write_text("\n".join(lines).replace("14.6 9", "14.6,9"))
    model = train(tmp_path / "fires.csv", "Classes")
    assert (model.assessment.rows, model.classes) == (244, ["not fire", "fire"])


def test_default_workbook(shared_data):
    model = train(shared_data / "Default.xlsx", "default")
    assert (model.assessment.rows, model.columns["c1"]) == (10000, "id")


def test_libsvm(shared_data):
    model = train(shared_data / "a1a", test=shared_data / "a1a.t")
    assert (model.assessment.rows, model.assessment.evaluation.rows, model.classes) == (1605, 30956, [-1, 1])
    assert model.metrics["accuracy"] > 0.835
    assert [encoding.kind for encoding in model.file.encodings] == ["sparse"]
    assert train(shared_data / "heart_scale").metrics["roc_auc"] > 0.88
