"""Warnings that point at the user's own line."""

import sys
import traceback
import warnings
from itertools import takewhile


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Python shows a warning once for each line, so one that named a line of ours would hide later fits' warnings."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    ours = takewhile(lambda frame: frame.f_globals.get("__name__", "").startswith("logitkit."), frames)
    warnings.warn(message, category, stacklevel=1 + len(list(ours)))
