"""The left of a formula: its classes, and which of them is the event or the reference."""

import re
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import TreatmentContrasts
from formulaic.utils.layered_mapping import LayeredMapping
from formulaic.utils.stateful_transforms import stateful_eval

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.inference.formula.columns import as_categories, listed, plain
from logitkit.inference.formula.parsing import FUNCTIONS, ParsedFormula

MOST_CLASSES = 50
_EVENT_WORDS = {"1", "true", "t", "yes", "y", "positive", "pos", "present", "success"}
_REFERENCE_WORDS = {"0", "false", "f", "no", "n", "negative", "neg", "absent", "failure", "none"}


class _Ordered:
    """What `C(y, ...)` gives on the left: categories whose first is the reference that the user chose."""

    def __init__(self, values: Any, contrasts: Any = None, *, levels: Any = None) -> None:
        self.categories = as_categories(pd.Series(values))
        found = list(self.categories.cat.categories)
        order = found if levels is None else list(levels)
        if set(order) != set(found):
            raise ValueError(f"levels= must list {listed(found)}")
        if contrasts is not None:
            if not isinstance(contrasts, TreatmentContrasts):
                raise ValueError("an outcome takes only Treatment(reference) or levels=")
            reference = contrasts.get_drop_field(order, reduced_rank=False)
            if reference not in order:
                raise ValueError(f"{reference!r} is not one of {listed(found)}")
            order.insert(0, order.pop(order.index(reference)))
        self.categories = self.categories.cat.reorder_categories(order)
        self.is_chosen = contrasts is not None or levels is not None


def outcome_values(formula: ParsedFormula, frame: Any) -> tuple[Any, bool]:
    """The outcome as a plain column, and whether the formula chose the order of its classes."""
    code = formula.outcome.expr
    if formula.outcome.eval_method.value == "lookup":
        return frame[code], False
    names = LayeredMapping(
        LayeredMapping(frame, name="data"), {"C": _Ordered, "factor": _Ordered}, FUNCTIONS, TRANSFORMS
    )
    try:
        with np.errstate(all="ignore"):
            values = stateful_eval(code, names, None, None, None)
        if isinstance(values, _Ordered):
            return values.categories, values.is_chosen
        values = pd.Series(values)
    except Exception as error:
        raise InputError(f"The outcome {code!r} cannot be computed: {error}.") from error
    if len(values) != len(frame) or values.isna().any():
        raise InputError(f"The outcome {code!r} must have a value for every row.")
    return plain(values), False


def outcome_classes(values: Any, name: str, is_chosen: bool) -> tuple[list[Any], Ints]:
    """The classes with the reference first, and each row's place among them."""
    categories = as_categories(values)
    classes, labels = categories.cat.categories.tolist(), categories.cat.codes.to_numpy()
    if len(classes) < 2:
        raise InputError(f"The outcome {name!r} is always {listed(classes)} in the rows used. It needs two classes.")
    if len(classes) > MOST_CLASSES or (len(classes) > 2 and values.dtype.kind == "f" and isinstance(classes[0], float)):
        fault = f"more than the {MOST_CLASSES} classes allowed" if len(classes) > MOST_CLASSES else "with fractions"
        raise InputError(
            f"The outcome {name!r} has {len(classes):,} different values, {fault}. "
            "Cut it, as in I(y > 5), or if it counts successes, name the totals with trials=."
        )
    if len(classes) == 2 and not is_chosen:
        first, second = (str(label).strip().casefold() for label in classes)
        is_text = isinstance(classes[0], str) or isinstance(values.dtype, pd.CategoricalDtype)
        denies_first = re.fullmatch(rf"(no|not|non)[ _-]?{re.escape(first)}", second) is not None
        if (
            is_text
            and (first in _EVENT_WORDS or second in _REFERENCE_WORDS or denies_first)
            and (first, second) != ("1", "2")
        ):
            return classes[::-1], 1 - labels
    return classes, labels
