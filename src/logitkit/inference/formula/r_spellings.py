"""What to tell someone who writes a design into the formula, as R's packages have it."""

import re

from logitkit.errors import option


def advice_on_function(name: str) -> str | None:
    """For a function that R's formulas have and ours do not."""
    advice = {
        "strata": f"Matched sets are not written in the formula. Name their column with {option('matched')}.",
        "cluster": f"Clusters are not written in the formula. Name their column with {option('cluster')}.",
        "offset": f"An offset is not written in the formula. Give it with {option('offset')}.",
        "cbind": f"For counts, put the successes on the left and name the totals with {option('trials')}.",
        "ordered": f"For ordered classes, put the column itself on the left and use {option('ordinal', True)}.",
        "relevel": "Choose a reference level with C(x, Treatment('level')).",
        "c": "R's c(1, 2, 3) is written [1, 2, 3].",
        "s": "For a smooth curve, use a natural spline such as ns(x, df=4).",
    }
    return advice.get(name)


def advice_on_bar(before: str, after: str) -> str:
    """For lme4's ``(1 | group)`` or fixest's ``y ~ x | group``, given the text on each side of the bar."""
    groups = re.findall(r"[\w.]+", after.partition(")")[0])
    if before.count("(") == before.count(")"):
        named = option("absorb", groups[0] if len(groups) == 1 else groups) if groups else option("absorb")
        return f"Fixed effects are not written in the formula. Take them out, and use {named}."
    named = option("random_intercept", groups[0]) if len(groups) == 1 else option("random_intercept")
    return f"Random effects are not written in the formula. For one random intercept, take this out and use {named}."
