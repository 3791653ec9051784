import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from logitkit import InputError
from logitkit.tables.saving.output import atomic_output, check_outputs, write_text

needs_unix = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full, /dev/fd and signals")


def test_a_file_in_an_input_folder_or_pattern_is_not_overwritten(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    for source in (tmp_path, tmp_path / "*.csv"):
        with pytest.raises(InputError, match="is an input"):
            check_outputs([tmp_path / "a.csv"], [source])


@needs_unix
def test_an_open_file_is_appended_to_and_gets_nothing_from_a_failure(tmp_path):
    (path := tmp_path / "all.csv").write_text("earlier\n")
    with path.open("a") as file:
        stream = f"/dev/fd/{file.fileno()}"
        write_text(stream, "later\n")
        with pytest.raises(ZeroDivisionError), atomic_output(stream) as scratch:
            _ = scratch.write_text("half") / 0
    assert path.read_text() == "earlier\nlater\n"


@needs_unix
def test_a_full_disk_names_the_file(tmp_path, monkeypatch):
    with pytest.raises(OSError, match="No space left on device: '/dev/full'"):
        write_text("/dev/full", "text")

    def fail(_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space left on device: .*model\.json"):
        write_text(tmp_path / "model.json", "text")
    assert list(tmp_path.iterdir()) == []


@needs_unix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_to_stop_leaves_nothing(tmp_path, name):
    script = f"""
import signal
from logitkit.tables.saving.output import atomic_output
from logitkit.tables.saving.termination import scratch_folder
with scratch_folder() as folder:
    (folder / "copy").write_text("data")
    with atomic_output("scores.csv") as scratch:
        scratch.write_text("half")
        signal.raise_signal(signal.{name})
"""
    script = f"import signal; signal.signal(signal.{name}, signal.SIG_DFL)" + script  # which nohup would have changed
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (done.returncode, list(tmp_path.iterdir())) == (-getattr(signal, name), [])


def test_handlers_are_left_as_they_were_found(tmp_path):
    for handler in (signal.SIG_DFL, lambda *_: None):
        before = signal.signal(signal.SIGTERM, handler)
        write_text(tmp_path / "a", "text")
        assert signal.signal(signal.SIGTERM, before) is handler
