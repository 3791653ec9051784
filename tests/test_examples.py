"""The scripts in examples/ run, and the tutorial quotes them truly: their code, their output and their pictures."""

import io
import re
import runpy
from contextlib import chdir, redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).resolve().parents[1]
SECTIONS = (ROOT / "docs" / "tutorial.md").read_text("utf-8").split("\n## ")


def quoted(section, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
    return {line for block in blocks for line in block.splitlines()}


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name)
def test_the_tutorial_matches_its_script(script, tmp_path):
    with chdir(tmp_path), redirect_stdout(io.StringIO()) as output:
        runpy.run_path(str(script), run_name="__main__")
    plt.close("all")

    (section,) = (section for section in SECTIONS if f"(../examples/{script.name})" in section)
    assert quoted(section, "py") - set(script.read_text("utf-8").splitlines()) == set()
    # A fit of separated classes has no optimum, so its held-out score depends on where the solver stops.
    stable = {line for line in quoted(section, "text") if not line.startswith("None ")}
    assert stable - set(output.getvalue().splitlines()) == set()
    assert set(re.findall(r"\(images/(.+?)\)", section)) == {picture.name for picture in tmp_path.iterdir()}
