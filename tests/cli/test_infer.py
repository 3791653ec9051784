import json
import shlex

import pytest
from numpy.testing import assert_allclose
from study_data import make_people

from logitkit import infer
from logitkit.cli import main
from logitkit.errors import command_line, option


@pytest.fixture
def people():
    return make_people()


@pytest.fixture
def run(people, tmp_path, capsys):
    def run(*arguments):
        people.to_csv(tmp_path / "people.csv", index=False, sep=";", decimal=",")
        with pytest.raises(SystemExit) as stopped:
            main(["infer", str(tmp_path / "people.csv"), *map(str, arguments)])
        return stopped.value.code, *capsys.readouterr()

    return run


def test_the_summary_has_every_part(run):
    code, out, _ = run("y ~ x + group")
    assert code == 0
    parts = "y = 1", "group = a", "0 incomplete", "McFadden", "Likelihood-ratio", "marginal effects", "inflation"
    assert [part for part in parts if part not in out] == []
    assert "Likelihood-ratio" not in run("y ~ x + group", "--brief")[1]


@pytest.mark.parametrize(
    "options", [{"cluster": "site", "cov": "HC1", "level": 0.9}, {"weights": "count", "offset": "shift"}]
)
def test_json_equals_the_library(run, people, options):
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    printed = json.loads(run("y ~ x + C(count)", "--json", *flags)[1])
    expected = infer("y ~ x + C(count)", people, **options)
    assert_allclose([row["or_low"] for row in printed["coefficients"]], expected.table["or_low"])
    assert_allclose([row["se"] for row in printed["margins"]], expected.margins()["se"])
    assert printed["reference_levels"] == expected.reference_levels


def test_separation_stops_the_command_and_firth_mends_it(run, people, tmp_path):
    people.loc[people["group"] == "c", "y"] = 1
    code, out, err = run("y ~ group", "--report", tmp_path / "r.html")
    assert (code, out) == (1, "")
    assert "'group[T.c]'" in err
    assert "--firth" in err
    assert not (tmp_path / "r.html").exists()
    assert "Penalised likelihood-ratio" in run("y ~ group", "--firth")[1]


def test_errors_name_the_line_and_spare_the_input(run, people, tmp_path):
    people.loc[0, "age"], people.loc[4, "age"] = None, 0
    assert "line 6 of" in run("y ~ log(age)")[2]
    assert "is an input" in run("y ~ x", "--report", tmp_path / "people.csv")[2]


def test_labels_stay_text(run, people, tmp_path):
    label = "<b>$\\x$ [red]\x1b[31m"
    people.replace({"b": label, "mid": label}, inplace=True)
    code, out, _ = run("kind ~ group", "--report", tmp_path / "r.html")
    assert code == 0
    assert "<b>$\\x$ [red]\\x1b[31m" in out
    for page in (tmp_path / "r.html").read_text(), infer("kind ~ group", people)._repr_html_():
        assert "&lt;b&gt;" in page
        assert "<b>" not in page


def test_a_header_may_differ_from_the_formula_in_case_and_spacing(run, people):
    expected = json.loads(run("y ~ log(age) + x", "--json", "--cluster", "site")[1])
    people.columns = people.columns.str.upper() + " "
    assert json.loads(run("y ~ log(age) + x", "--json", "--cluster", "site")[1]) == expected


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("count", {"ordinal": True}),
        ("y", {"matched": "site", "event": 0}),
        ("y", {"absorb": ["site", "count"]}),
        ("y", {"random_intercept": "site"}),
        ("y", {"sampling_weights": "age", "strata": "group", "cluster": "site", "domain": "count > 0"}),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups are short")
def test_each_design_has_its_flags(run, people, outcome, options):
    with command_line():
        flags = [part for name, value in options.items() for part in shlex.split(option(name, value))]
    printed = json.loads(run(f"{outcome} ~ x", "--json", *flags)[1])
    expected = infer(f"{outcome} ~ x", people, **options)
    assert_allclose([row["ci_low"] for row in printed["coefficients"]], expected.table["ci_low"], rtol=1e-6)
    assert printed["random_sd"] == pytest.approx(expected.random_sd, abs=1e-6)


def test_the_paper_s_table_is_written(run, people, tmp_path):
    assert run("y ~ x + group", "--brief", "--publication-table", tmp_path / "t.md")[0] == 0
    assert (tmp_path / "t.md").read_text("utf-8") == infer("y ~ x + group", people).publication_table().to_markdown()
    assert "must end with" in run("y ~ x", "--publication-table", tmp_path / "t.pdf")[2]
