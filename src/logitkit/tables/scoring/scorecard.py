"""A model as a scorecard: a few ranges for each column, with whole points, and what that costs in accuracy."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.estimators.probabilities import log_probabilities
from logitkit.evaluation.sweep import Sweep
from logitkit.export.points import PointScale
from logitkit.tables.columns.encoder import FittedTerm
from logitkit.tables.columns.fields import FieldName, Fields, Values
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.saving.scorecard_record import Accuracy, RoundedAccuracy, ScorecardRecord, ScorecardTerm
from logitkit.tables.scoring.drivers import term_weight

if TYPE_CHECKING:
    import pandas as pd

BASE = "(base)"
_MOST_PAIRS = 3
_LEAST_PAIR_SHARE = 0.02  # of the terms' summed variance


class LabelledRows(NamedTuple):
    """`y` holds positions among the classes."""

    fields: Fields
    y: Ints
    weights: Floats


def make_record(model: ModelFile, rows: LabelledRows, scales: Sequence[PointScale]) -> ScorecardRecord:
    """Cut each term into ranges, and measure the result, on rows of two classes or more.

    The ranges and their effects come from the model alone. The labels serve only to measure what is lost.
    """
    terms = list(model.linear_model().contrasts().without_idle_terms().terms())
    terms.sort(key=lambda term: (len(term.encoding.sides), -term_weight(term)))
    pairs = [term for term in terms if len(term.encoding.sides) > 1]
    least = _LEAST_PAIR_SHARE * sum(term_weight(term) ** 2 for term in terms)
    kept_pairs = sum(term_weight(pair) ** 2 >= least for pair in pairs[:_MOST_PAIRS])
    steps = [_steps(term, rows) for term in terms[: len(terms) - len(pairs) + kept_pairs]]
    intercepts = model.linear_model().contrasts().intercept.tolist()
    return _measured(model, intercepts, steps, len(pairs) - kept_pairs, rows, scales)


def measured_again(model: ModelFile, record: ScorecardRecord, rows: LabelledRows, scale: PointScale) -> ScorecardRecord:
    """The same card, with its cost on other rows."""
    return _measured(model, record.intercepts, record.terms, record.pairs_left_out, rows, [scale])


def scorecard_for(model: ModelFile) -> "pd.DataFrame | None":
    """The scorecard on the usual scale, if the file holds one."""
    return None if model.scorecard is None else scorecard_table(model, model.scorecard, PointScale())


def scorecard_table(
    model: ModelFile, record: ScorecardRecord, scale: PointScale, measured_on: str = "training rows"
) -> "pd.DataFrame":
    """The card's lines. Its `attrs` have the `summary` in sentences, and the `cost` in figures."""
    import pandas as pd

    lines = list(_lines(record, scale))
    if model.positive is None:
        by_class = [(*line[:2], *of_class) for line in lines for of_class in zip(model.classes, line[2], strict=True)]
        table = pd.DataFrame(by_class, columns=["column", "range", "class", "points"])
    else:
        table = pd.DataFrame([(*line[:2], line[2][0]) for line in lines], columns=["column", "range", "points"])

    rounded = min(record.rounded, key=lambda measured: abs(math.log(measured.doubling / scale.doubling)))
    table.attrs["cost"] = {
        "rows": record.rows,
        "model": record.model.model_dump(),
        "ranges": record.steps.model_dump(),
        "scorecard": rounded.model_dump(),
    }
    table.attrs["summary"] = [*_how_to_read(model, scale), *_what_it_costs(record, rounded, scale, measured_on)]
    return table


def _steps(term: FittedTerm, rows: LabelledRows) -> ScorecardTerm:
    """Each cell's effect is the term's average over its rows, or, if it has none, the term at an example of it."""
    encoding, coef, _ = term
    sides = encoding.ranges(rows.fields, coef, rows.weights)
    shape = [side.size for side in sides]
    places = np.indices(shape).reshape(len(sides), -1)
    examples: dict[FieldName, Values] = {
        side.field: side.examples()[place] for side, place in zip(sides, places, strict=True)
    }
    effects = np.asarray(encoding.features(Fields(places.shape[1], examples)) @ coef.T).T

    cells = _cells(sides, rows.fields)
    weight = np.bincount(cells, rows.weights, places.shape[1])
    for output, values in enumerate((encoding.features(rows.fields) @ coef.T).T):
        totals = np.bincount(cells, rows.weights * values, len(weight))
        np.divide(totals, weight, out=effects[output], where=weight > 0)
    return ScorecardTerm(sides=sides, effects=effects.tolist())


def _cells(sides: Sequence[Any], fields: Fields) -> Ints:
    codes = [side.codes(fields.values[side.field]) for side in sides]
    return np.asarray(np.ravel_multi_index(codes, [side.size for side in sides]))


def _measured(
    model: ModelFile,
    intercepts: list[float],
    terms: list[ScorecardTerm],
    pairs_left_out: int,
    rows: LabelledRows,
    scales: Sequence[PointScale],
) -> ScorecardRecord:
    effects = [np.array(steps.effects) for steps in terms]
    cells = [_cells(steps.sides, rows.fields) for steps in terms]

    def totals(base: Any, by_term: Sequence[Any]) -> Floats:
        start = np.repeat(np.array(base, dtype=np.float64)[:, None], len(rows.y), axis=1)
        return sum((values[:, cell] for values, cell in zip(by_term, cells, strict=True)), start)

    rounded = []
    for scale in scales:
        points = totals(scale.base(np.array(intercepts)), [scale.whole(values) for values in effects])
        accuracy = _accuracy(scale.log_odds(points).T, rows)
        rounded.append(RoundedAccuracy(doubling=scale.doubling, **accuracy.model_dump()))
    linear = model.linear_model().without_idle_terms()
    return ScorecardRecord(
        intercepts=intercepts,
        terms=terms,
        pairs_left_out=pairs_left_out,
        rows=len(rows.y),
        model=_accuracy(linear.scores(linear.encoder.encode(rows.fields)), rows),
        steps=_accuracy(totals(intercepts, effects).T, rows),
        rounded=rounded,
    )


def _accuracy(scores: Floats, rows: LabelledRows) -> Accuracy:
    """Of three or more classes, the AUC is the average of each class against the rest."""
    is_binary = scores.shape[1] == 1
    logs = log_probabilities(scores)
    log_loss = -np.average(logs[np.arange(len(rows.y)), rows.y], weights=rows.weights)
    ranked = {1: scores[:, 0]} if is_binary else {label: logs[:, label] for label in np.unique(rows.y)}
    areas = [Sweep.of(rows.y == label, score, rows.weights).roc_auc()[0] for label, score in ranked.items()]
    return Accuracy(roc_auc=float(np.clip(np.mean(areas), 0, 1)), log_loss=float(log_loss))


def _lines(record: ScorecardRecord, scale: PointScale) -> Iterator[tuple[str, str, list[int]]]:
    """A column, a range, and its points for each output. A term that rounds to no points at all is left out."""
    yield BASE, "every row", scale.base(np.array(record.intercepts)).tolist()
    for steps in record.terms:
        points = scale.whole(np.array(steps.effects))
        if points.any():
            title = " \u00d7 ".join(side.title for side in steps.sides)
            ranges = product(*(side.labels() for side in steps.sides))
            for labels, by_output in zip(ranges, points.T.tolist(), strict=True):
                yield title, " \u00d7 ".join(labels), by_output


def _how_to_read(model: ModelFile, scale: PointScale) -> Iterator[str]:
    if model.threshold is None:
        yield (
            "Add up each class's points: the base, and one range of each column. The highest total is the likeliest "
            f"class, and a lead of {scale.doubling:g} points is odds of 2 to 1."
        )
        return
    yield (
        f"Add the base to the points of one range of each column. A total of {scale.points:g} is odds of "
        f"{scale.odds:g} to 1 against {model.target} = {model.positive}, and each {scale.doubling:g} points more "
        "doubles those odds."
    )
    if 0 < model.threshold < 1:
        yield f"The threshold of {model.threshold:.3g} flags a total of {scale.cut_off(model.threshold)} or less."


def _what_it_costs(record: ScorecardRecord, rounded: RoundedAccuracy, scale: PointScale, rows: str) -> Iterator[str]:
    model = record.model
    steps = record.steps
    yield (
        f"On {record.rows:,} {rows}, the scorecard has an AUC of {rounded.roc_auc:.4f} against the model's "
        f"{model.roc_auc:.4f}, and a log-loss of {rounded.log_loss:.4f} against {model.log_loss:.4f}."
    )
    at_scale = "" if rounded.doubling == scale.doubling else f" (measured with {rounded.doubling:g} to double the odds)"
    yield (
        f"Cutting the model into ranges changes AUC by {steps.roc_auc - model.roc_auc:+.4f} and log-loss by "
        f"{steps.log_loss - model.log_loss:+.4f}. Rounding to whole points{at_scale} changes them by "
        f"{rounded.roc_auc - steps.roc_auc:+.4f} and {rounded.log_loss - steps.log_loss:+.4f}."
    )
    if record.pairs_left_out:
        yield f"The first change includes leaving out the model's weaker pairs ({record.pairs_left_out})."
