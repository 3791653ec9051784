"""The output that the manual shows for `infer` is what its examples print."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["inference.md", "study-designs.md", "formulas.md", "reading-a-fit.md"])
def test_each_example_prints_what_stands_below_it(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    examples = EXAMPLE.findall((DOCS / page).read_text("utf-8"))
    assert any(shown for _, shown in examples)
    for code, shown in examples:
        exec(compile(code, page, "exec"), namespace)
        assert capsys.readouterr().out.split() == shown.split()
