"""Results in words and as self-contained HTML pages. Nothing is estimated here.

``from logitkit.report import write_report`` gives what ``logitkit fit --report`` writes.
"""

from typing import TYPE_CHECKING

from logitkit.errors import InputError
from logitkit.tables.saving.output import PathLike, write_text
from logitkit.tables.scoring.assessment import Assessment

if TYPE_CHECKING:
    from logitkit.tables.training.api import TrainedModel


def write_report(result: "TrainedModel | Assessment", path: PathLike) -> None:
    """Write the report of a fit or of an evaluation, as one HTML page that needs no other file.

    Parameters
    ----------
    result : TrainedModel or Assessment
        What `train` or ``model.evaluate`` returned.
    path : str or path
        It is written atomically, and never over a file that the result came from.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn.datasets import load_wine
    >>> from logitkit import train
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(train(load_wine(as_frame=True).frame, "target"), f"{folder}/wine.html")
    ...     "proline" in pathlib.Path(folder, "wine.html").read_text(encoding="utf-8")
    True
    """
    from logitkit.report.decision import decision_page  # It loads Matplotlib, which the terminal's words do not need.

    assessment = getattr(result, "assessment", result)
    if not isinstance(assessment, Assessment):
        raise InputError("A report needs figures: pass what train(...) or model.evaluate(...) returned.")
    write_text(path, decision_page(assessment), assessment.inputs)
