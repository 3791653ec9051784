"""A scorecard's scale: from log-odds to whole points, and back."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError, option

_LARGEST = 1e9


@dataclass(frozen=True)
class PointScale:
    """A total of `points` stands for odds of `odds` to 1 against the positive class, and `doubling` more doubles them.

    So of two classes, more points is less risk. Of more, each class has a total of its own, which starts from `points`:
    the highest wins, and a lead of `doubling` is odds of 2 to 1. Arrays have the outputs along their first axis.

    >>> PointScale().base(np.log([1 / 50])), PointScale().whole(np.log([[2, 1, 1 / 4]]))
    (array([600]), array([[-20,   0,  40]]))
    """

    points: float = 600
    odds: float = 50
    doubling: float = 20

    def __post_init__(self) -> None:
        if not (isinstance(self.points, Real) and abs(self.points) <= _LARGEST):
            raise InputError(f"{option('points')} must be a number, such as 600, not {self.points!r}.")
        for name, value in (("odds", self.odds), ("doubling", self.doubling)):
            if not (isinstance(value, Real) and 0 < value <= _LARGEST):
                raise InputError(f"{option(name)} must be a number above 0 and up to {_LARGEST:,.0f}, not {value!r}.")

    def whole(self, effects: Floats) -> Ints:
        """The points for some effects."""
        return np.rint(self._per_log_odds(len(effects)) * effects).astype(np.int64)

    def base(self, intercepts: Floats) -> Ints:
        """The points that every row starts with."""
        outputs = len(intercepts)
        return np.rint(self._at_even_odds(outputs) + self._per_log_odds(outputs) * intercepts).astype(np.int64)

    def log_odds(self, totals: Floats | Ints) -> Floats:
        return np.asarray((totals - self._at_even_odds(len(totals))) / self._per_log_odds(len(totals)))

    def cut_off(self, threshold: float) -> int:
        """The highest total that is flagged, for a threshold strictly between 0 and 1."""
        return math.floor(self._at_even_odds(1) + self._per_log_odds(1) * math.log(threshold / (1 - threshold)))

    def _per_log_odds(self, outputs: int) -> float:
        return self.doubling / math.log(2) * (-1 if outputs == 1 else 1)

    def _at_even_odds(self, outputs: int) -> float:
        return self.points - self.doubling * math.log2(self.odds) if outputs == 1 else self.points
