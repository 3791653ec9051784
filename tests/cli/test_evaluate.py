import json

import pytest
from sklearn.metrics import roc_auc_score
from tables.customers import customers

from logitkit import train
from logitkit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
ROWS = customers(900)
LATER = ROWS.iloc[600:].assign(region=["north", "<b>south</b>", None] * 100)


@pytest.fixture(scope="module")
def model():
    return train(ROWS.iloc[:600], "Churn", C=1)


@pytest.fixture
def evaluate(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    LATER.iloc[:150].to_csv("first.csv", index=False)
    LATER.iloc[150:].to_csv("second.csv", index=False)

    def run(*flags):
        with pytest.raises(SystemExit) as stopped:
            main(["evaluate", "model.json", "first.csv", "second.csv", *flags])
        return stopped.value.code or 0, *capsys.readouterr()

    return run


def test_by_gives_each_segment_of_a_column_that_the_model_never_saw(evaluate, model):
    segments = json.loads(evaluate("--by", "region", "--json")[1])["segments"]
    north = LATER.iloc[::3]
    assert set(segments) == {"north", "<b>south</b>", "(blank)"}
    assert segments["north"]["roc_auc"] == pytest.approx(
        roc_auc_score(north["Churn"], model.predict_proba(north)[:, 1])
    )


def test_the_terminal_and_the_report_lead_with_the_gains_and_show_the_segments(evaluate, tmp_path):
    _, printed, _ = evaluate("--by", "region", "--report", "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert printed.splitlines()[1].startswith("The riskiest 10% of the rows hold")
    assert "<b>south</b>" in printed
    assert page.index("The riskiest 10%") < page.index("&lt;b&gt;south") < page.index("Accuracy")


def test_an_unknown_column_is_named(evaluate):
    status, _, message = evaluate("--by", "regoin")
    assert status != 0
    assert "regoin" in message
