"""The report of `logitkit drift`."""

from logitkit.report.page import render_page
from logitkit.tables.scoring.drift import LARGE_PSI, MODERATE_PSI, Drift
from logitkit.text import shorten

_MOST_DRAWN = 8
_MOST_LISTED = 200


def drift_page(drift: Drift) -> str:
    """The whole page."""
    return render_page(
        "drift.html",
        title=f"Drift in {shorten(drift.source)}",
        drift=drift,
        listed=drift.shifts[:_MOST_LISTED],
        drawn=[shift for shift in drift.shifts if shift.psi][:_MOST_DRAWN],
        moderate=MODERATE_PSI,
        large=LARGE_PSI,
    )
