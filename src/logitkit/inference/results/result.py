"""What `infer` returns: a fitted model, and the questions that can be put to it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from logitkit.data.threads import serial_blas
from logitkit.errors import InputError, option
from logitkit.evaluation import ScoredRows
from logitkit.evaluation.effects import MainEffect
from logitkit.inference.formula.columns import NamedColumns, columns_of
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.models.overdispersion import Dispersion
from logitkit.inference.models.random_intercept import RandomInterceptLikelihood
from logitkit.inference.options import check_level
from logitkit.inference.results import assumptions, comparison, contrasts, facts, ratios, terms, validation
from logitkit.inference.results.cautions import cautions
from logitkit.inference.results.coefficients import reported, tabulate
from logitkit.inference.results.diagnostics import row_diagnostics
from logitkit.inference.results.documents import PublicationTable
from logitkit.inference.results.margins import marginal_effects
from logitkit.inference.results.prediction import predictions
from logitkit.inference.results.publication import publication_table
from logitkit.inference.results.risks import standardised_risks
from logitkit.inference.results.scored import scored_rows
from logitkit.inference.results.sections import summarise
from logitkit.inference.results.summary import Summary


class Inference:
    """A fitted model with its uncertainty. Printing it shows the coefficients; `summary` adds the rest.

    Attributes
    ----------
    table : DataFrame
        By term, or by class and term: ``coef``, ``se``, ``z``, ``p``, ``ci_low``, ``ci_high``, ``odds_ratio``,
        ``or_low`` and ``or_high``. An ordinal model's cuts come first. With Firth's method ``p`` is from the penalised
        likelihood ratio, and ``z`` is the signed root of that statistic.
    degrees_of_freedom : float
        Of the t distribution behind ``z``, ``p`` and the intervals. Infinity stands for the normal distribution.
    classes : list
        The reference class first, or from the lowest up.
    event : object
        The class whose odds are modelled, or None with more than two.
    odds_of : str
        The same in words, such as "ill = yes" or "a higher grade".
    reference_levels : dict
        The level that each categorical factor's coefficients are compared with.
    aliased : list of str
        Columns that were left out as combinations of earlier ones, and factors that have only one level.
    n_observations, n_incomplete, n_uninformative : int
        Rows used (counting weights), rows left out for a missing value, and rows whose matched set or absorbed group
        leaves no doubt of their outcome.
    n_clusters : int or None
    n_groups : list of int
        The informative matched sets, the absorbed groups of each kind, or the groups with a random intercept.
    random_sd, random_sd_se : float or None
        The standard deviation of the random intercepts, and its standard error.
    cautions : list of str
        The warnings that `infer` gave.

    Examples
    --------
    >>> from logitkit import infer
    >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
    >>> result = infer("dead ~ log2(dose)", doses, trials="n")
    >>> round(result.deviance, 3), round(result.aic, 2)
    (0.483, 18.83)
    """

    def __init__(self, fit: StudyFit, data: NamedColumns) -> None:
        fit, self.table = tabulate(fit)
        self._fit = fit
        self._data: NamedColumns | None = data
        self.sample = sample = fit.counted
        self.formula = sample.formula.text
        self.classes = sample.classes
        self.event = sample.classes[1] if len(sample.classes) == 2 else None
        self.odds_of = ratios.odds_of(fit)
        self.firth = bool(fit.options.firth)
        self.cov = "overdispersed" if fit.covariance.kind == "overdispersed" else fit.options.cov
        self.interval = fit.options.interval_kind
        self.level = float(fit.options.level)
        self.is_robust = fit.options.is_robust
        self.degrees_of_freedom = fit.covariance.degrees_of_freedom
        self.has_intercept = fit.has_intercept and not fit.options.ordinal
        self.reference_levels = fit.design.references
        self.aliased = fit.aliased
        self.n_observations = sample.n_observations
        self.n_incomplete = sample.n_incomplete
        self.n_uninformative = len(fit.drawn) - len(fit.sample)
        clusters = sample.survey.clusters if sample.survey and "cluster" in sample.sources else sample.clusters
        self.n_clusters = None if clusters is None else int(clusters.max()) + 1
        self.n_groups = [len(grouping.labels) for grouping in fit.sample.groupings]
        spread = facts.random_spread(fit)
        self.random_sd = None if spread is None else spread.sd
        self.random_sd_se = None if spread is None else spread.se
        self.cautions = cautions(fit, self.table)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the columns that the model used, and none of the table's others."""
        return vars(self) | {"_data": None}

    def __repr__(self) -> str:
        return str(self.summary(brief=True))

    def _repr_html_(self) -> str:
        return self.summary(brief=True)._repr_html_()

    @property
    def log_likelihood(self) -> float | None:
        """As in R, and never penalised. A survey has no likelihood, so this and the next five are then None."""
        return None if self.sample.survey else self._fit.goodness.log_likelihood

    @property
    def deviance(self) -> float | None:
        """Twice the log-likelihood's distance from that of a model that fits every row exactly."""
        return None if self.sample.survey else self._fit.goodness.deviance

    @property
    def null_deviance(self) -> float | None:
        """The deviance with no terms. That model keeps the intercept, the cuts or the groups, and the offset."""
        return None if self.sample.survey else facts.null_deviance(self._fit)

    @property
    def aic(self) -> float | None:
        """Akaike's criterion. Lower is better, among models of the same rows."""
        return None if self.sample.survey else self._fit.goodness.aic

    @property
    def bic(self) -> float | None:
        """Schwarz's criterion, which charges more than `aic` for each parameter."""
        return None if self.sample.survey else self._fit.goodness.bic

    @property
    def mcfadden_r2(self) -> float | None:
        """One less the ratio of the log-likelihood to the null model's."""
        return None if self.sample.survey else facts.mcfadden_r2(self._fit)

    @property
    def dispersion(self) -> Dispersion | None:
        """With `trials`: the `ratio` of Pearson's chi-squared to its degrees of freedom, and its `p`. Else None."""
        return self._fit.dispersion

    @property
    def covariance(self) -> Any:
        """The covariance of the coefficients, labelled as `table` is."""
        spread = reported(self._fit)[1] @ self._fit.covariance.root
        spread[self.table["se"].isna()] = np.nan
        return pd.DataFrame(spread @ spread.T, index=self.table.index, columns=self.table.index)

    @cached_property
    def random_effects(self) -> Any:
        """Each group's likeliest random intercept, as a Series by the group's label. None for other models."""
        likelihood, theta = self._fit.likelihood, self._fit.estimate.theta
        if not isinstance(likelihood, RandomInterceptLikelihood):
            return None
        groups = self.sample.groupings[0]
        return pd.Series(theta[-1] * likelihood.modes(theta)[0], groups.labels.rename(groups.source), name="intercept")

    def summary(self, *, brief: bool = False) -> Summary:
        """Everything, for a terminal or a notebook. `brief` leaves out what needs refits or further passes.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> "Likelihood-ratio tests" in str(infer("ill ~ group", table, trials="n").summary())
        True
        """
        with serial_blas:
            return summarise(self._fit, self.table, brief=brief)

    def publication_table(self, labels: Mapping[str, str] | None = None) -> PublicationTable:
        """Counts with crude and adjusted odds ratios, to write as Markdown, LaTeX, HTML or Word.

        A crude ratio comes from its variable alone, on the same rows and in the same design.

        Parameters
        ----------
        labels : dict, optional
            What to call each variable, as in ``{"lwt": "Weight (lb)"}``.

        Examples
        --------
        >>> from logitkit import infer
        >>> result = infer("ill ~ group", {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}, trials="n")
        >>> result.publication_table().cells[["Level", "N", "p"]].to_numpy().tolist()
        [['a', '50', ''], ['b', '50', '<0.001']]
        """
        with serial_blas:
            return publication_table(self._fit, self.table, labels)

    def odds_ratios(self) -> Any:
        """The odds ratios in plain words, as the forest plot lists them: with reference levels, and no spline columns.

        Returns
        -------
        DataFrame
            ``class``, ``variable``, ``level`` and ``kind``; the columns of `table`; and the ratio with its interval as
            ``text``. A row of the kind "reference" has a ratio of 1, and one of the kind "curve" stands for a spline.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> infer("ill ~ group", table, trials="n").odds_ratios().odds_ratio.round(1).tolist()
        [1.0, 6.0]
        """
        return ratios.listed_ratios(self._fit, self.table)

    def lr_tests(self) -> Any:
        """A likelihood-ratio test of each term, on the rows of the fit: ``df``, ``statistic`` and ``p``.

        A term is tested after all others but those that contain it (type II). Firth's tests are penalised. The
        statistic is chi-squared, or F where `degrees_of_freedom` is finite.

        Examples
        --------
        >>> from logitkit import infer
        >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
        >>> infer("dead ~ log2(dose)", doses, trials="n").lr_tests().statistic.round(1).tolist()
        [42.8]
        """
        if self.is_robust:
            raise InputError(
                f"A likelihood-ratio test cannot honour {option('cov')}, {option('cluster')} or a survey's design. "
                "Use wald_tests(), which does."
            )
        with serial_blas:
            return terms.term_tests(self._fit, by_likelihood=True)

    def wald_tests(self) -> Any:
        """The hypotheses of `lr_tests`, tested with this fit's covariance, be it robust, clustered or a survey's.

        Examples
        --------
        >>> from logitkit import infer
        >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
        >>> infer("dead ~ log2(dose)", doses, trials="n").wald_tests().df.tolist()
        [1]
        """
        if self.firth:
            raise InputError("A Wald test does not hold for a penalised fit. Use lr_tests(), which is penalised too.")
        return terms.term_tests(self._fit, by_likelihood=False)

    def nonlinearity_tests(self) -> Any:
        """A test of each spline or ``poly`` against a straight line: ``df``, ``statistic`` and ``p``.

        It is a likelihood-ratio test, or Wald's where the errors are robust.

        Examples
        --------
        >>> from logitkit import infer
        >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
        >>> infer("dead ~ ns(dose, df=3)", doses, trials="n").nonlinearity_tests().df.tolist()
        [2]
        """
        with serial_blas:
            return assumptions.nonlinearity_tests(self._fit)

    def proportional_odds_tests(self) -> Any:
        """For an ordinal fit, whether each term has one odds ratio at every cut: ``df``, ``statistic`` and ``p``.

        ``test`` says which was used: the likelihood ratio, or the score where the errors are robust or where freeing
        the term would give some rows a negative probability.

        Examples
        --------
        >>> from logitkit import infer
        >>> pain = {"drug": [0, 0, 0, 1, 1, 1], "pain": [1, 2, 3] * 2, "n": [10, 20, 20, 20, 20, 10]}
        >>> infer("pain ~ drug", pain, weights="n", ordinal=True).proportional_odds_tests().p.round(2).tolist()
        [1.0]
        """
        with serial_blas:
            return assumptions.proportional_odds_tests(self._fit)

    def compare(self, formula: str) -> Any:
        """Test this model against another formula for the same outcome, in the same design.

        Both are fitted on the rows that have every value that either needs.

        Returns
        -------
        Series
            ``statistic``, ``df`` and ``p``; this model's ``aic`` and the ``other_aic``; and ``n_observations``.
            The test is the likelihood ratio, or Wald's where the errors are robust. If neither model contains the
            other, it is NaN.

        Examples
        --------
        >>> from logitkit import infer
        >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
        >>> infer("dead ~ log2(dose)", doses, trials="n").compare("dead ~ 1")[["statistic", "df"]].round(1).tolist()
        [42.8, 1.0]
        """
        with serial_blas:
            return comparison.compare(self._fit, formula, self._data)

    def contrast(self, a: Mapping[str, Any], b: Mapping[str, Any]) -> Any:
        """The odds at the settings `a` over the odds at `b`, through every spline and interaction.

        Parameters
        ----------
        a, b : dict
            Values of the same variables. One that neither changes nor interacts with one that does may be left out.

        Returns
        -------
        Series
            The columns of `table`, with ``odds_ratio``, ``or_low`` and ``or_high`` first. For a multinomial fit, a
            DataFrame of those by class.

        Examples
        --------
        >>> from logitkit import infer
        >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
        >>> infer("dead ~ log2(dose)", doses, trials="n").contrast({"dose": 10}, {"dose": 5})[:3].round(1).tolist()
        [3.2, 2.1, 5.0]
        """
        with serial_blas:
            return contrasts.contrast(self._fit, a, b)

    def effect(self, variable: str) -> MainEffect:
        """A variable's odds ratios against its median or reference level, with Wald bands, as `plot.effect` draws them.

        Where it interacts with others, the log odds ratio is the mean over the fitted rows.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> infer("ill ~ group", table, trials="n").effect("group").levels.values.round(1).tolist()
        [1.0, 6.0]
        """
        if not isinstance(variable, str):
            raise InputError("Name one variable. For two together, use contrast(), or risks() with by=.")
        return contrasts.main_effect(self._fit, variable)

    def risks(self, exposure: str, by: str | None = None, *, at: Sequence[Any] | None = None) -> Any:
        """Standardised risks: the mean probability if everyone had each level of `exposure`, and nothing else changed.

        Parameters
        ----------
        exposure : str
            A variable of the formula.
        by : str, optional
            A column of the data. Each of its levels gets risks averaged over its own rows.
        at : list, optional
            The values to compare, with the reference first. A number with more than two values needs them.

        Returns
        -------
        DataFrame
            ``estimate``, ``se``, ``ci_low`` and ``ci_high``, for each level and then for the ``difference`` and the
            ``ratio``. With more than two levels these are named as in ``ratio: c vs a``. The errors are by the delta
            method, with the other variables taken as fixed.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> infer("ill ~ group", table, trials="n").risks("group").estimate.round(2).to_dict()
        {'a': 0.2, 'b': 0.6, 'difference': 0.4, 'ratio': 3.0}
        """
        return standardised_risks(self._fit, exposure, by, at, self._data)

    def margins(self) -> Any:
        """Average marginal effects on the probability: ``effect``, ``se``, ``z``, ``p``, ``ci_low`` and ``ci_high``.

        A number gets its mean slope through every term that it enters. A level, or a 0/1 column, gets its mean
        difference from the reference. An effect that does not exist is NaN. Firth's method gives no ``z`` or ``p``.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> infer("ill ~ group", table, trials="n").margins().effect.round(3).to_dict()
        {'group: b vs a': 0.4}
        """
        return marginal_effects(self._fit)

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
        if not self._fit.design.has_intercept:
            raise InputError("Variance inflation has no meaning in a model without an intercept.")
        return terms.variance_inflation(self._fit)

    def diagnostics(self) -> Any:
        """By row: ``fitted``, ``deviance_residual``, ``pearson_residual``, ``leverage`` and ``cooks_distance``.

        They are R's, for a binary model that is neither matched nor has a random intercept. Rows keep their labels.

        Examples
        --------
        >>> from logitkit import infer
        >>> doses = {"dose": [1, 2, 4, 8, 16], "dead": [1, 4, 9, 13, 18], "n": [20] * 5}
        >>> float(infer("dead ~ log2(dose)", doses, trials="n").diagnostics().leverage.sum().round(6))
        2.0
        """
        return row_diagnostics(self._fit)

    def validate(self, samples: int = 200, *, seed: int | None = 0) -> Any:
        """The ``auc``, ``brier`` score and ``calibration_slope`` of a binary model, corrected for optimism.

        The model is refitted on `samples` bootstrap samples, of whole clusters if there are any. Its terms and knots
        stay as they are, so the correction does not cover a search among formulas.

        Returns
        -------
        DataFrame
            Each measure as it is ``apparent`` on the fitted rows, its ``optimism``, and ``corrected``.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> infer("ill ~ group", table, trials="n").validate(samples=20).apparent.round(2).to_dict()
        {'auc': 0.71, 'brier': 0.2, 'calibration_slope': 1.0}
        """
        with serial_blas:
            return validation.validate(self._fit, samples, seed)

    def predict(self, data: Any = None, *, offset: Any = None, level: float | None = None) -> Any:
        """Probabilities with Wald intervals: ``probability``, ``ci_low`` and ``ci_high``, for each class if many.

        With a random intercept, a row of a fitted group gets that group's risk, and any other row the mean over all
        groups. With absorbed effects, only a row of a fitted group gets one. Matched sets give none.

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
        level = self.level if level is None else level
        check_level(level)
        return predictions(self._fit, None if data is None else columns_of(data), offset, level)

    def scored_rows(self, data: Any = None, *, with_labels: bool = True) -> ScoredRows:
        """The predictions beside the outcomes. This is how `evaluate` and the plots take a result.

        Examples
        --------
        >>> from logitkit import infer
        >>> table = {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}
        >>> infer("ill ~ group", table, trials="n").scored_rows().weights.tolist()
        [40.0, 10.0, 20.0, 30.0]
        """
        return scored_rows(self._fit, None if data is None else columns_of(data), with_labels)
