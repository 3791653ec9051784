import pytest

from logitkit.tables.reading import ReadOptions, read_table
from logitkit.tables.reading.formats import text


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    """Read text or bytes as a file."""
    return lambda content, expected=(), **options: read_table(saved(content), ReadOptions(**options), expected=expected)


@pytest.fixture
def column(read):
    """Make column `x` of a delimited file from its cells."""

    def make(cells, delimiter="\t", **options):
        lines = [f'"{cell}"{delimiter}a' for cell in cells]
        return read("\n".join([f"x{delimiter}y", *lines, ""]), header=True, **options).column("x")

    return make


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a short file cross many block boundaries."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
