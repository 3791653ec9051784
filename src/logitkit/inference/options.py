"""The options of `infer`, and which of them go together."""

import numbers
from dataclasses import dataclass
from typing import Any

from logitkit.errors import InputError, option

SANDWICHES = ("HC0", "HC1", "HC2", "HC3")
# These divide each row's residual by a power of one less its leverage.
LEVERAGE_CORRECTED = ("HC2", "HC3")

_MODELS = ("ordinal", "matched", "absorb", "random_intercept", "firth")
_OWN_DEPENDENCE = "The model already allows for the dependence within each group."
_CONFLICTS = {
    ("cov", "firth"): "Firth's tests and intervals come from a penalised likelihood, and not from standard errors.",
    ("cluster", "firth"): "Firth's penalised likelihood takes the rows as independent.",
    ("sampling_weights", "firth"): "Firth's penalised likelihood takes the rows as a simple random sample.",
    ("trials", "ordinal"): "An ordinal outcome is one class in each row. Give counts of rows as weights.",
    ("event", "ordinal"): "An ordinal model compares the higher classes with the lower ones.",
    ("event", "trials"): "The event is whatever the outcome counts.",
    ("cov", "matched"): _OWN_DEPENDENCE,
    ("cluster", "matched"): _OWN_DEPENDENCE,
    ("cov", "random_intercept"): _OWN_DEPENDENCE,
    ("cluster", "random_intercept"): _OWN_DEPENDENCE,
    ("sampling_weights", "matched"): "The conditional likelihood has no place for them.",
    ("sampling_weights", "absorb"): "A group's own effect has no design-based error.",
    ("sampling_weights", "random_intercept"): "That needs a weight for each stage of the sampling.",
    ("cov", "sampling_weights"): "A survey's errors come from its design.",
    ("weights", "sampling_weights"): "Multiply the two if each row is several people sampled apart.",
    ("frequency_weights", "sampling_weights"): "Multiply the two if each row is several people sampled apart.",
    ("weights", "frequency_weights"): "Both say how many times each row occurs.",
}


@dataclass(frozen=True, eq=False)
class StudyOptions:
    """The keywords of `infer`, which documents them. Making one checks all that can be checked without the data."""

    event: Any = None
    firth: bool = False
    cov: str | None = None
    cluster: Any = None
    weights: Any = None
    frequency_weights: Any = None
    offset: Any = None
    trials: Any = None
    ordinal: bool = False
    matched: Any = None
    absorb: Any = None
    random_intercept: Any = None
    sampling_weights: Any = None
    strata: Any = None
    fpc: Any = None
    domain: Any = None
    interval: str | None = None
    level: float = 0.95

    def __post_init__(self) -> None:
        self._check_values()
        self._check_pairs()
        self._check_errors()

    def has(self, name: str) -> bool:
        """Whether an option asks for something. Classical errors are what every likelihood gives unasked."""
        value = getattr(self, name)
        if name in ("firth", "ordinal"):
            return bool(value)
        if name == "cov":
            return value in SANDWICHES
        return value is not None

    @property
    def is_robust(self) -> bool:
        """Whether the errors come from the residuals, and not from the likelihood."""
        return self.has("cov") or self.has("cluster") or self.has("sampling_weights")

    @property
    def has_group_intercepts(self) -> bool:
        """Whether each group's own intercept takes the place of the formula's."""
        return self.has("matched") or self.has("absorb")

    @property
    def interval_kind(self) -> str:
        return self.interval or ("profile" if self.firth else "wald")

    def _check_values(self) -> None:
        for name in ("firth", "ordinal"):
            if (value := getattr(self, name)) not in (True, False):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        if self.cov not in (None, "classical", *SANDWICHES):
            raise InputError(f"cov must be one of classical, {', '.join(SANDWICHES)}, not {self.cov!r}.")
        if self.interval not in (None, "wald", "profile"):
            raise InputError(f"interval must be 'wald' or 'profile', not {self.interval!r}.")
        check_level(self.level)

    def _check_pairs(self) -> None:
        models = [name for name in _MODELS if self.has(name)]
        if len(models) > 1:
            first, second = (self._spelled(name) for name in models[:2])
            raise InputError(f"{first} does not apply with {second}: they fit different models. Use one or the other.")
        for (first, second), reason in _CONFLICTS.items():
            if self.has(first) and self.has(second):
                raise InputError(
                    f"{self._spelled(first)} does not apply with {self._spelled(second)}. {reason} "
                    "Use one or the other."
                )
        for name in ("strata", "fpc", "domain"):
            if self.has(name) and not self.has("sampling_weights"):
                matched = f" For matched sets, use {option('matched')}." if name == "strata" else ""
                raise InputError(
                    f"{option(name)} describes a survey, so it needs {option('sampling_weights')}.{matched}"
                )

    def _check_errors(self) -> None:
        sources = [name for name in ("sampling_weights", "cluster", "cov") if self.has(name)]
        if sources and self.interval == "profile":
            raise InputError(
                f"A profile interval comes from the likelihood alone and cannot honour {option(sources[0])}. "
                f"Use {option('interval', 'wald')}."
            )
        if sources and self.cov == "classical":
            raise InputError(f"{option('cov', 'classical')} would ignore {option(sources[0])}. Use one or the other.")
        for name in ("cluster", "ordinal", "absorb"):
            if self.cov in LEVERAGE_CORRECTED and self.has(name):
                raise InputError(
                    f"{option('cov', self.cov)} corrects the single rows of a plain binary model, and does not apply "
                    f"with {self._spelled(name)}. Use HC0 or HC1."
                )

    def _spelled(self, name: str) -> str:
        return option(name, True) if name in ("firth", "ordinal") else option(name)


def check_level(level: float) -> None:
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
