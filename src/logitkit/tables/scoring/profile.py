"""What a model file keeps of its training rows: their distributions, for drift, and the ranges of a scorecard."""

from contextlib import suppress

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.export.points import PointScale
from logitkit.tables.columns.fields import Fields
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.drift import score_distribution
from logitkit.tables.scoring.inspection import main_encodings
from logitkit.tables.scoring.scorecard import LabelledRows, make_record

_ROWS = 50_000  # which give a share to within half a percent
_MOST_PROBABILITIES = 5_000_000
_MOST_CARD_TERMS = 200
_MOST_CARD_CLASSES = 20
_USUAL_DOUBLINGS = (2, 5, 10, 15, 20, 25, 30, 40, 50, 100)


def with_profile(model: ModelFile, fields: Fields, y: Ints, weights: Floats | None = None) -> ModelFile:
    """The file with its distributions and its scorecard, from the rows that it was fitted on, or a sample of them."""
    rows = _sample(fields, y, weights, size=min(_ROWS, _MOST_PROBABILITIES // len(model.classes)))
    linear = model.linear_model().without_idle_terms()
    probabilities = linear.probabilities(linear.encoder.encode(rows.fields))
    used = set(linear.encoder.columns)
    encodings = main_encodings(model, [column for column in model.columns if column.name in used])
    distributions = [side.distribution(rows.fields.values[name], rows.weights) for name, side in encodings.items()]

    scorecard = None
    is_small = len(linear.encoder.encodings) <= _MOST_CARD_TERMS and len(model.classes) <= _MOST_CARD_CLASSES
    if is_small and len(np.unique(rows.y)) > 1:
        with suppress(InputError):  # a text has no ranges, which is said when the scorecard is asked for
            scorecard = make_record(model, rows, [PointScale(doubling=doubling) for doubling in _USUAL_DOUBLINGS])
    profile = {
        "distributions": [distribution for distribution in distributions if distribution is not None],
        "score_distribution": score_distribution(probabilities, rows.weights),
        "scorecard": scorecard,
    }
    return model.model_copy(update=profile)


def _sample(fields: Fields, y: Ints, weights: Floats | None, size: int) -> LabelledRows:
    """About `size` of the rows that have weight, with a rare class kept whole, weighted to stand for them all."""
    weights = np.ones(len(y)) if weights is None else weights
    kept = np.flatnonzero(weights > 0)
    if len(kept) <= size:
        return LabelledRows(fields if len(kept) == len(y) else fields.take(kept), y[kept], weights[kept])
    counts = np.maximum(np.bincount(y[kept]), 1)
    chance = np.minimum(np.maximum(size / len(kept), size / (2 * len(counts) * counts)), 1)
    kept = kept[np.random.default_rng(0).random(len(kept)) < chance[y[kept]]]
    return LabelledRows(fields.take(kept), y[kept], weights[kept] / chance[y[kept]])
