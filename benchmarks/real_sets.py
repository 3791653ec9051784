"""Public data as people would fit it, for `sweep.py --real`. Each set is a function that returns X and y."""

import io
import subprocess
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


def encoded(frame):
    """In raw units, with a column for each level, and medians for blanks."""
    numbers = pd.get_dummies(frame, dtype=float)
    return np.ascontiguousarray(numbers.fillna(numbers.median()), float)


def table(name):
    frame, y = TABLES[name]()
    return encoded(frame), y.to_numpy()


def r_table(package, file, target, name=None):
    """One that comes with an R package (Debian: r-cran-PACKAGE). `name` picks it from a `file` that has several."""
    program = f"data({file}, package = '{package}'); write.csv({name or file}, row.names = FALSE)"
    frame = pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", "-e", program])))
    y = np.unique(frame.pop(target), return_inverse=True)[1]
    return encoded(frame), y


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
    "glass": partial(r_table, "mlbench", "Glass", "Type"),
    "letters": partial(r_table, "mlbench", "LetterRecognition", "lettr"),
    "shuttle": partial(r_table, "mlbench", "Shuttle", "Class"),
    "vowel": partial(r_table, "mlbench", "Vowel", "Class"),
    "caravans": partial(r_table, "kernlab", "ticdata", "CARAVAN"),
    "income": partial(r_table, "kernlab", "income", "INCOME"),
    "musk": partial(r_table, "kernlab", "musk", "Class"),
    "districts": partial(r_table, "modeldata", "ames", "Neighborhood"),
    "grants": partial(r_table, "modeldata", "grants", "class", "grants_other"),
    "jobs": partial(r_table, "modeldata", "hpc_data", "class"),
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
