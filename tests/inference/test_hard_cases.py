import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.datasets import load_iris

from logitkit import InputError, SeparationError, infer

COUNTS = {"exposed": [1, 1, 0, 0], "ill": [1, 0, 1, 0], "count": [30, 10, 10, 40]}


@pytest.mark.parametrize("cov", [None, "HC0"])
def test_quasi_separation_names_its_term_and_offers_firth(shared_data, cov):
    with pytest.raises(SeparationError, match=r"Quasi-complete.* from 'NV'\. .*firth=True"):
        infer("HG ~ NV + PI + EH", pd.read_csv(shared_data / "endometrial.csv"), cov=cov)


def test_multinomial_separation_names_its_class():
    iris = load_iris()
    frame = pd.DataFrame(iris.data, columns=iris.feature_names).assign(species=iris.target_names[iris.target])
    with pytest.raises(SeparationError, match=r"class 'setosa' .* 'petal length \(cm\)'"):
        infer("species ~ .", frame)


def test_separation_by_a_reference_level_or_among_raw_powers(people):
    people["year"] = people["age"] + 1950
    people.loc[people["group"] == "a", "y"] = 0
    with pytest.raises(SeparationError, match=r"from 'group\[T.b\]', 'group\[T.c\]'\. .* reference level, 'a'"):
        infer("y ~ group + year + I(year**2) + I(year**3) + x", people)


@pytest.mark.parametrize("level", ["a rare reference", "rare"])
def test_three_separated_rows_among_many_are_found(level):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60_000), "group": rng.choice(["b", "c"], 60_000)})
    frame["y"] = frame["x"] + rng.logistic(size=60_000) > 0
    frame.loc[[5, 777, 41_003], ["group", "y"]] = level, True
    with pytest.raises(SeparationError, match=level):
        infer("y ~ x + group", frame)


def test_extreme_scores_without_separation_are_fitted(people):
    people.loc[people["y"].idxmax(), "x"] = 1e9
    kept = people[people["x"] < 1e9]
    assert_frame_equal(infer("y ~ x + age", people).table, infer("y ~ x + age", kept).table, rtol=1e-6)


def test_redundant_dummies(shared_data):
    telco = pd.read_csv(shared_data / "Telco-Customer-Churn.csv")
    formula = "Churn ~ tenure + InternetService + OnlineSecurity + TechSupport"
    with pytest.warns(UserWarning, match="Aliased"):
        result = infer(formula, telco)
    assert result.aliased == ["OnlineSecurity[T.No internet service]", "TechSupport[T.No internet service]"]
    assert result.aliased[0] in str(result)
    reduced = infer(formula, telco.replace("No internet service", "No"))
    assert_frame_equal(result.table, reduced.table, rtol=1e-7)
    assert result.aic == pytest.approx(reduced.aic)
    # From R's drop1: without one term, another's aliased dummy takes its place.
    assert result.lr_tests()["df"].tolist() == [1, 1, 1, 1]
    assert_allclose(result.lr_tests()["statistic"], [690.9849410, 283.2251965, 48.3028535, 42.6572848])


@pytest.mark.filterwarnings("ignore:Aliased")
def test_aliasing_survives_rounding_and_shifts(people):
    people["start"] = 1.7e9 + 1e5 * people["shift"]
    people["end"] = people["start"] + people["x"]
    people["same"], people["zero"] = 0.1 * people["age"] / people["age"], 0.0
    result = infer("y ~ same + start + end + x + zero + age + I(age / 3)", people)
    assert result.aliased == ["same", "x", "zero", "I(age / 3)"]
    assert result.deviance == pytest.approx(infer("y ~ start + x + age", people).deviance, rel=1e-6)


@pytest.mark.parametrize(
    ("no", "yes"), [("no", "yes"), (False, True), ("no", "Yes"), (-1, 1), (1, 2), ("none", "flu"), ("<=50K", ">50K")]
)
def test_the_event_is_the_obvious_class_and_is_stated(no, yes):
    result = infer("ill ~ exposed", COUNTS | {"ill": [yes, no, yes, no]}, weights="count")
    assert result.event == yes
    assert f"ill = {yes}, against {no}" in str(result)
    assert result.table.loc["exposed", "odds_ratio"] == pytest.approx(12)


def test_two_by_two_table():
    row = infer("ill ~ exposed", COUNTS, weights="count").table.loc["exposed"]
    assert_allclose(row[["odds_ratio", "se"]], [12, np.sqrt(1 / 30 + 1 / 10 + 1 / 10 + 1 / 40)], rtol=1e-9)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    row = infer("ill ~ exposed", COUNTS | {"count": [5, 0, 2, 9]}, weights="count", firth=True).table.loc["exposed"]
    assert row["odds_ratio"] == pytest.approx(5.5 * 9.5 / (0.5 * 2.5), rel=1e-8)


def test_firth_limits_and_tests_meet_their_definition():
    x, y = np.arange(8.0), np.arange(8) >= 4
    X = np.column_stack([np.ones(8), x])

    def profile(slope):
        def loss(middle):
            p = expit(middle + slope * (x - 3.5))
            return -np.log(np.where(y, p, 1 - p)).sum() - np.linalg.slogdet(X.T * p * (1 - p) @ X)[1] / 2

        best = min(np.linspace(-8, 8, 161), key=loss)
        return minimize_scalar(loss, bounds=(best - 0.1, best + 0.1), options={"xatol": 1e-9}).fun

    result = infer("y ~ x", {"x": x, "y": y}, firth=True)
    row = result.table.loc["x"]
    drops = [2 * (profile(slope) - profile(row["coef"])) for slope in (row["ci_low"], row["ci_high"], 0)]
    assert_allclose(drops, [3.841458821, 3.841458821, result.lr_tests()["statistic"]["x"]], rtol=1e-6)
    assert row["p"] == pytest.approx(result.lr_tests()["p"]["x"])


def test_no_ordinary_p_value_for_a_penalised_fit(people):
    wald, profile = (infer("y ~ x", people[:30], firth=True, interval=kind) for kind in ("wald", "profile"))
    assert_allclose(wald.table["p"], profile.table["p"])
    assert "p" not in wald.margins()
    with pytest.raises(InputError, match="penalised"):
        wald.wald_tests()


def test_every_test_uses_the_same_complete_rows(people):
    people.loc[::3, "x"] = np.nan
    people.loc[1, "group"] = None
    result, complete = infer("y ~ x + age + group", people), people.dropna()
    assert (result.n_observations, result.n_incomplete) == (199, 101)
    assert "101 incomplete" in str(result)
    expected = infer("y ~ age + group", complete).deviance - result.deviance
    assert result.lr_tests()["statistic"]["x"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        *[("y", {"cov": cov}) for cov in (None, "HC0", "HC1", "HC2", "HC3")],
        ("y", {"cluster": "site", "cov": "HC1"}),
        ("y", {"firth": True}),
        ("y", {"offset": "shift", "interval": "profile"}),
        ("kind", {}),
        ("kind", {"cluster": "site"}),
    ],
)
def test_frequency_weights_equal_repeated_rows(people, outcome, options):
    formula = f"{outcome} ~ x + group"
    weighted = infer(formula, people, weights="count", **options)
    repeated = infer(formula, people.loc[people.index.repeat(people["count"])], **options)
    for table, expected in zip(weighted.summary().tables.values(), repeated.summary().tables.values(), strict=True):
        assert_frame_equal(table, expected, rtol=1e-6, atol=0)
    assert_allclose([weighted.bic, weighted.null_deviance], [repeated.bic, repeated.null_deviance])


@pytest.mark.parametrize("options", [{}, {"cov": "HC3"}, {"interval": "profile"}, {"firth": True}])
def test_units_and_shifts_cost_no_digits(people, options):
    people["time"], people["year"] = 1.7e9 + 3600 * people["site"], 1950 + people["age"]
    raw = infer("y ~ time + I(x * 1e-9) + year + I(year**2) + I(year**3)", people, **options)
    tame = infer("y ~ site + x + I(age - 45) + I((age - 45)**2) + I((age - 45)**3)", people, **options)
    columns, units = ["coef", "se", "ci_low", "ci_high"], np.array([[3600], [1e-9], [1]])
    assert_allclose(raw.table[columns].iloc[[1, 2, 5]] * units, tame.table[columns].iloc[[1, 2, 5]], rtol=1e-6)
    assert_allclose(raw.predict(people), tame.predict(people), rtol=1e-6)
    assert_allclose(raw.margins().loc["year"], tame.margins().loc["age"], rtol=1e-4)
    assert_allclose(raw.vif()["vif"].iloc[:2], tame.vif()["vif"].iloc[:2], rtol=1e-6)


def awkward_sample(seed):
    """Few rows or a steep model, often with a rare dummy or a long-tailed column."""
    rng = np.random.default_rng(seed)
    rows, columns = int(rng.choice([5, 10, 25, 80, 600])), rng.integers(1, 5)
    X = rng.normal(size=(rows, columns))
    if seed % 3 == 0:
        X[:, 0] = rng.random(rows) < 0.15
    if seed % 5 == 0:
        X[:, -1] = np.exp(2 * X[:, -1])
    y = rng.random(rows) < expit(X @ rng.normal(size=columns) * rng.choice([1, 5, 100]) + rng.normal())
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@pytest.mark.parametrize(("seed", "firth"), [*((seed, True) for seed in (70, 85, 220, 270, 323, 420)), (267, False)])
def test_profiles_hold_on_flat_or_many_peaked_likelihoods(seed, firth):
    table = infer("y ~ .", awkward_sample(seed), firth=firth, interval="profile").table
    assert table["coef"].between(table["ci_low"], table["ci_high"]).all()
    if firth:
        assert ((table["ci_low"] * table["ci_high"] > 0) == (table["p"] < 0.05)).all()


def test_firth_finds_the_higher_of_two_peaks():
    frame = awkward_sample(85)
    X, y = np.column_stack([np.ones(len(frame)), frame["x0"]]), frame["y"].to_numpy()

    def penalised(coef):
        p = expit(X @ coef)
        return np.log(np.where(y, p, 1 - p)).sum() + np.linalg.slogdet(X.T * p * (1 - p) @ X)[1] / 2

    grid = [(intercept, slope) for intercept in np.linspace(-1, 2, 31) for slope in np.linspace(0, 8, 41)]
    assert penalised(infer("y ~ x0", frame, firth=True).table["coef"]) >= max(map(penalised, grid))
