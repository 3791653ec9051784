"""The additive model beside boosted trees: `python accuracy.py [ENTRANT ...] [--tables NAME ...] [--cap SECONDS]`.

Each entrant runs at its defaults on the same stratified 75/25 splits: one split of a table of 10,000 rows or more, and
the mean of three of a smaller one. Log-loss is on the held-out quarter. The tables' files are read from the folder
LOGITKIT_DATA, and the peers need `pip install lightgbm interpret-core`.

`--large` fits 1,000,000 made-up rows of 30 columns, `--growth` a tenth of them and then all, and `--bands` counts how
often the 95% bands hold a known curve. `--separated` cross-validates on three small tables that lines nearly separate.
"""

import argparse
import multiprocessing
import os
import resource
import signal
import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from accuracy_tables import TABLES, large
from scipy.stats import gmean
from sklearn import datasets
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import logitkit as lk

ONE_SPLIT_ROWS = 10_000
LARGE_ROWS = 1_000_000


def train(X, y, **options):
    """The whole pipeline, which also spends time on testing itself."""
    model = lk.train(X.assign(outcome=y), "outcome", **options)
    return lambda rows: model.predict_proba(rows)[:, 1]


def linear(X, y):
    return train(X, y, linear=True)


def additive(X, y):
    model = lk.AdditiveLogisticRegression().fit(X, y)
    return lambda rows: model.predict_proba(rows)[:, 1]


def lightgbm(X, y):
    """A slow learning rate, stopped early on a fifth of the training rows."""
    import lightgbm as lgb

    categories = {name: pd.CategoricalDtype(X[name].dropna().unique()) for name in X.select_dtypes(exclude="number")}

    def prepared(rows):
        return rows.astype(categories).set_axis([f"f{place}" for place in range(rows.shape[1])], axis=1)

    X_fit, X_stop, y_fit, y_stop = train_test_split(prepared(X), y, test_size=0.2, stratify=y, random_state=0)
    rows = lgb.Dataset(X_fit, y_fit)
    model = lgb.train(
        {"objective": "binary", "learning_rate": 0.03, "verbose": -1},
        rows,
        num_boost_round=3000,
        valid_sets=[rows.create_valid(X_stop, y_stop)],
        callbacks=[lgb.early_stopping(50, verbose=False)],
    )
    return lambda rows: model.predict(prepared(rows))


def ebm(X, y):
    from interpret.glassbox import ExplainableBoostingClassifier

    model = ExplainableBoostingClassifier(n_jobs=-1).fit(X, y)
    return lambda rows: model.predict_proba(rows)[:, 1]


ENTRANTS = {entrant.__name__: entrant for entrant in (train, linear, additive, lightgbm, ebm)}


class Result(NamedTuple):
    loss: float  # NaN for a fit that was stopped
    auc: float
    seconds: float


def timed(entrant, X_train, X_test, y_train, y_test):
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        predict = entrant(X_train, y_train)
        seconds = time.perf_counter() - start
        risks = predict(X_test)
    return Result(log_loss(y_test, risks), roc_auc_score(y_test, risks), seconds)


def warm_up(entrant):
    """Imports and loading compiled code are no part of a fit's time."""
    X, y = large(400)
    X = X.iloc[:, :3].assign(kind=np.resize(["a", "b", "c"], len(X)))
    timed(entrant, X, X, y, y)


def run_and_send(pipe, function, name, arguments):
    os.setpgrp()  # so that the entrant's own worker processes can be stopped with it
    warm_up(ENTRANTS[name])
    pipe.send("warm")
    pipe.send(function(ENTRANTS[name], *arguments))


def in_own_process(function, name, *arguments, cap=None):
    """function(entrant, *arguments), or None if that takes more than `cap` seconds."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=run_and_send, args=(theirs, function, name, arguments))
    process.start()
    theirs.close()
    ours.recv()
    try:
        return ours.recv() if ours.poll(cap) else None
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.join()


def measure(name, X, y, cap):
    results = []
    for seed in range(1 if len(y) >= ONE_SPLIT_ROWS else 3):
        split = train_test_split(X, y, test_size=0.25, stratify=y, random_state=seed)
        result = timed(ENTRANTS[name], *split) if cap is None else in_own_process(timed, name, *split, cap=cap)
        if result is None:
            return Result(np.nan, np.nan, np.mean([cap, *(done.seconds for done in results)]))
        results.append(result)
    return Result(*np.mean(results, axis=0))


def compare(names, tables, cap):
    """Only EBM is capped. Its time is then a lower bound, and so is its ratio."""
    caps = {name: cap if name == "ebm" else None for name in names}
    for name in names:
        if caps[name] is None:
            warm_up(ENTRANTS[name])
    results = {name: [] for name in names}
    for table in tables:
        X, y = TABLES[table]()
        for name in names:
            loss, auc, seconds = result = measure(name, X, y, caps[name])
            results[name].append(result)
            figures = "stopped after" if np.isnan(loss) else f"log-loss {loss:.4f}   AUC {auc:.4f}"
            print(f"{table:10} {name:10} {figures:30} {seconds:7.2f} s", flush=True)
    if len(names) > 1:
        print(f"\nGeometric means, over those of {names[0]}:")
    for name in names[1:]:
        losses, _, seconds = (np.array(results[name]) / np.array(results[names[0]])).T
        is_finished = ~np.isnan(losses)
        loss = f"{gmean(losses[is_finished]):.3f}" if is_finished.any() else "unknown"
        bound = "" if is_finished.all() else "at least "
        print(f"{name:10} log-loss {loss} on {is_finished.sum()} tables, time {bound}{gmean(seconds):.2f}")


def on_large_table(entrant, n_rows):
    """The result, and the process's peak memory in bytes, which includes the table."""
    (X, y), (X_test, y_test) = large(n_rows), large(100_000, seed=1)
    return timed(entrant, X, X_test, y, y_test), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def compare_on_large_table(names, sizes, cap):
    for name in names:
        for n_rows in sizes:
            measured = in_own_process(on_large_table, name, n_rows, cap=cap)
            if measured is None:
                print(f"{n_rows:>9,} rows {name:10} stopped after {cap:.0f} s, which includes making the table")
                continue
            result, peak = measured
            print(
                f"{n_rows:>9,} rows {name:10} log-loss {result.loss:.4f} {result.seconds:7.2f} s  {peak / 1e9:.2f} GB",
                flush=True,
            )


SHAPES = {
    "line": lambda x: 0.6 * x,
    "slight bend": lambda x: 0.5 * x + 0.08 * x**2,
    "wave": lambda x: np.sin(2 * x),
    "kink": lambda x: np.abs(x),
    "nothing": lambda x: 0 * x,
}


def band_coverage(repeats):
    """Over the knots of curves on correlated columns, each weighted by its rows."""
    for n_rows in (500, 5000):
        covered = np.zeros((repeats, len(SHAPES)))
        for seed in range(repeats):
            rng = np.random.default_rng(seed)
            X = 0.8 * rng.normal(size=(n_rows, len(SHAPES))) + 0.6 * rng.normal(size=(n_rows, 1))
            log_odds = sum(shape(x) for shape, x in zip(SHAPES.values(), X.T, strict=True)) - 1
            model = lk.AdditiveLogisticRegression().fit(X, rng.logistic(size=n_rows) < log_odds)
            for place, shape in enumerate(SHAPES.values()):
                curve = model.effect(place).curve
                truth = shape(curve.x) - shape(X[:, place]).mean()
                covered[seed, place] = np.average((curve.low <= truth) & (truth <= curve.high), weights=curve.shares)
        shares = "   ".join(f"{name} {share:.1%}" for name, share in zip(SHAPES, covered.mean(axis=0), strict=True))
        print(f"{n_rows:>5,} rows   {shares}", flush=True)


def nearly_separated():
    """Log-loss by 5-fold cross-validation, four times over, beside a ridge that is tuned on standardised columns."""
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=1)
    ridge = make_pipeline(StandardScaler(), lk.LogisticRegressionCV(Cs=np.logspace(-3, 3, 13)))
    for name in "iris", "wine", "breast_cancer":
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        curves, lines = (
            -cross_val_score(model, X, y, cv=folds, scoring="neg_log_loss").mean()
            for model in (lk.AdditiveLogisticRegression(), ridge)
        )
        print(f"{name:<15}additive {curves:.4f}   linear {lines:.4f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("entrants", nargs="*", help=f"of {', '.join(ENTRANTS)}; ratios are to the first")
    parser.add_argument("--tables", nargs="*", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--cap", type=float, help="stop a fit by EBM, or one on made-up rows, after this many seconds")
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--bands", type=int, nargs="?", const=100, metavar="REPEATS")
    parser.add_argument("--separated", action="store_true")
    args = parser.parse_args()
    if args.separated:
        nearly_separated()
    elif args.bands:
        band_coverage(args.bands)
    elif args.growth:
        compare_on_large_table(args.entrants or ["additive"], [LARGE_ROWS // 10, LARGE_ROWS], args.cap)
    elif args.large:
        compare_on_large_table(args.entrants or ["additive", "lightgbm"], [LARGE_ROWS], args.cap)
    else:
        compare(args.entrants or ["lightgbm", "train", "linear", "additive", "ebm"], args.tables, args.cap)
