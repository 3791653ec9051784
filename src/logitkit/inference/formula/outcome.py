"""The left of a formula: its classes, and which of them is the event or the reference."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import TreatmentContrasts

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError, option
from logitkit.inference.formula.columns import is_categorical, plain
from logitkit.inference.formula.expressions import evaluate_expression
from logitkit.inference.formula.functions import FUNCTIONS
from logitkit.inference.formula.levels import as_categories, evident_order, has_given_order
from logitkit.inference.formula.parsing import ParsedFormula, quoted
from logitkit.inference.options import StudyOptions
from logitkit.inputs.positive_class import choose_positive
from logitkit.text import listed

MOST_CLASSES = 50


class Outcome(NamedTuple):
    name: str
    values: Any  # a plain column
    is_order_chosen: bool  # by `C(y, ...)` in the formula


class _ChosenOrder:
    """What `C(y, ...)` gives on the left: categories whose first is the reference that the user chose."""

    def __init__(self, values: Any, contrasts: Any = None, *, levels: Any = None) -> None:
        self.categories = as_categories(pd.Series(values))
        found = list(self.categories.cat.categories)
        order = found if levels is None else [level for level in levels if level in found]
        if set(order) != set(found):
            raise ValueError(f"levels= must list {listed(found)}")
        if contrasts is not None:
            if not isinstance(contrasts, TreatmentContrasts):
                raise ValueError("an outcome takes only Treatment(reference) or levels=")
            reference = contrasts.get_drop_field(order, reduced_rank=False)
            if reference not in order:
                raise ValueError(f"{reference!r} is not one of {listed(found)}")
            order = [reference, *(level for level in order if level != reference)]
        self.is_chosen = contrasts is not None or levels is not None
        if self.is_chosen:
            self.categories = self.categories.cat.reorder_categories(order, ordered=True)


def read_outcome(formula: ParsedFormula, frame: Any, state: dict[Any, Any]) -> Outcome:
    """`state` keeps any statistic that the outcome uses, as in ``I(y > y.median())``."""
    code = formula.outcome.expr
    if formula.outcome.eval_method.value == "lookup":
        return Outcome(code, frame[code], is_order_chosen=False)
    try:
        values = evaluate_expression(code, frame, state, FUNCTIONS | {"C": _ChosenOrder, "factor": _ChosenOrder})
        if isinstance(values, _ChosenOrder):
            return Outcome(code, values.categories, values.is_chosen)
        values = pd.Series(values)
    except Exception as error:
        raise InputError(f"The outcome {code!r} cannot be computed: {error}.") from error
    if len(values) != len(frame) or values.isna().any():
        raise InputError(f"The outcome {code!r} must have a value for every row.")
    return Outcome(code, plain(values), is_order_chosen=False)


def outcome_classes(outcome: Outcome, weights: Floats | None, options: StudyOptions) -> tuple[list[Any], Ints]:
    """The classes with the reference, or the lowest, first; and each row's place among them."""
    categories = as_categories(outcome.values)
    classes, labels = categories.cat.categories.tolist(), categories.cat.codes.to_numpy()
    _check_classes(outcome, classes)
    if len(classes) == 2 and not options.ordinal:
        event = _event_position(outcome, categories, np.bincount(labels, weights), options.event)
        return (classes, labels) if event == 1 else (classes[::-1], 1 - labels)
    if options.has("event"):
        raise InputError(
            f"{option('event')} applies to two classes, and {outcome.name!r} has {len(classes)}. "
            f"To model one against the rest, write I({quoted(outcome.name)} == {options.event!r}) as the outcome."
        )
    if options.ordinal and not (is_categorical(outcome.values) and has_given_order(categories)):
        order = _lowest_first(outcome, classes)
        return order, np.array([order.index(label) for label in classes])[labels]
    return classes, labels


def _check_classes(outcome: Outcome, classes: list[Any]) -> None:
    if len(classes) < 2:
        raise InputError(
            f"The outcome {outcome.name!r} is always {listed(classes)} in the rows used. It needs two classes."
        )
    has_fractions = outcome.values.dtype.kind == "f" and isinstance(classes[0], float)
    if len(classes) > MOST_CLASSES or (len(classes) > 2 and has_fractions):
        fault = f"more than the {MOST_CLASSES} classes allowed" if len(classes) > MOST_CLASSES else "with fractions"
        raise InputError(
            f"The outcome {outcome.name!r} has {len(classes):,} different values, {fault}. "
            f"Cut it, as in I(y > 5), or if it counts successes, name the totals with {option('trials')}."
        )


def _event_position(outcome: Outcome, categories: Any, counts: Any, asked: Any) -> int:
    if outcome.is_order_chosen and asked is None:
        return 1
    classes = categories.cat.categories.tolist()
    choice = choose_positive(classes, counts.tolist(), asked, option_name="event")
    if outcome.is_order_chosen and choice.position == 0:
        raise InputError(
            f"The formula makes {classes[0]!r} the reference, and {option('event')} makes it the event. Say it once."
        )
    if not choice.is_disputed:
        return choice.position
    if is_categorical(outcome.values) and has_given_order(categories):
        return 1
    raise InputError(
        f"Which class of {outcome.name!r} is the event? {classes[0]!r} is the rarer, and R would take {classes[1]!r}, "
        f"the later in order. The choice inverts every odds ratio, so say {option('event', classes[0])} or "
        f"{option('event', classes[1])}."
    )


def _lowest_first(outcome: Outcome, classes: list[Any]) -> list[Any]:
    order = evident_order(classes)
    if order is None:
        raise InputError(
            f"The classes of {outcome.name!r} have no evident order, and the alphabet is no guide. On the left of the "
            f"formula, write C({quoted(outcome.name)}, levels=[...]) with these from the lowest up: "
            f"{listed(classes, most=MOST_CLASSES)}."
        )
    return order
