import os

import pytest

from logitkit import InputError
from logitkit.tables.saving.output import atomic_output, check_outputs, write_text, write_texts


def test_an_output_never_replaces_an_input_by_any_of_its_names(tmp_path):
    source = tmp_path / "data.csv"
    source.write_text("precious")
    (tmp_path / "soft").symlink_to(source)
    os.link(source, tmp_path / "hard")
    for name in ("data.csv", "soft", "hard", f"../{tmp_path.name}/data.csv"):
        with pytest.raises(InputError, match="is an input"):
            write_text(tmp_path / name, "lost", [source])
    assert source.read_text() == "precious"
    with pytest.raises(InputError, match="two outputs"):
        check_outputs([tmp_path / "a", tmp_path / "a"])


def test_a_failed_write_leaves_everything_as_it_was(tmp_path):
    def interrupted():
        with atomic_output(tmp_path / "old") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "old").write_text("whole")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    with pytest.raises(InputError, match="no folder"):
        write_texts({tmp_path / "new": "a", tmp_path / "absent" / "new": "b"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "whole"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_a_replaced_file_stays_private(tmp_path):
    (tmp_path / "scores").touch(0o600)
    write_text(tmp_path / "scores", "new")
    assert (tmp_path / "scores").stat().st_mode & 0o777 == 0o600
