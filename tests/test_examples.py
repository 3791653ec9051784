"""The tutorial can be pasted from top to bottom, prints and draws what it shows, and is the same as its scripts."""

import ast
import code
import io
import re
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).resolve().parents[1]
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
PARTS = {re.search(r"\(\.\./examples/(.+?)\)", part)[1]: part for part in TUTORIAL.split("\n## ")[1:]}


class StrictConsole(code.InteractiveConsole):
    """Python's own prompt, which needs a blank line after each block, but stopping at the first error."""

    def showsyntaxerror(self, *_, **__):
        raise sys.exception()

    def showtraceback(self):
        raise sys.exception()


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("script", PARTS)
def test_each_part_runs_alone_when_pasted(script, tmp_path):
    part = PARTS[script]
    console = StrictConsole({"__name__": "__main__"})
    with chdir(tmp_path), redirect_stdout(io.StringIO()) as output:
        for line in "\n".join(blocks(part, "python")).split("\n"):
            console.push(line)
    plt.close("all")

    # A fit of separated classes has no optimum, so its held-out score depends on where the solver stops.
    stable = {line for line in "".join(blocks(part, "text")).splitlines() if not line.startswith("None ")}
    assert stable - set(output.getvalue().splitlines()) == set()
    assert set(re.findall(r"\(images/(.+?)\)", part)) == {picture.name for picture in tmp_path.iterdir()}


@pytest.mark.parametrize("script", PARTS)
def test_each_script_is_its_part(script):
    _docstring, *statements = ast.parse((ROOT / "examples" / script).read_text("utf-8")).body
    pasted = ast.parse("\n".join(blocks(PARTS[script], "python"))).body
    assert list(map(ast.unparse, statements)) == list(map(ast.unparse, pasted))
