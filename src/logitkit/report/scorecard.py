"""The scorecard, laid out as a page of the report."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.scorecard import scorecard_for

_MOST_LINES = 400


class ScorecardPage(NamedTuple):
    """`blocks` has each column's title, with its ranges and their points under each of the `headings`."""

    summary: list[str]
    headings: list[str]
    blocks: list[tuple[str, list[tuple[str, list[int]]]]]
    lines_left_out: int


def scorecard_page(model: ModelFile) -> ScorecardPage | None:
    """None for a model that has no scorecard, such as one of text."""
    card = scorecard_for(model)
    if card is None:
        return None
    headings = ["Points"] if model.positive is not None else [str(label) for label in model.classes]
    # The card has a line for each class of each range, and the page puts those side by side.
    ranges = card[:: len(headings)]
    points = card["points"].to_numpy().reshape(len(ranges), len(headings)).tolist()
    blocks = defaultdict(list)
    for column, name, by_class in islice(zip(ranges["column"], ranges["range"], points, strict=True), _MOST_LINES):
        blocks[column].append((name, by_class))
    return ScorecardPage(card.attrs["summary"], headings, list(blocks.items()), max(len(ranges) - _MOST_LINES, 0))
