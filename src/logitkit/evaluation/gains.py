"""What acting on the highest scores would achieve."""

from typing import TYPE_CHECKING

import numpy as np

from logitkit.arrays import Floats
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.sweep import Sweep, ratio

if TYPE_CHECKING:
    import pandas as pd

_PARTS = 10
_ROUNDING = 1e-12


def gains_table(outcomes: Outcomes) -> "pd.DataFrame":
    """A line for each tenth of the rows, from the highest scores down.

    Where equal scores straddle the end of a tenth, their positives are shared out in proportion, so that the order
    of the rows cannot matter.
    """
    import pandas as pd

    sweep = outcomes.positive_sweep
    flagged = sweep.counts.tp + sweep.counts.fp
    ends = np.linspace(0, flagged[-1], _PARTS + 1)
    if not outcomes.is_weighted:
        ends = np.unique(np.rint(ends))
    caught = np.interp(ends, flagged, sweep.counts.tp)
    rows = np.diff(ends)
    positives = np.diff(caught)
    last_group = np.searchsorted(flagged, ends[1:] * (1 - _ROUNDING)) - 1
    columns = {
        "rows": rows if outcomes.is_weighted else rows.astype(np.int64),
        "positives": positives,
        "rate": positives / rows,
        "lift": ratio(positives / rows, caught[-1] / ends[-1]),
        "caught": ratio(caught[1:], caught[-1]),
        "lowest_probability": sweep.scores[last_group],
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(1, rows.size + 1, name="tenth"))


def gains_curve(sweep: Sweep) -> tuple[Floats, Floats]:
    """At each threshold, the share of all rows that are flagged, and the share of the positives among them."""
    counts = sweep.counts
    return ratio(counts.tp + counts.fp, counts.total), counts.recall


def ks_statistic(sweep: Sweep) -> float:
    """The widest gap between the two classes' distributions of the score."""
    return float(np.abs(sweep.counts.youden).max())


def net_benefit(sweep: Sweep, thresholds: Floats) -> tuple[Floats, Floats]:
    """Catches a row, less the false alarms at the price that each threshold implies (Vickers and Elkin, 2006).

    The first array is for the model's flags, and the second for flagging every row.
    """
    price = thresholds / (1 - thresholds)
    counts = sweep.at(thresholds)
    of_model = (counts.tp - price * counts.fp) / counts.total
    of_everyone = (counts.tp + counts.fn - price * (counts.fp + counts.tn)) / counts.total
    return of_model, of_everyone
