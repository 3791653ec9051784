"""Public data as people would fit it, for `sweep.py --real`. Each set is a function that returns X and y."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import workloads
from accuracy_tables import TABLES
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import PolynomialFeatures, scale

FORTUNES = Path("/usr/share/games/fortunes")  # Debian: fortunes
ON_COMPUTING = ("computers", "knghtbrd", "linux", "linuxcookie", "perl")
FEWEST_ENTRIES = 100  # in a file of fortunes


def table(name):
    """In raw units, with a column for each level, and medians for blanks."""
    frame, y = TABLES[name]()
    numbers = pd.get_dummies(frame, dtype=float)
    return np.ascontiguousarray(numbers.fillna(numbers.median()), float), y.to_numpy()


def products(load, degree):
    X, y = load()
    return PolynomialFeatures(degree, include_bias=False).fit_transform(scale(X)), y


def fortunes(vectorizer, is_binary=True):
    """An entry's class is its file, or else whether that file is on computing."""
    texts, files = [], []
    for file in sorted(path for path in FORTUNES.iterdir() if path.is_file() and not path.suffix):
        entries = [entry for entry in file.read_text("utf-8").split("\n%\n") if entry.strip()]
        if len(entries) >= FEWEST_ENTRIES:
            texts += entries
            files += [file.name] * len(entries)
    labels = np.isin(files, ON_COMPUTING) if is_binary else files
    return vectorizer.fit_transform(texts).astype(float), np.unique(labels, return_inverse=True)[1]


def images(rows, classes):
    """From Fashion-MNIST."""
    everything = workloads.multinomial(np.random.default_rng(0), 60_000)
    kept = np.flatnonzero(np.isin(everything.y, classes))[:rows]
    return everything.X[kept], np.searchsorted(classes, everything.y[kept])


REAL_SETS = {
    **{name: partial(table, name) for name in TABLES},
    "magic_cubed": partial(products, partial(table, "magic"), 3),
    "cancer": partial(load_breast_cancer, return_X_y=True),
    "cancer_squared": partial(products, partial(load_breast_cancer, return_X_y=True), 2),
    "digits": partial(load_digits, return_X_y=True),
    "shirts": partial(images, 12_000, [0, 6]),
    "shoes": partial(images, 3000, [7, 9]),
    "clothes": partial(images, 1000, range(10)),
    "sms_words": partial(workloads.messages, TfidfVectorizer()),
    "sms_letters": partial(workloads.messages, TfidfVectorizer(analyzer="char", ngram_range=(2, 4))),
    "fortunes_words": partial(fortunes, TfidfVectorizer(min_df=2)),
    "fortunes_counts": partial(fortunes, CountVectorizer()),
    "fortunes_pairs": partial(fortunes, TfidfVectorizer(ngram_range=(1, 2))),
    "fortunes_files": partial(fortunes, TfidfVectorizer(min_df=2), is_binary=False),
}
