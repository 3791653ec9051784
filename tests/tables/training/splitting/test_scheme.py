"""The split follows the evidence, and the user's own choice wins."""

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from logitkit import train
from logitkit.evaluation import evaluate_probabilities

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")

PERSON = np.repeat(np.arange(120), 6)
DAYS = pd.date_range("2020-01-01", periods=1000)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(frame, **options):
    """The split is chosen before any model, so the quickest will do."""
    return train(frame, "y", C=1, **options)


def draw(rng, log_odds):
    return (rng.logistic(size=len(log_odds)) < np.asarray(log_odds)).astype(int)


def is_shuffled(model):
    return model.assessment.method == "nested 5-fold cross-validation" and "shuffled" in model.assessment.split_reason


@pytest.fixture
def people(rng):
    """Each person has measurements of their own and a random label, so the true AUC is 0.5."""
    measurements = rng.normal(size=(120, 60))[PERSON] + 0.1 * rng.normal(size=(len(PERSON), 60))
    return pd.DataFrame(measurements).add_prefix("x").assign(y=rng.integers(2, size=120)[PERSON])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", [f"P{number}" for number in PERSON]),
        ("subject", PERSON + 1),
        ("email", [f"u{number}@example.org" for number in PERSON]),
    ],
)
def test_a_key_whose_rows_share_their_outcome_is_a_group(people, name, values):
    model = fit(people.assign(**{name: values}).sample(frac=1, random_state=0))
    assert (model.columns[name], model.file.training.group) == ("id", name)
    assert f"Each value of '{name}' was kept on one side" in model.assessment.split_reason
    low, high = model.assessment.evaluation.intervals["roc_auc"]
    assert low < 0.5 < high


def test_subjects_numbered_by_their_outcome_are_still_groups(people):
    model = fit(people.assign(subject=PERSON, y=PERSON < 50))
    assert model.columns["subject"] == "id"
    assert model.metrics["roc_auc"] < 0.65


def test_a_group_is_found_with_a_few_changed_outcomes_and_blank_keys_and_when_it_is_ignored(people, rng):
    people["y"] ^= rng.random(len(people)) < 0.05
    people["who"] = np.where(rng.random(len(people)) < 0.01, None, np.char.add("p", PERSON.astype(str)))
    assert fit(people).file.training.group == fit(people, ignore="who").file.training.group == "who"


@pytest.mark.parametrize(("n_people", "n_cases", "changed"), [(6, 2, 0), (8, 3, 0), (12, 3, 0), (80, 40, 0.15)])
@pytest.mark.parametrize("spell", [int, "S{}".format], ids=["numbers", "text"])
def test_less_evidence_makes_a_group_of_rows_that_look_alike(rng, n_people, n_cases, changed, spell):
    person = rng.permutation(np.arange(720) % n_people)
    y = (rng.permutation(n_people) < n_cases)[person] ^ (rng.random(720) < changed)
    noise = pd.DataFrame(rng.normal(size=(720, 8))).add_prefix("x")
    labels = {"subject": list(map(spell, person)), "y": y}
    alike = 0.1 * noise + rng.normal(size=(n_people, 8))[person]
    assert fit(alike.assign(**labels)).file.training.group == "subject"
    assert is_shuffled(fit(noise.assign(**labels)))


def test_a_larger_key_is_a_group_only_if_its_smaller_groups_agree(people, rng):
    people["who"] = [f"p{number}" for number in PERSON]
    town = rng.integers(200, size=120)[PERSON]
    model = fit(people.assign(town=[f"t{number}" for number in town]))
    assert (model.file.training.group, model.columns["town"]) == ("who", "categorical")
    family = PERSON // 2
    model = fit(people.assign(family=[f"f{number}" for number in family], y=rng.integers(2, size=60)[family]))
    assert (model.file.training.group, model.columns["who"]) == ("family", "id")


@pytest.mark.parametrize("case", ["numbers", "names", "ignored", "unalike"])
def test_a_key_may_be_spread_over_two_columns(people, rng, case):
    first, second = np.divmod(rng.permutation(144 if case == "names" else 120)[PERSON], 12)
    if case in ("names", "unalike"):
        first, second = np.char.add("a", first.astype(str)), np.char.add("b", second.astype(str))
    if case == "unalike":
        people = people[["y"]].assign(x=rng.normal(size=len(people)))
    frame = people.assign(site=first, subject=second).sample(frac=1, random_state=0)
    model = fit(frame, ignore=["site", "subject"] if case == "ignored" else [])
    assert "Each combination of 'site' and 'subject' was kept" in model.assessment.split_reason
    assert model.metrics["roc_auc"] < 0.65


@pytest.mark.parametrize("spell", [int, "c{}".format], ids=["numbers", "text"])
def test_two_columns_that_settle_the_outcome_are_no_key(rng, spell):
    first, second = rng.integers(12, size=(2, 1000))
    frame = pd.DataFrame({"a": list(map(spell, first)), "b": list(map(spell, second)), "z": rng.normal(size=1000)})
    assert is_shuffled(fit(frame.assign(y=first + second > 11)))


@pytest.mark.parametrize("name", ["P{:03}_visit{}.png", "scans/2024/s-{}-{}.dcm", "P{}v{}", "scan {} visit {}.png"])
def test_a_key_may_begin_a_file_name(people, rng, name):
    people["file"] = [name.format(person, row % 6) for row, person in enumerate(PERSON)]
    model = fit(people.sample(frac=1, random_state=0))
    assert "Each prefix of 'file'" in model.assessment.split_reason
    assert model.metrics["roc_auc"] < 0.65
    assert is_shuffled(fit(people[["file", "x0"]].assign(y=rng.integers(2, size=len(people)))))


def test_the_users_choice_wins(people):
    people["who"] = [f"p{number}" for number in PERSON]
    assert fit(people, shuffle=True).metrics["roc_auc"] > 0.9
    assert is_shuffled(fit(people, shuffle=True))
    assert fit(people, roles={"who": "categorical"}).columns["who"] == "categorical"
    assert fit(people.assign(ward=PERSON // 4), group="ward").file.training.group == "ward"


def test_a_key_whose_outcomes_vary_is_a_category(rng):
    store = rng.integers(150, size=2000)
    frame = pd.DataFrame({"store_id": [f"S{number}" for number in store], "z": rng.normal(size=2000)})
    model = fit(frame.assign(y=draw(rng, 1.5 * rng.normal(size=150)[store])))
    assert model.columns["store_id"] == "categorical"
    assert is_shuffled(model)
    assert model.metrics["roc_auc"] > 0.75
    assert fit(frame.assign(y=draw(rng, frame["z"]))).columns["store_id"] == "id"


def test_a_measurement_or_a_leak_that_settles_the_outcome_is_no_group(rng):
    frame = pd.DataFrame({"mark": rng.integers(100, size=1000), "z": rng.normal(size=1000)})
    frame["y"] = frame["mark"] >= 60
    assert is_shuffled(fit(frame))
    assert is_shuffled(fit(frame, ignore="mark"))
    reason = np.where(frame["y"], np.char.add("r", frame["mark"].to_numpy().astype(str)), "stayed")
    assert "'reason' alone predicts" in fit(frame.drop(columns="mark").assign(reason=reason)).warnings[0]


@pytest.mark.parametrize("differing", [[], ["loaded_at"], ["batch", "checksum"]], ids=str)
def test_copies_stay_together_though_a_column_or_two_differ(rng, differing):
    rows = rng.permutation(np.repeat(np.arange(200), 3))
    frame = pd.DataFrame(rng.normal(size=(200, 80))[rows]).add_prefix("x").assign(y=rng.integers(2, size=200)[rows])
    extras = {"loaded_at": DAYS[:600], "batch": rng.integers(3, size=600), "checksum": rng.random(600)}
    for name in differing:
        frame.insert(0 if name == "batch" else 80, name, extras[name])
    model = fit(frame)
    assert "400 rows repeat another" in model.assessment.split_reason
    assert all(name in model.assessment.split_reason for name in differing)
    assert model.metrics["roc_auc"] < 0.62


@pytest.fixture
def series(rng):
    """Random walks, and an outcome that comes in runs but has nothing to do with them."""
    frame = pd.DataFrame(np.cumsum(rng.normal(size=(1000, 6)), axis=0)).add_prefix("x")
    return frame.assign(y=np.convolve(rng.normal(size=1029), np.ones(30), "valid") > 0)


@pytest.mark.parametrize(("name", "times"), [("when", DAYS), ("week", np.arange(1000) // 2)])
def test_errors_that_run_on_in_time_are_tested_forwards(series, name, times):
    frame = series.assign(**{name: times}).sample(frac=1, random_state=0)
    model = fit(frame)
    assert f"forwards by '{name}'" in model.assessment.split_reason
    assert model.assessment.evaluation.rows == 200


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        ({"day": DAYS.day, "month": DAYS.month, "year": DAYS.year}, "'year', 'month' and 'day'"),
        ({"SaleYr": DAYS.year, "SaleMonth": DAYS.month_name()}, "'SaleYr' and 'SaleMonth'"),
        ({"obs": np.arange(1000)}, "'obs'"),
        ({"k": 500 + 10 * np.arange(1000)}, "'k'"),
    ],
    ids=["days", "months", "counter", "steps"],
)
def test_a_series_may_be_dated_in_parts_or_by_an_index(series, rng, columns, order):
    frame = series.assign(**columns).sample(frac=1, random_state=0)
    assert f"forwards by {order}," in fit(frame).assessment.split_reason
    assert is_shuffled(fit(frame.assign(y=draw(rng, frame["x0"] / 10))))


@pytest.mark.parametrize("has_runs", [True, False])
def test_each_of_many_series_is_followed_on_its_own(rng, has_runs):
    noise = rng.normal(size=(60, 50))
    latent = sliding_window_view(noise, 11, axis=1).mean(axis=2) * 3 if has_runs else noise[:, :40]
    store, day = np.indices((60, 40)).reshape(2, -1)
    frame = pd.DataFrame({"store": [f"s{number}" for number in store], "day": DAYS[day], "x": rng.normal(size=2400)})
    model = fit(frame.assign(y=latent.ravel() + rng.normal(size=60)[store] > 0).sample(frac=1, random_state=0))
    assert model.file.training.time == ("day" if has_runs else None)


def test_a_series_with_no_date_is_tested_in_the_order_of_the_file(series):
    assert fit(series).metrics == fit(series.assign(t=range(1000)), time="t", ignore="t").metrics


@pytest.mark.parametrize("truth", ["x", "walk", "trend", "bend"])
def test_independent_rows_that_have_a_date_are_shuffled(rng, truth):
    along = np.linspace(-1, 1, 1000)
    frame = pd.DataFrame({"x": rng.normal(size=1000), "walk": np.cumsum(rng.normal(size=1000)) / 10, "day": DAYS})
    log_odds = {"x": frame["x"], "walk": frame["walk"], "trend": 2 * along, "bend": 3 * along**2 - 1}[truth]
    assert is_shuffled(fit(frame.assign(y=draw(rng, log_odds))))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_a_file_sorted_by_class_or_by_a_column_is_no_series(load):
    frame = load(as_frame=True).frame.rename(columns={"target": "y"})
    assert is_shuffled(fit(frame.sort_values("y")))
    assert is_shuffled(fit(frame.sort_values("y").assign(n=range(len(frame))).sample(frac=1, random_state=0)))
    assert is_shuffled(fit(frame.sort_values(frame.columns[0])))


def test_by_time_the_future_is_scored_by_the_past(rng):
    day = rng.permutation(500) // 5
    x = rng.normal(size=500)
    model = fit(pd.DataFrame({"day": DAYS[day], "x": x, "y": (x > 0) ^ (day >= 80)}), time="day")
    assert (model.assessment.evaluation.rows, model.assessment.rows) == (100, 500)
    assert model.metrics["roc_auc"] < 0.1


@pytest.mark.parametrize("options", [{"group": "g"}, {"time": "g", "ignore": "g"}], ids=["groups", "periods"])
def test_intervals_allow_for_groups_and_periods(rng, options):
    group = np.repeat(np.arange(60), 20)
    x = rng.normal(size=60)[group] + 0.3 * rng.normal(size=1200)
    frame = pd.DataFrame({"g": group, "x": x, "y": draw(rng, x + 2 * rng.normal(size=60)[group])})
    evaluation = fit(frame, **options).assessment.evaluation
    outcomes = evaluation.outcomes
    as_if_independent = evaluate_probabilities(outcomes.actual, outcomes.probabilities)
    assert np.diff(evaluation.intervals["roc_auc"]) > 1.5 * np.diff(as_if_independent.intervals["roc_auc"])
