"""How a survey drew its rows: strata, the clusters within them, and the share of the population that they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Bools, Floats, Ints
from logitkit.errors import InputError, option
from logitkit.inference.formula.columns import NamedColumns, is_categorical, plain
from logitkit.inference.formula.conditions import condition_values, truth_values
from logitkit.inference.formula.levels import as_categories
from logitkit.inference.formula.rows import complete_rows, row_values
from logitkit.text import listed


@dataclass(frozen=True)
class SurveyDesign:
    """The clusters that hold a row of the fit, among all that were drawn.

    A cluster with no row in the fit, as it lies outside the domain or lacks a value, still counts in `n_drawn`. That it
    came up empty is part of the sampling variance.
    """

    clusters: Ints  # of each row
    strata: Ints  # of each cluster
    n_drawn: Ints  # clusters, by stratum
    sampled_shares: Floats  # by stratum; zero for an infinite population

    def take(self, rows: Bools | Ints) -> "SurveyDesign":
        clusters, present = pd.factorize(self.clusters[rows])
        return replace(self, clusters=clusters, strata=self.strata[present])

    @property
    def n_strata(self) -> int:
        return len(np.unique(self.strata))

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.strata) - self.n_strata


def read_survey_design(columns: dict[str, Any], kept: Bools) -> SurveyDesign:
    """`columns` holds whichever of strata, cluster and fpc were given, for the whole table."""
    is_drawn = complete_rows([columns[role] for role in ("strata", "cluster") if role in columns], len(kept))
    n_rows = int(is_drawn.sum())
    strata, names = np.zeros(n_rows, np.intp), None
    if "strata" in columns:
        categories = as_categories(columns["strata"][is_drawn])
        strata, names = categories.cat.codes.to_numpy(np.intp), categories.cat.categories
    clusters = np.arange(n_rows)
    if "cluster" in columns:
        # Surveys number their clusters afresh in each stratum.
        clusters = pd.factorize(pd.factorize(columns["cluster"][is_drawn])[0] * (strata.max() + 1) + strata)[0]
    cluster_strata = np.empty(clusters.max() + 1, np.intp)
    cluster_strata[clusters] = strata
    n_drawn = np.bincount(cluster_strata)
    shares = np.zeros(len(n_drawn))
    if "fpc" in columns:
        shares = _sampled_shares(columns["fpc"][is_drawn], strata, n_drawn, names)
    design = SurveyDesign(clusters, cluster_strata, n_drawn, shares).take(kept[is_drawn])
    _refuse_lone_clusters(design, names)
    return design


def read_domain(domain: Any, table: NamedColumns) -> Bools:
    """The rows for which a condition, a column or an array is true. A row for which it is unknown lies outside."""
    is_condition = isinstance(domain, str) and domain not in table.names
    if is_condition:
        truths = condition_values(domain, table)
    else:
        truths = truth_values(row_values("domain", domain, table), option("domain"))
    inside: Bools = truths.to_numpy(dtype=bool, na_value=False)
    if not inside.any():
        raise InputError(f"No row lies in the domain. Check {option('domain')}.")
    return inside


def _sampled_shares(fpc: Any, strata: Ints, n_drawn: Ints, names: Any) -> Floats:
    """As in R, values of at most 1 are the shares themselves, and others count each stratum's clusters."""
    fpc = fpc.reset_index(drop=True)
    known = plain(fpc.dropna())
    if is_categorical(known):
        raise InputError(f"{option('fpc')} must be numbers, but holds labels such as {str(known.iloc[0])!r}.")
    by_stratum = known.astype(float).groupby(strata[known.index]).agg(["min", "max"]).reindex(range(len(n_drawn)))
    sizes = by_stratum["max"].to_numpy()
    if (varies := ~np.isclose(by_stratum["min"], sizes, rtol=1e-6, atol=0)).any():
        raise InputError(
            f"{option('fpc')} must have one value in each stratum, and does not in {_named(varies, names)}."
        )
    with np.errstate(divide="ignore"):
        shares = sizes if sizes.max() <= 1 else n_drawn / sizes
    if (is_impossible := (shares < 0) | (shares > 1)).any():
        raise InputError(
            f"{option('fpc')} is the number of clusters in the population, or of rows if there are no clusters. "
            f"It is less than the number sampled in {_named(is_impossible, names)}."
        )
    if (shares == 1).all():
        raise InputError(
            f"By {option('fpc')} the whole population was observed, so no sampling error is left. Leave it out to "
            "generalise beyond this population."
        )
    return np.asarray(shares)


def _refuse_lone_clusters(design: SurveyDesign, names: Any) -> None:
    is_used = np.bincount(design.strata, minlength=len(design.n_drawn)) > 0
    is_lone = is_used & (design.n_drawn == 1) & (design.sampled_shares < 1)
    if is_lone.any():
        remedy = "Check the clusters." if names is None else "Merge it with a similar stratum."
        raise InputError(
            f"There is only one cluster in {_named(is_lone, names)}, so its sampling variance cannot be estimated. "
            + remedy
        )
    if design.degrees_of_freedom < 1:
        raise InputError("The rows used come from one cluster in each stratum, which leaves no degrees of freedom.")


def _named(chosen: Bools, names: Any) -> str:
    if names is None:
        return "the sample"
    return f"{'stratum' if chosen.sum() == 1 else 'each of the strata'} {listed(list(names[chosen]))}"
