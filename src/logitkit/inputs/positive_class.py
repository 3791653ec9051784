"""Which of two classes is the positive one: what `train` flags and `infer` calls the event.

The user's choice comes first, then what the labels say, then rarity. The estimators keep scikit-learn's sorted order.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from logitkit.errors import InputError, option

# Each of these settles it, whatever the other label is.
_EVENT_WORDS = {
    "true", "yes", "positive", "pos", "present", "event", "case", "cases",
    "malignant", "diseased", "abnormal", "spam", "fraud", "fraudulent", "churn", "churned", "defaulted",
}  # fmt: skip
_BASELINE_WORDS = {
    "false", "no", "absent", "none", "control", "controls", "benign", "healthy", "normal", "alive", "censored",
}  # fmt: skip
# These count only together, as (baseline, event): F may be female, N north, and 1 the first of the codes 1 and 2.
_PAIRS = {
    ("f", "t"),
    ("n", "y"),
    ("-1", "1"),
    ("-", "+"),
    ("nein", "ja"),
    ("nee", "ja"),
    ("non", "oui"),
    ("não", "sim"),
}
_NEGATIONS = ("no", "not", "non")
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")
# A code in front, as in "2 - No"; the quotes of b'yes' or 'yes'; and the full stop of "True."
_DECORATION = re.compile(r"^\(?\d+\s*[-.:=)]\s*(?=[^\W\d])|^b?['\"]|['\".]$")


@dataclass(frozen=True)
class PositiveClass:
    """The choice between two classes.

    Attributes
    ----------
    position : int
        0 or 1, in the order that the classes were given.
    reason : str
        A phrase such as "the rarer one".
    is_settled : bool
        Whether the user or the labels' own words decided. If not, only the counts did.
    """

    position: int
    reason: str
    is_settled: bool

    @property
    def is_disputed(self) -> bool:
        """Only rarity speaks for it, and R, which takes the later class, would model the other one."""
        return not self.is_settled and self.position == 0


def choose_positive(
    classes: Sequence[Any], counts: Sequence[float], asked: Any = None, *, option_name: str
) -> PositiveClass:
    """Choose the positive one of two classes.

    Parameters
    ----------
    classes : sequence of two labels
        Sorted, or in the order of a factor's levels.
    counts : sequence of two numbers
        The rows, or the total weight, of each.
    asked : label, optional
        The user's choice. Text matches a number or a Boolean that is written the same, in any letter case.
    option_name : str
        The option that `asked` came from, for the error when it is not one of the classes.

    Examples
    --------
    >>> choose_positive(["case", "control"], [50, 50], option_name="event")
    PositiveClass(position=0, reason='the obvious one', is_settled=True)
    >>> choose_positive(["bad", "good"], [300, 700], option_name="event").is_disputed
    True
    """
    if asked is not None:
        return PositiveClass(_position_of(asked, classes, option_name), "as asked", is_settled=True)
    first, second = (_spelling(label) for label in classes)
    for_first = _is_event_beside(first, second)
    for_second = _is_event_beside(second, first)
    if for_first != for_second:
        return PositiveClass(int(for_second), "the obvious one", is_settled=True)
    if counts[0] == counts[1]:
        return PositiveClass(1, "the later in sorted order, as both are equally common", is_settled=False)
    return PositiveClass(int(counts[1] < counts[0]), "the rarer one", is_settled=False)


def _position_of(asked: Any, classes: Sequence[Any], option_name: str) -> int:
    # Exact matches go first, since the two classes may differ only in case.
    for position, label in enumerate(classes):
        if str(label) == str(asked):
            return position
    for position, label in enumerate(classes):
        if label == asked or _spelling(label) == _spelling(asked):
            return position
    raise InputError(f"{option(option_name)} is {asked!r}, but the classes are {classes[0]!r} and {classes[1]!r}.")


def _spelling(label: Any) -> str:
    """In lower case, and with 1.0 and +1 as 1."""
    text = str(label).strip().casefold()
    if _NUMBER.fullmatch(text):
        return re.sub(r"^\+|\.0*$", "", text)
    return text


def _is_event_beside(label: str, other: str) -> bool:
    """Whether the words speak for `label` as the event and `other` as the baseline."""
    label, other = _DECORATION.sub("", label), _DECORATION.sub("", other)
    if _denies(other, label):
        return label not in _BASELINE_WORDS
    if _denies(label, other):
        return other in _BASELINE_WORDS  # "not healthy"
    label, other = _own_words(label, other), _own_words(other, label)
    if (other, label) in _PAIRS or label in _EVENT_WORDS or other in _BASELINE_WORDS:
        return True
    if other == "0":
        return not label.startswith("-")
    return label == "1" and not _NUMBER.fullmatch(other)


def _denies(label: str, other: str) -> bool:
    """As "not fraud" does "fraud"."""
    letters, other_letters = (re.sub(r"[\W_]", "", text) for text in (label, other))
    return bool(other_letters) and any(letters == negation + other_letters for negation in _NEGATIONS)


def _own_words(label: str, other: str) -> str:
    """Without the words that both have: "tested_positive" beside "tested_negative" is "positive"."""
    shared = set(re.split(r"[\s_]+", other))
    return " ".join(word for word in re.split(r"[\s_]+", label) if word not in shared)
