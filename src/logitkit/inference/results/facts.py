"""What was fitted, in words: the head of a summary."""

from typing import NamedTuple

import numpy as np

from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.results.cautions import short_group_bias

_LOGISTIC_VARIANCE = np.pi**2 / 3
_SOURCE_NAMES = {"frequency_weights": "Weights", "sampling_weights": "Sampling weights", "fpc": "Population size"}


class RandomSpread(NamedTuple):
    """The standard deviation of the random intercepts, and its standard error."""

    sd: float
    se: float


def random_spread(fit: StudyFit) -> RandomSpread | None:
    if not fit.options.has("random_intercept"):
        return None
    return RandomSpread(float(fit.estimate.theta[-1]), float(np.linalg.norm(fit.covariance.root[-1])))


def null_deviance(fit: StudyFit) -> float:
    return fit.goodness.deviance + 2 * (fit.estimate.unpenalised_value - fit.null_value)


def mcfadden_r2(fit: StudyFit) -> float:
    """Of the single trials, so it is the same whether they are grouped or not."""
    return 1 - fit.estimate.unpenalised_value / fit.null_value


def title_of(fit: StudyFit) -> str:
    kind = "Firth's penalised " if fit.options.firth else "survey-weighted " if fit.sample.survey else ""
    title = kind + fit.likelihood.title
    return title[0].upper() + title[1:]


def percent_level(fit: StudyFit) -> str:
    return f"{100 * fit.options.level:.10g}%"


def facts_of(fit: StudyFit) -> dict[str, str]:
    facts = {"Formula": " ".join(fit.sample.formula.text.split()), **_outcome(fit)}
    if fit.design.references:
        facts["Reference levels"] = "; ".join(f"{name} = {level}" for name, level in fit.design.references.items())
    facts |= {"Rows": _rows(fit), **_sources(fit.sample), **_groups(fit)}
    if fit.aliased:
        facts["Aliased, left out"] = ", ".join(fit.aliased)
    if fit.covariance.kind == "overdispersed" and fit.dispersion is not None:
        facts["Dispersion"] = f"the counts vary {fit.dispersion.ratio:,.1f} times as much as independent trials would"
    facts["Uncertainty"] = uncertainty(fit)
    if fit.sample.survey is None:
        goodness = fit.goodness
        facts["Deviance"] = f"{goodness.deviance:,.2f} (null model {null_deviance(fit):,.2f})"
        facts["Fit"] = f"AIC {goodness.aic:,.2f}, BIC {goodness.bic:,.2f}, McFadden's R-squared {mcfadden_r2(fit):.4f}"
    return facts


def uncertainty(fit: StudyFit) -> str:
    covariance = fit.covariance
    errors = {"survey": "design-based", "overdispersed": "widened"}.get(covariance.kind, covariance.kind)
    if fit.sample.clusters is not None:
        errors = f"clustered ({errors})"
    interval = "Wald"
    if fit.options.interval_kind == "profile":
        interval = "penalised profile-likelihood" if fit.options.firth else "profile-likelihood"
    freedom = f", t on {covariance.degrees_of_freedom:,.0f} df" if np.isfinite(covariance.degrees_of_freedom) else ""
    return f"{errors} standard errors, {percent_level(fit)} {interval} intervals{freedom}"


def _outcome(fit: StudyFit) -> dict[str, str]:
    sample = fit.counted
    name, classes = sample.formula.outcome.expr, [str(label) for label in sample.classes]
    if fit.options.ordinal:
        return {"Classes": f"{' < '.join(classes)}; an odds ratio above 1 favours the higher ones"}
    if len(classes) > 2:
        return {"Classes": f"{', '.join(classes[1:])}, each against the reference {classes[0]}"}
    weights = sample.row_weights if sample.survey is None else np.ones(len(sample))
    counts = f"{weights @ sample.events[:, 0]:,.0f} of {weights @ sample.row_trials:,.0f}"
    if sample.trials is not None:
        return {"Event": f"a success counted in {name} ({counts} trials)"}
    return {"Event": f"{name} = {classes[1]}, against {classes[0]} ({counts})"}


def _rows(fit: StudyFit) -> str:
    sample = fit.counted
    parts = [f"{len(sample):,} used", f"{sample.n_incomplete:,} incomplete left out"]
    if sample.n_weightless:
        parts.append(f"{sample.n_weightless:,} with no weight or trials left out")
    if sample.n_outside_domain:
        parts.append(f"{sample.n_outside_domain:,} outside the domain")
    if len(sample) < len(fit.drawn):
        parts.append(f"{len(fit.drawn) - len(sample):,} left out as their groups decide the outcome")
    return ", ".join(parts)


def _sources(sample: StudySample) -> dict[str, str]:
    details = dict.fromkeys(("weights", "frequency_weights"), f" ({sample.n_observations:,} observations)")
    if sample.clusters is not None:
        details["cluster"] = f" ({sample.clusters.max() + 1:,} clusters)"
    if sample.survey is not None:
        details["cluster"] = f" ({len(sample.survey.strata):,} clusters)"
        details["strata"] = f" ({sample.survey.n_strata:,} strata)"
    return {
        _SOURCE_NAMES.get(role, role.capitalize()): (source or "given as values") + details.get(role, "")
        for role, source in sample.sources.items()
    }


def _groups(fit: StudyFit) -> dict[str, str]:
    counts = [
        (used.source or "given as values", len(used.labels), len(drawn.labels) - len(used.labels))
        for used, drawn in zip(fit.sample.groupings, fit.drawn.groupings, strict=True)
    ]
    if fit.options.has("matched"):
        name, n_used, n_idle = counts[0]
        idle = f", and {n_idle:,} more with one outcome only, which add nothing" if n_idle else ""
        return {"Matched sets": f"{name} ({n_used:,} sets{idle})"}
    if fit.options.has("absorb"):
        absorbed = [
            f"{name} ({n_used:,} groups"
            + (f"; {n_idle:,} more, whose outcome never varies, left out)" if n_idle else ")")
            for name, n_used, n_idle in counts
        ]
        bias = short_group_bias(fit)
        return {"Absorbed": ", ".join(absorbed)} | ({"Bias": bias} if bias else {})
    if (spread := random_spread(fit)) is not None:
        name, n_groups, _ = counts[0]
        share = spread.sd**2 / (spread.sd**2 + _LOGISTIC_VARIANCE)
        return {
            "Random intercept": f"{name} ({n_groups:,} groups); odds ratios compare rows within a group",
            "Between groups": f"SD {spread.sd:.4f} (se {spread.se:.4f}), intraclass correlation {share:.3f}",
        }
    return {}
