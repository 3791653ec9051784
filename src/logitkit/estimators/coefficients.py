"""The table of a model's coefficients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats


class CoefficientTable(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that also says what share of its coefficients are zero. Anything derived from it is a plain one."""

    @property
    def zero_share(self) -> float:
        return float((self.to_numpy() == 0).mean())

    def _footer(self) -> str:
        return f"{round(self.zero_share * self.size)} of {self.size} coefficients ({self.zero_share:.0%}) are zero"

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self._footer()}"

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        return table and f"{table}<p>{self._footer()}</p>"


def coefficient_table(coef: Floats, names: Sequence[str], classes: list[Any]) -> CoefficientTable:
    order = np.argsort(-np.abs(coef).max(axis=0), kind="stable")
    index = pd.Index(np.asarray(names, dtype=object)[order], name="feature")
    table = CoefficientTable(coef.T[order], index=index, columns=["coef"] if len(coef) == 1 else classes)
    table.attrs["zero_share"] = table.zero_share
    return table
