"""What a reader must know before trusting the table."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from logitkit.errors import option
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.models.survey import residual_freedom
from logitkit.text import listed

_ENOUGH_CLUSTERS = 30
_ENOUGH_GROUPS = 10
_NOTICEABLE_BIAS = 0.03
_LONGEST_CODE = 2


def cautions(fit: StudyFit, table: Any) -> list[str]:
    found = [*_on_terms(fit), *_on_groups(fit)]
    if unseen := list(dict.fromkeys(table.index.get_level_values("term")[table["se"].isna()])):
        unit = "cluster" if fit.options.has("cluster") else "row"
        found.append(
            f"No standard error, p-value or interval is given for {listed(unseen, most=5)}. Each rests mostly on one "
            f"{unit}, which the fit follows so closely that a robust error would be far too small."
        )
    if fit.options.cov == "classical" and fit.dispersion is not None and fit.dispersion.is_excessive:
        found.append(
            f"The counts vary {fit.dispersion.ratio:,.1f} times as much as independent trials would, so these "
            f"intervals are too narrow and the p-values too small. Leave out {option('cov')} to allow for that."
        )
    return found


def short_group_bias(fit: StudyFit) -> str | None:
    """Each absorbed intercept takes a degree of freedom, so groups of T inflate coefficients by about 1 / (T - 1)."""
    n_groups, n_draws = fit.likelihood.n_absorbed, fit.sample.draws.sum()
    bias = n_groups / max(n_draws - n_groups, 1)
    if bias < _NOTICEABLE_BIAS:
        return None
    longest = max(fit.sample.groupings, key=lambda grouping: len(grouping.labels))
    others = ", with the other grouping in the formula as C(name)" if len(fit.sample.groupings) > 1 else ""
    return (
        f"The groups are short, with {n_draws / n_groups:.1f} observations for each absorbed intercept. That biases "
        f"the coefficients away from zero, by roughly {bias:.0%}. {option('matched', longest.source or ...)} has no "
        f"such bias{others}."
    )


def _on_terms(fit: StudyFit) -> list[str]:
    found = []
    single = {factor: levels[0] for factor, levels in fit.design.levels.items() if len(levels) == 1}
    for factor, level in single.items():
        found.append(f"{factor!r} has only the level {str(level)!r} in the rows used, so it has no effect to estimate.")
    if aliased := [name for name in fit.aliased if name not in single]:
        cause = "the groups and earlier terms" if fit.options.has_group_intercepts else "earlier terms"
        found.append(f"Aliased, and left out as combinations of {cause}: {listed(aliased, most=20)}.")
    for name, dtype in fit.sample.frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and (twins := _same_but_for_spelling(dtype.categories)):
            found.append(f"{name!r} has the separate levels {listed(twins)}. If they are one, spell them alike.")
    return found


def _on_groups(fit: StudyFit) -> list[str]:
    sample, found = fit.sample, []
    if sample.clusters is not None and (n_clusters := np.max(sample.clusters) + 1) < _ENOUGH_CLUSTERS:
        found.append(
            f"There are only {n_clusters} clusters. With fewer than about {_ENOUGH_CLUSTERS}, clustered intervals are "
            "too narrow and p-values too small."
        )
    if fit.options.has("random_intercept") and (n_groups := len(sample.groupings[0].labels)) < _ENOUGH_GROUPS:
        found.append(
            f"There are only {n_groups} groups, which say little about the variance between groups. The intervals of "
            "terms that are constant within a group are too narrow."
        )
    if sample.survey is not None and residual_freedom(sample.survey, len(fit.basis.kept)) < 1:
        found.append(
            f"The model has more coefficients than the design's {sample.survey.degrees_of_freedom} degrees of freedom, "
            "so R would give no p-values. These use all of them, which is too hopeful for a term that varies mostly "
            "between clusters."
        )
    if bias := short_group_bias(fit):
        found.append(bias)
    return found


def _same_but_for_spelling(levels: Any) -> list[str]:
    """Single letters may differ in case on purpose, and so may the alleles of a genotype."""
    spellings = defaultdict(list)
    for level in levels:
        text = " ".join(str(level).split())
        spellings[text.casefold() if len(text) > _LONGEST_CODE else text].append(level)
    return next((alike for alike in spellings.values() if len(alike) > 1), [])
