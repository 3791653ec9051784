import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from tables.customers import customers

from logitkit import InputError, train
from logitkit.report import write_report
from logitkit.report.decision import decision_page
from logitkit.report.scorecard import scorecard_page

pytestmark = pytest.mark.filterwarnings("ignore::logitkit.tables.model.DataWarning")
EVIL = '</title><script>alert(1)</script><img src=x onerror="alert(1)">{{7*7}}$\\frac$' + "W" * 80

# The report allows no script, so it is measured from a page that holds it in frames.
MEASURE = """<body><script>
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument;
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    unreadable: [...page.images].filter(image => !(image.naturalWidth > 0 && image.width > 250)).length,
    drawn: ["gains", "drivers", "charts"].map(name => page.querySelector(`#${name} img`) !== null),
    active: page.querySelectorAll("script, iframe, object, [onerror]").length,
    sections: [...page.querySelectorAll("section")].map(section => section.id),
  };
}));
</script>"""


@pytest.fixture(scope="module")
def churn():
    return train(customers().drop(columns="note"), "Churn", cost="miss=5", pairs=[("tenure", "charges")])


@pytest.fixture(scope="module")
def page(churn):
    return decision_page(churn.assessment)


@pytest.fixture(scope="module")
def evil_page():
    frame = customers(400)[["tenure", "contract", "Churn"]].replace({"Two year": EVIL, "Yes": EVIL})
    frame = frame.rename(columns={"tenure": f"x{EVIL}", "contract": f"y{EVIL}", "Churn": EVIL})
    return decision_page(train(frame, EVIL).assessment)


@pytest.fixture
def chromium(tmp_path):
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("there is no Chromium on PATH to show the report in")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    command = [program, *(f"--{flag}" for flag in flags.split()), "--disable-sync", f"--user-data-dir={tmp_path / 'p'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium does not start as root without it

    def show(text, *options):
        (tmp_path / "page.html").write_text(text, encoding="utf-8")
        arguments = [*command, *options, (tmp_path / "page.html").as_uri()]
        return subprocess.run(arguments, capture_output=True, text=True, check=True, timeout=90).stdout

    return show


def test_the_decision_and_its_cost_come_first_and_are_right(churn, page):
    (_, false_alarms), (missed, caught) = churn.assessment.evaluation.confusion.to_numpy()
    sentence = (
        f"flagging {caught + false_alarms} of 600 catches {caught} of {caught + missed}, with {false_alarms} false"
    )
    costs = (5 * missed + false_alarms) / 600, 1 - (caught + missed) / 600, 5 * (caught + missed) / 600
    assert re.findall(r"<b>(.*?)</b>", page) == [f"{cost:.3f}" for cost in costs]
    assert page.index(sentence) < page.index("Cost per row") < page.index("Accuracy")


def test_the_split_the_gain_of_the_curves_and_each_term_are_shown(churn, page):
    assert html.unescape(page).count(churn.assessment.split_reason) == 1
    assert f"against {churn.assessment.straight_lines.log_loss:.3f}" in page
    section = page[page.index('id="drivers"') : page.index('id="quality"')]
    assert section.count("<img") == len(churn.effects())
    assert "tenure: falls" in section


def test_the_scorecard_is_a_page(churn, page):
    section = page[page.index('id="scorecard"') : page.index('id="method"')]
    lines = re.findall(r'<tr><td>(.*?)</td><td class="number">(.*?)</td>', html.unescape(section))
    assert lines == [(line.range, str(line.points)) for line in churn.scorecard().itertuples()]


def test_the_scorecard_of_three_classes_has_their_points_side_by_side():
    model = train(customers(300)[["tenure", "Churn", "contract"]], "contract", C=1)
    page = scorecard_page(model.file)
    found = {
        (column, name, label): number
        for column, ranges in page.blocks
        for name, points in ranges
        for label, number in zip(page.headings, points, strict=True)
    }
    assert len(page.headings) == 3
    assert found == model.scorecard().set_index(["column", "range", "class"])["points"].to_dict()


def test_a_threshold_that_nobody_chose_comes_after_the_gains():
    text = decision_page(train(customers(300)[["tenure", "Churn"]], "Churn", C=1).assessment)
    assert text.index("The riskiest 10%") < text.index("<h2>Gains") < text.index("flagging")


@pytest.mark.filterwarnings("error::UserWarning", "ignore::logitkit.tables.model.DataWarning")
def test_other_scripts_and_three_classes_need_no_warning():
    frame = customers(300)[["charges", "contract", "note"]].rename(columns={"charges": "料金", "contract": "契約"})
    frame["契約"] = np.where(frame["料金"] > 90, "二年", frame["契約"])
    assert "料金, for 二年" in decision_page(train(frame, "契約").assessment)


def test_the_page_needs_no_other_file(page):
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:"}
    assert not re.search(r"url\(|@import|https?:", page)


def test_text_from_the_file_is_escaped(evil_page):
    assert "<script" not in evil_page
    assert "&lt;script&gt;" in evil_page


def test_warnings_are_shown_and_a_model_with_no_drivers_says_so():
    frame = customers(100)[["tenure"]].assign(y=np.random.default_rng(0).permutation(100) % 2)
    text = decision_page(train(frame, "y", penalty="l1", C=1e-6).assessment)
    assert re.search(r'class="warning">The model is no better than the baseline', text)
    assert "No column has any effect" in text


def test_an_evaluation_of_one_class_has_a_report(churn, tmp_path):
    customers(50).assign(Churn="No").to_csv(tmp_path / "later.csv", index=False)
    result = churn.evaluate(tmp_path / "later.csv")
    write_report(result, tmp_path / "later.html")
    assert "catches 0 of 0" in (tmp_path / "later.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="is an input"):
        write_report(result, tmp_path / "later.csv")


def test_in_a_browser_at_phone_and_desktop_width(chromium, page, evil_page):
    frames = [
        f'<iframe width="{width}" srcdoc="{html.escape(text)}"></iframe>'
        for text in (page, evil_page)
        for width in (360, 1200)
    ]
    shown = chromium('<meta charset="utf-8">' + MEASURE + "".join(frames), "--dump-dom")
    sections = ["decision", "baselines", "warnings", "gains", "drivers", "quality", "charts", "scorecard", "method"]
    expected = {"overflow": 0, "unreadable": 0, "drawn": [True] * 3, "active": 0, "sections": sections}
    assert json.loads(re.search(r"<body>(.*)</body>", shown, re.DOTALL)[1]) == [expected] * 4


def test_it_prints_on_a_few_pages(chromium, page, tmp_path):
    chromium(page, f"--print-to-pdf={tmp_path / 'page.pdf'}")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes())) <= 8
