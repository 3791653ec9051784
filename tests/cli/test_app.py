"""How the command ends when its streams fail."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full and a POSIX shell")


def run(words):
    done = subprocess.run(["sh", "-c", f'"$0" -m logitkit {words}', sys.executable], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("redirection", "problem"), [(">&-", "Bad file descriptor"), (">/dev/full", "No space left on device")]
)
def test_a_result_that_cannot_be_printed_is_one_line_of_error(redirection, problem):
    assert run(f"--version {redirection}") == (1, "", f"Error: standard output: {problem}.\n")


def test_an_error_never_goes_to_standard_output():
    assert run("predict m.json a.csv --out . 2>&-") == (1, "", "")
