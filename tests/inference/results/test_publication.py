import re

import docx
import numpy as np
import pandas as pd
import pytest

from logitkit import InputError, infer

AWKWARD = "<b>$x_1$ | 5% & {a} \\input [link](x) *--*\n"


def test_counts_and_crude_and_adjusted_ratios(people):
    people["dose"] = people["group"].map({"a": "40-79", "b": "120+", "c": "80-119"})
    people["smokes"] = (people["shift"] > 0).astype(int)
    people.loc[:9, "x"] = np.nan
    result = infer("y ~ C(dose, Treatment('80-119')) + smokes + x + ns(shift, 3)", people)
    cells = result.publication_table({"x": "Score"}).cells.set_index(["Variable", "Level"])
    levels = [("dose", "40-79"), ("dose", "80-119"), ("dose", "120+"), ("smokes", "0"), ("smokes", "1")]
    assert list(cells.index) == [*levels, ("Score", "per unit"), ("shift", "curve")]

    counts = pd.crosstab(people["smokes"][10:], people["y"][10:]).to_numpy()
    crude = counts[1, 1] * counts[0, 0] / (counts[1, 0] * counts[0, 1])
    low, high = crude * np.exp(np.array([-1, 1]) * 1.959964 * np.sqrt((1 / counts).sum()))
    adjusted = result.table.loc["smokes"]
    assert cells.loc["smokes", "1"].tolist() == [
        str(counts[1].sum()),
        f"{counts[1, 1]} ({100 * counts[1, 1] / counts[1].sum():.1f})",
        f"{crude:.2f} ({low:.2f}\u2013{high:.2f})",
        f"{adjusted['odds_ratio']:.2f} ({adjusted['or_low']:.2f}\u2013{adjusted['or_high']:.2f})",
        f"{adjusted['p']:.3f}",
    ]
    assert set(cells.loc["dose", "80-119"].filter(like="OR")) == {"1 (reference)"}
    assert set(cells.loc["shift", "curve"].filter(like="OR")) == {"\u2014"}
    assert float(cells.loc["shift", "curve"]["p"]) == pytest.approx(result.lr_tests()["p"]["ns(shift, 3)"], abs=5e-4)


def test_interactions_classes_and_small_units(people):
    table = infer("kind ~ group * I(age * 365)", people).publication_table()
    last = table.cells.iloc[-1]
    assert last[["Outcome", "Variable", "Level"]].tolist() == ["mid", "group \u00d7 age * 365", "c"]
    assert len(set(re.findall(r"[\d.]+", last["Adjusted OR (95% CI)"]))) == 3
    assert "ratio of odds ratios" in str(table)


def test_grouped_counts_give_the_table_of_their_single_trials(doses):
    single = doses.loc[doses.index.repeat(doses["n"])]
    single = single.assign(dead=single.groupby(level=0).cumcount() < single["dead"])
    grouped = infer("dead ~ sex + log2(dose)", doses, trials="n").publication_table()
    assert grouped.cells.equals(infer("dead ~ sex + log2(dose)", single).publication_table().cells)


@pytest.fixture
def awkward(people):
    return infer("y ~ group", people.replace({"b": AWKWARD})).publication_table({"group": "[a]"})


def test_text_stays_text_in_markdown_html_and_latex(awkward):
    assert r"&lt;b&gt;\$x\_1\$ \| 5% &amp; \{a} \\input \[link](x) \*--\*\\n" in awkward.to_markdown()
    assert "&lt;b&gt;$x_1$ | 5% &amp; {a}" in awkward.to_html()
    latex = awkward.to_latex()
    assert (
        r"\textless{}b\textgreater{}\$x\_1\$ \textbar{} 5\% \& \{a\} \textbackslash{}input {[}link{]}(x) {*}-{}-{*}"
        in latex
    )
    assert "\n{[}a{]} & " in latex


def test_word_holds_the_same_cells(awkward, tmp_path):
    awkward.save(tmp_path / "table.docx")
    rows = [[cell.text for cell in row.cells] for row in docx.Document(tmp_path / "table.docx").tables[0].rows]
    assert rows[0] == list(awkward.cells.columns)
    assert rows[1][:2] == ["[a]", AWKWARD.replace("\n", "\\n")]
    assert [row[2:] for row in rows[1:]] == awkward.cells.iloc[:, 2:].to_numpy().tolist()
    with pytest.raises(InputError, match=r"must end with \.md"):
        awkward.save(tmp_path / "table.pdf")
