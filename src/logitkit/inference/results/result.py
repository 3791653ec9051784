"""What `infer` returns."""

import numbers
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.formula.design import Design
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.covariance import Covariance
from logitkit.inference.models.likelihood import FirthLikelihood
from logitkit.inference.models.refits import Estimate
from logitkit.inference.results.goodness import Dispersion, Goodness, dispersion, goodness_of_fit
from logitkit.inference.results.margins import average_effects
from logitkit.inference.results.prediction import predictions
from logitkit.inference.results.summary import Summary, summarise
from logitkit.inference.results.terms import Terms


def normal_quantile(level: float) -> float:
    """The half-width of a two-sided interval, in standard errors."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return float(-special.ndtri((1 - level) / 2))


class Inference:
    """A fitted model with its uncertainty. Printing it shows the coefficients; `summary` adds the rest.

    Attributes
    ----------
    table : DataFrame
        By term, or by class and term: ``coef``, ``se``, ``z``, ``p``, ``ci_low``, ``ci_high``, ``odds_ratio``,
        ``or_low`` and ``or_high``. With Firth's method ``p`` is from the penalised likelihood ratio, and ``z`` is
        the signed root of that statistic.
    classes : list
        The reference class first.
    event : object
        The class whose odds are modelled, or None with more than two.
    reference_levels : dict
        The level that each categorical factor's coefficients are compared with.
    aliased : list of str
        Columns that were left out because they are combinations of earlier ones.
    n_observations, n_incomplete, n_clusters : int
        Rows used (counting weights), rows left out for a missing value, and clusters (or None).
    log_likelihood, deviance, null_deviance, aic, bic, mcfadden_r2 : float
        As in R, and always of the unpenalised likelihood.

    Examples
    --------
    >>> from logitkit import infer
    >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
    >>> result = infer("dead ~ log2(dose)", doses, trials="n")
    >>> round(result.deviance, 3), round(result.aic, 2)
    (0.483, 18.83)
    """

    def __init__(
        self, estimate: Estimate, design: Design, basis: Basis, cov: str | None, interval: str, level: float
    ) -> None:
        self._estimate, self._design, self._basis = estimate, design, basis
        self.sample = sample = estimate.likelihood.sample
        self.formula, self.classes = sample.formula.text, sample.classes
        self.event = sample.classes[1] if len(sample.classes) == 2 else None
        self.firth = isinstance(estimate.likelihood, FirthLikelihood)
        self.cov, self.interval, self.level = cov, interval, level
        self.has_intercept, self.reference_levels = design.has_intercept, design.references
        self.aliased = [design.names[column] for column in np.setdiff1d(range(len(design.names)), basis.kept)]
        self.n_observations, self.n_incomplete = sample.n_observations, sample.n_incomplete
        self.n_clusters = None if sample.clusters is None else int(sample.clusters.max()) + 1
        self.is_robust = cov is not None or sample.clusters is not None

        self._terms = Terms(estimate, design, basis)
        self._covariance = Covariance.of(estimate, cov)
        self._contrasts: Floats = np.asarray(np.kron(np.eye(estimate.likelihood.n_outputs), basis.to_coef[basis.kept]))
        self.table = self._coefficient_table()

    @cached_property
    def _goodness(self) -> Goodness:
        return goodness_of_fit(self._estimate, self._design.has_intercept)

    log_likelihood = property(lambda self: self._goodness.log_likelihood)
    deviance = property(lambda self: self._goodness.deviance)
    null_deviance = property(lambda self: self._goodness.null_deviance)
    aic = property(lambda self: self._goodness.aic)
    bic = property(lambda self: self._goodness.bic)
    mcfadden_r2 = property(lambda self: self._goodness.mcfadden_r2)

    @cached_property
    def dispersion(self) -> Dispersion | None:
        """With `trials`: the `ratio` of Pearson's chi-squared to its degrees of freedom, and its `p`. Else None."""
        return dispersion(self._estimate)

    @property
    def covariance(self) -> Any:
        """The covariance of the coefficients, labelled as `table` is."""
        spread = self._contrasts @ self._covariance.root
        spread[self.table["se"].isna()] = np.nan
        return pd.DataFrame(spread @ spread.T, index=self.table.index, columns=self.table.index)

    def lr_tests(self) -> Any:
        """A likelihood-ratio test of each term, on the rows of the fit: ``df``, ``statistic`` and ``p``.

        A term is tested after all others but those that contain it (type II). Firth's tests are penalised.

        Examples
        --------
        >>> from logitkit import infer
        >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
        >>> infer("dead ~ log2(dose)", doses, trials="n").lr_tests().statistic.round(1).tolist()
        [42.8]
        """
        if self.is_robust:
            raise InputError("A likelihood-ratio test cannot honour cov or cluster. Use wald_tests(), which does.")
        return self._terms.likelihood_ratio_tests()

    def wald_tests(self) -> Any:
        """The hypotheses of `lr_tests`, tested with this fit's covariance, be it robust or clustered.

        Examples
        --------
        >>> from logitkit import infer
        >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
        >>> infer("dead ~ log2(dose)", doses, trials="n").wald_tests().df.tolist()
        [1]
        """
        if self.firth:
            raise InputError("A Wald test does not hold for a penalised fit. Use lr_tests(), which is penalised too.")
        return self._terms.wald_tests(self._covariance)

    def margins(self) -> Any:
        """Average marginal effects on the probability: ``effect``, ``se``, ``z``, ``p``, ``ci_low`` and ``ci_high``.

        A numeric variable gets its mean slope through every term that it enters; a level gets its mean difference
        from the reference. An effect that does not exist is NaN. Firth's method gives no ``z`` or ``p``.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> infer("ill ~ group", table, trials="n").margins().effect.round(3).to_dict()
        {'group: b vs a': 0.4}
        """
        effects = list(average_effects(self._estimate, self._design, self._basis))
        labels = range(len(self.classes)) if self.event is None else [1]
        change = np.array([effect.change[label] for label in labels for effect in effects])
        gradients = np.array([effect.gradient[label] for label in labels for effect in effects])
        errors = self._covariance.errors(gradients.reshape(len(change), len(self._estimate.theta)))
        columns = {"effect": change, "se": errors}
        if not self.firth:
            columns |= _z_and_p(change / errors)
        half_width = normal_quantile(self.level) * errors
        columns |= {"ci_low": change - half_width, "ci_high": change + half_width}
        return pd.DataFrame(columns, index=self._index([effect.name for effect in effects], self.classes))

    def vif(self) -> Any:
        """Variance inflation by term, as R's ``car::vif`` gives it: ``df``, ``vif`` and ``vif_per_df``.

        ``vif_per_df`` is the `df`-th root of ``vif``, which compares terms of different sizes.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "ill": [10, 20, 20, 30], "n": [50] * 4}
        >>> infer("ill ~ a + b", table, trials="n").vif().vif.round(1).tolist()
        [1.0, 1.0]
        """
        if not self.has_intercept:
            raise InputError("Variance inflation has no meaning in a model without an intercept.")
        return self._terms.variance_inflation()

    def predict(self, data: Any = None, *, offset: Any = None, level: float | None = None) -> Any:
        """Probabilities with Wald intervals: ``probability``, ``ci_low`` and ``ci_high``, for each class if many.

        Parameters
        ----------
        data : DataFrame, dict or list of dicts, optional
            Unset, the fitted rows. Rows keep their order and labels; an incomplete one gets NaN.
        offset : column name, array or number, optional
            Needed unless the fit's offset was a column.
        level : float, optional
            Unset, the fit's.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> infer("ill ~ group", table, trials="n").predict({"group": ["b"]}).round(3)
           probability  ci_low  ci_high
        0          0.6    0.46    0.725
        """
        z = normal_quantile(self.level if level is None else level)
        return predictions(self._estimate, self._design, self._basis, self._covariance, data, offset, z)

    def summary(self, *, brief: bool = False) -> Summary:
        """Everything, for a terminal or a notebook. `brief` leaves out what needs refits or further passes.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> "Likelihood-ratio tests" in str(infer("ill ~ group", table, trials="n").summary())
        True
        """
        return summarise(self, brief)

    def __repr__(self) -> str:
        return str(self.summary(brief=True))

    def _repr_html_(self) -> str:
        return self.summary(brief=True)._repr_html_()

    def _coefficient_table(self) -> Any:
        estimate, half_width = self._estimate, normal_quantile(self.level)
        coef = self._contrasts @ estimate.theta
        errors = self._covariance.errors(self._contrasts)
        if self.firth:
            losses = np.array([estimate.value - estimate.best_without(contrast) for contrast in self._contrasts])
            z = np.sign(coef) * np.sqrt(np.maximum(2 * losses, 0))
        else:
            z = coef / errors
        if self.interval == "profile":
            ends = -half_width, half_width
            low, high = np.array([[estimate.profile_limit(row, end) for row in self._contrasts] for end in ends])
        else:
            low, high = coef - half_width * errors, coef + half_width * errors
        columns = {"coef": coef, "se": errors, **_z_and_p(z), "ci_low": low, "ci_high": high}
        with np.errstate(over="ignore"):
            columns |= {"odds_ratio": np.exp(coef), "or_low": np.exp(low), "or_high": np.exp(high)}
        names = [self._design.names[column] for column in self._basis.kept]
        return pd.DataFrame(columns, index=self._index(names, self.classes[1:]))

    def _index(self, names: list[str], classes: list[Any]) -> Any:
        if self.event is not None:
            return pd.Index(names, name="term")
        return pd.MultiIndex.from_product([classes, names], names=["class", "term"])


def _z_and_p(z: Floats) -> dict[str, Floats]:
    return {"z": z, "p": 2 * special.ndtr(-np.abs(z))}
