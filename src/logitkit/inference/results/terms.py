"""Statistics of whole terms: likelihood-ratio tests, Wald tests and variance inflation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from logitkit.arrays import Floats
from logitkit.data.threads import serial_blas
from logitkit.inference.formula.design import Design, Term
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.covariance import LEAST_SEEN, Covariance
from logitkit.inference.models.refits import Estimate


class Terms:
    """Each term is tested in the model without the terms that contain it, as `a:b` contains `a` (type II).

    So no test depends on a reference level, and a term that nothing contains is tested as by R's `drop1`.
    """

    def __init__(self, estimate: Estimate, design: Design, basis: Basis) -> None:
        self._estimate, self._design, self._basis = estimate, design, basis
        self._terms = [term for term in design.terms if term.factors]
        self._classes = np.eye(estimate.likelihood.n_outputs)

    def likelihood_ratio_tests(self) -> Any:
        with serial_blas:
            return self._tests(lambda span: 2 * (self._estimate.value - self._estimate.best_within(span)))

    def wald_tests(self, covariance: Covariance) -> Any:
        root = self._estimate.root
        estimate, spread = (linalg.solve_triangular(root, part) for part in (self._estimate.theta, covariance.root))

        def distance(span: Floats) -> float:
            """The Wald statistic for the hypothesis that theta lies in `span`."""
            if span.shape[1] == len(estimate):
                return 0.0
            tested = np.linalg.qr(linalg.solve_triangular(root, span), mode="complete")[0][:, span.shape[1] :]
            axes, errors, _ = np.linalg.svd(tested.T @ spread, full_matrices=False)
            if errors.min() < 1e-6 * errors.max():  # there are too few clusters for so many coefficients
                return np.nan
            if covariance.seen is not None and np.linalg.eigvalsh(tested.T @ covariance.seen @ tested)[0] < LEAST_SEEN:
                return np.nan
            return float(np.sum(np.square(estimate @ tested @ axes / errors)))

        return self._tests(distance)

    def variance_inflation(self) -> Any:
        """With C the covariance of all but the intercepts, a term's factor is det(C[J, J]) det(inv(C)[J, J])."""
        kept, n_outputs = self._basis.kept[1:], len(self._classes)
        spread = np.kron(self._classes, self._basis.to_coef[kept]) @ self._estimate.root
        triangle = np.linalg.qr((spread / np.linalg.norm(spread, axis=1, keepdims=True)).T, mode="r")
        inverse = np.linalg.inv(triangle).T
        rows = []
        for term in self._terms:
            own = np.flatnonzero(np.tile(np.isin(kept, term.columns), n_outputs))
            parts = [np.asarray(factor)[:, own] for factor in (triangle, inverse)]
            volumes = [np.asarray(np.linalg.qr(part, mode="r")).diagonal() for part in parts]
            log_factor = 2 * np.log(np.abs(volumes)).sum() if len(own) else np.nan
            with np.errstate(over="ignore"):
                rows.append((len(own), np.exp(log_factor), np.exp(log_factor / max(len(own), 1))))
        return self._table(rows, ["df", "vif", "vif_per_df"])

    def _tests(self, distance: Callable[[Floats], float]) -> Any:
        rows = []
        for term in self._terms:
            beside = [other for other in self._design.terms if not term.factors < other.factors]
            larger, smaller = self._span(beside), self._span([other for other in beside if other is not term])
            df = larger.shape[1] - smaller.shape[1]
            value = np.maximum(distance(smaller) - distance(larger), 0) if df else np.nan
            rows.append((df, value, special.chdtrc(df, value)))
        return self._table(rows, ["df", "statistic", "p"])

    def _span(self, terms: Sequence[Term]) -> Floats:
        columns = [column for term in terms for column in term.columns]
        return np.asarray(np.kron(self._classes, self._basis.span(columns)))

    def _table(self, rows: Sequence[tuple[int, float, float]], columns: list[str]) -> Any:
        return pd.DataFrame(rows, index=pd.Index([term.name for term in self._terms], name="term"), columns=columns)
