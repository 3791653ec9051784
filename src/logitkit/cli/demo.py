"""`logitkit demo`"""

from itertools import count
from pathlib import Path

from logitkit.cli.fit import fit_command
from logitkit.cli.terminal import say
from logitkit.tables.saving.output import write_text


def demo_command() -> None:
    """Write the bundled breast cancer data as a CSV, and fit it."""
    from sklearn.datasets import load_breast_cancer

    tumours = load_breast_cancer(as_frame=True)
    table = tumours.data.assign(diagnosis=tumours.target_names[tumours.target])
    text = table.to_csv(index=False, lineterminator="\n")

    # A file of the user's own is left alone, and one from an earlier demo is used again.
    names = (Path(f"breast_cancer{f'_{number}' * (number > 1)}.csv") for number in count(1))
    path = next(path for path in names if not (path.exists() or path.is_symlink()) or _holds(path, text.encode()))
    if not path.exists():
        write_text(path, text)
    say(f"{path} has {len(table)} tumours, each with 30 measurements and a diagnosis. To fit it:\n")
    say(f"    logitkit fit {path} --target diagnosis\n")
    fit_command(files=[path], target="diagnosis")


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
