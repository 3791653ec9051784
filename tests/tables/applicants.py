"""A generated table with every awkward kind of cell, and models of it in which every coefficient matters."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

from logitkit import train
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.columns.encodings import CategoryEncoding, CurveEncoding, PairEncoding
from logitkit.tables.columns.fields import FieldName, read_fields
from logitkit.tables.model import DataWarning, Model
from logitkit.tables.reading import read_table
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.profile import with_profile

JOB = 'job\'s "title"; --'
JOBS = ["O'Neil & sons", 'say "hi"; DROP TABLE t;--', "back\\slash", "night  nurse", "100%", None]
TOWNS = ["Zürich", "Москва", "Große Straße", "Αθήνας", "東京A", "Saint-Étienne", "Leeds"]


def applicants(n_rows=1500, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, n_rows).astype(float)
    age[rng.random(n_rows) < 0.1] = np.nan
    age[rng.random(n_rows) < 0.05] = -999
    opened = pd.Series(pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 10**8, n_rows), "s"))
    frame = pd.DataFrame(
        {
            "application_id": [f"A{number}" for number in range(n_rows)],
            "age": age,
            "income": rng.lognormal(10, 0.5, n_rows).round(2),
            JOB: rng.choice(np.array(JOBS, dtype=object), n_rows),
            "town": rng.choice(TOWNS, n_rows),
            "owner": rng.choice(["yes", "no"], n_rows),
            "zip": [f"{code:05}" for code in rng.geometric(0.05, n_rows)],
            "opened": opened.mask(rng.random(n_rows) < 0.05),
        }
    )
    log_odds = np.log(frame["income"]) - 10 + (frame["owner"] == "no") + rng.logistic(size=n_rows)
    labels = ["bad", "it's good"] if n_classes == 2 else range(n_classes)
    return frame.assign(outcome=pd.qcut(log_odds, n_classes, labels=labels).tolist())


def awkward_applicants(n_rows=150):
    """Later rows, with blanks, new levels, other spellings, and numbers and dates far out of range."""
    frame = applicants(n_rows, seed=1).drop(columns="outcome")
    changes = {
        "age": [-999, -998.5, 18, 79, 1e6, np.nan, 40, 40.25],
        "income": [0, -5, 1e7, np.nan, 1e-9, 22026.5],
        JOB: [" o'NEIL  &  SONS ", "NIGHT\tNURSE\n", "night\xa0nurse", "N/A", " ", "?", "new job", "night nurse too"],
        "town": [
            "ZÜRICH",
            "zu\u0308rich",
            "ZU\u0308RICH",
            "мОСКВА",
            "GROSSE STRASSE",
            "große  straße",
            "ΑΘΉΝΑΣ",
            "東京\uff21",
            "SAINT-ÉTIENNE",
            "Zurich",
            "Züürich",
            None,
        ],
        "owner": ["TRUE", "false", "1", "0.0", "Y", " n", "maybe", None],
        "zip": ["7", "+007", "7.0", "7,00", "7.5", "-7", "99999", "0", "7 7", "70"],
        "opened": pd.to_datetime(
            ["1900-02-28", "1969-12-31 23:59:59", "2000-02-29", "2100-03-01", "2020-12-31 23:00", None],
            format="ISO8601",
        ),
    }
    rng = np.random.default_rng(2)
    for name, cells in changes.items():
        frame.loc[rng.choice(n_rows, 2 * len(cells), replace=False), name] = [*cells, *cells]
    return frame


@cache
def random_model(kind, n_classes):
    """A "linear" or an "additive" model with random coefficients, so that no fault can hide behind a zero."""
    frame = applicants(n_classes=n_classes)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        fitted = train(frame, "outcome", C=1, test=frame[:100].copy(), roles={"zip": "categorical"}).file
    fields = read_fields(read_table(frame), [column for column in fitted.columns if column.is_used])
    encoder = Encoder(fitted.encodings if kind == "linear" else _curves_and_pairs(fields))

    rng = np.random.default_rng(0)
    outputs = len(fitted.intercepts)
    linear = LinearModel(encoder, rng.normal(0, 0.4, (outputs, encoder.width)), rng.normal(size=outputs))
    keys = {name: value for name, value in fitted if name not in ("encodings", "intercepts", "coefficients", "errors")}
    y = frame["outcome"].map(fitted.classes.index).to_numpy()
    return Model(with_profile(ModelFile.of(linear, **keys | {"scorecard": None}), fields, y))


def _curves_and_pairs(fields):
    def curve(column, knots, specials=(), part="value"):
        name = FieldName(column, part)
        return CurveEncoding.on_knots(name, fields.values[name], knots, specials)

    def category(column, own=None, part="value"):
        name = FieldName(column, part)
        if own is None:
            return CategoryEncoding.unpooled(name, fields.values[name])
        return CategoryEncoding.with_others(name, fields.values[name], np.array(own))

    def pair(first, second, every=1):
        return PairEncoding.on_cells(first, second, list(np.ndindex(first.width, second.width))[::every], fields)

    age = curve("age", [18, 25, 47.5, 79], specials=[40, -999])
    income = curve("income", [9000, 15000.5, 40000])
    time = curve("opened", [18000, 18500.25, 19000], part="time")
    return [
        *(age, income, time),
        *(category(column) for column in (JOB, "town", "owner", "zip")),
        *(category("opened", part=part) for part in ("month", "weekday", "hour")),
        pair(age, income),
        pair(category("owner", own=[0]), curve("age", [30])),
        pair(time, category(JOB, own=[0, 2, 3])),
        pair(category("zip"), category("town"), every=3),
    ]
