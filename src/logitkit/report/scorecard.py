"""The scorecard, laid out as a page of the report."""

from typing import NamedTuple

from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.scorecard import scorecard_for

_MOST_LINES = 400


class ScorecardPage(NamedTuple):
    """`blocks` has each column's title, with its ranges and their points."""

    summary: list[str]
    blocks: list[tuple[str, list[tuple[str, int]]]]
    lines_left_out: int


def scorecard_page(model: ModelFile) -> ScorecardPage | None:
    """None for a model that has no scorecard, such as one of text."""
    card = scorecard_for(model)
    if card is None:
        return None
    shown = card.head(_MOST_LINES)
    ranges = shown["range"] if model.positive is not None else shown["range"] + ", for " + shown["class"].astype(str)
    blocks = [
        (str(column), list(zip(ranges[lines.index], lines["points"].tolist(), strict=True)))
        for column, lines in shown.groupby("column", sort=False)
    ]
    return ScorecardPage(card.attrs["summary"], blocks, len(card) - len(shown))
