import pandas as pd
import pytest
from numpy.testing import assert_allclose

from logitkit import InputError, infer
from logitkit.errors import command_line


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + agee", r"no column 'agee'. Did you mean 'age'\?\n  y ~ x \+ agee\n          \^\^\^\^$"),
        ("Y ~ x", "Did you mean 'y'"),
        ("y ~ scale(X)", "Did you mean 'x'"),
        ("y ~ lg(age)", "no function 'lg'. Did you mean 'log'"),
        ("y ~ x age", r"Missing operator.*\n  y ~ x age\n      \^"),
        ("y ~ (x + age", r"\n      \^"),
        ("y ~ x +", r"\n        \^"),
        ("y ~ log(age +)", r"\n      \^"),
        ("y ~ x + (1 | site)", r"\^"),
        ("x + age", "no outcome"),
        ("", "no outcome"),
        ("y ~ 0", "no terms"),
        ("y ~ y + x", "both sides"),
        ("cbind(y, count) ~ x", "trials="),
        ("y ~ x + offset(shift)", "offset="),
        ("y ~ I(x^2)", r"\*\*"),
        ("y ~ log(count)", r"'log\(count\)' is -inf in the row with index \d"),
        ("y ~ log(x)", "is nan"),
        ("y ~ C(group, Treatment('z'))", "'z'"),
        ("y ~ C(group, levels=['a', 'b'])", "lacks 'c'"),
        ("x ~ age", "300 different values"),
        ("I(age > 0) ~ x", "always 'True'"),
        ("y ~ C(x):C(age)", "more than 2,000 coefficients"),
    ],
)
def test_a_bad_formula_is_explained(people, formula, message):
    with pytest.raises(InputError, match=message):
        infer(formula, people)


def test_names_and_cells_are_never_evaluated(people, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    frame = pd.DataFrame({"y": people["y"], code: people["x"], "{a} + `b": people["group"].replace("b", code)})
    result = infer("y ~ .", frame)
    assert len(result.summary().sections) == 4
    assert_allclose(result.predict(frame), infer("y ~ x + group", people).predict())
    assert code in result.table.index
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["scale", "C", "np", "class", "a.b", "monthly fee", "2", "a:b", "größe"])
def test_any_name_can_be_a_column(people, name):
    expected = infer("y ~ age + log(age)", people)
    result = infer(f"y ~ `{name}` + log(Q('{name}'))", people.rename(columns={"age": name}))
    assert_allclose(result.margins(), expected.margins())
    assert_allclose(infer("y ~ .", {"y": people["y"], name: people["age"]}).table, infer("y ~ age", people).table)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ age + age**2", r"I\(x\*\*2\)"),
        ("y ~ age + age^2", r"I\(x\*\*2\)"),
        ("y ~ x + age*age", r"I\(x\*\*2\)"),
        ("y ~ log(age)**2", r"I\(x\*\*2\)"),
        ("y ~ age - 40", r"I\(x - 40\)"),
        ("y ~ . - kind - sitte", "Did you mean 'site'"),
        ("y ~ . - (kind + sitte)", "Did you mean 'site'"),
        ("y == 1 ~ x", r"inside I\(\)"),
    ],
)
def test_an_operator_that_would_do_nothing_is_refused(people, formula, message):
    with pytest.raises(InputError, match=message):
        infer(formula, people)


def test_powers_of_sums_and_real_removals_are_kept(people):
    assert list(infer("y ~ (x + age)**2 - age - 1", people).table.index) == ["x", "x:age"]
    assert list(infer("y ~ -1 + x", people).table.index) == ["x"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + strata(site)", "matched="),
        ("y ~ x + cluster(site)", "cluster="),
        ("y ~ x + (1 | site)", "random_intercept='site'"),
        ("y ~ x + (1|site)", "random_intercept='site'"),
        ("y ~ x | site", "absorb='site'"),
        ("y ~ x | site + age", r"absorb=\['site', 'age'\]"),
        ("cbind(y, count - y) ~ x", "trials="),
        ("ordered(kind) ~ x", "ordinal=True"),
        ("y ~ cut(age, c(0, 50, 99))", r"\[1, 2, 3\]"),
        ("y ~ as.factor(site)", r"C\(x\)"),
    ],
)
def test_r_s_spellings_are_pointed_to_our_options(people, formula, message):
    with pytest.raises(InputError, match=message):
        infer(formula, people)


def test_the_command_s_errors_name_its_flags(people):
    with command_line(), pytest.raises(InputError, match="--random-intercept site"):
        infer("y ~ x + (1 | site)", people)
