"""Time the command line on files, each run in a process of its own, imports included.

    python benchmarks/files.py [adult] [shapes] [growth] [predict] [start] --data FOLDER

FOLDER holds the UCI file adult.data and UCLA's binary.csv. Peak memory is read from the system, on Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

LOGITKIT = [sys.executable, "-m", "logitkit"]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:6.2f} s {self.megabytes:6,.0f} MB"


def run(*command, environment=None):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=errors, env=os.environ | (environment or {}))
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(errors.read())
        return Run(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), out.read())


def fit_adult(path, scratch, *options):
    outputs = "--out", scratch / "adult.json", "--report", scratch / "adult.html"
    return run(*LOGITKIT, "fit", path, "--target", "c15", "--json", *outputs, *options)


def repeated(source, times, scratch):
    rows, path = source.read_text().rstrip() + "\n", scratch / "repeated.csv"
    with path.open("w") as file:
        for _ in range(times):
            file.write(rows)
    return path, times * rows.count("\n")


def nested_search_with_scikit_learn(path, strengths):
    """The same job: 5 outer folds with 4 inner ones, a last 5-fold search and a refit, on every core."""
    import warnings

    import numpy as np
    import pandas as pd
    from sklearn import compose, impute, linear_model, metrics, model_selection, pipeline, preprocessing

    warnings.simplefilter("ignore", FutureWarning)
    table = pd.read_csv(path, header=None, skipinitialspace=True)
    X, y = table.iloc[:, :-1], (table.iloc[:, -1] == ">50K").to_numpy()
    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="median", add_indicator=True), preprocessing.StandardScaler()
    )
    levels = preprocessing.OneHotEncoder(min_frequency=5, handle_unknown="infrequent_if_exist")
    encoder = compose.make_column_transformer((numbers, list(X.select_dtypes("number"))), remainder=levels)
    steps = pipeline.make_pipeline(encoder, linear_model.LogisticRegression(max_iter=1000))

    def folds(count):
        return model_selection.StratifiedKFold(count, shuffle=True, random_state=0)

    def search(count):
        grid = {"logisticregression__C": strengths}
        return model_selection.GridSearchCV(steps, grid, scoring="neg_log_loss", cv=folds(count), n_jobs=-1)

    held_out = np.empty(len(y))
    for train, test in folds(5).split(X, y):
        held_out[test] = search(4).fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]
    search(5).fit(X, y)
    return {"metrics": {"roc_auc": metrics.roc_auc_score(y, held_out), "log_loss": metrics.log_loss(y, held_out)}}


def adult(data, scratch):
    from logitkit.tables.training.linear import strength_grid

    fit_adult(data / "adult.data", scratch)  # compiles the kernels, if they are not yet cached
    additive = fit_adult(data / "adult.data", scratch)
    fit_adult(data / "adult.data", scratch, "--linear")
    ours = fit_adult(data / "adult.data", scratch, "--linear")
    strengths = (1 / strength_grid(json.loads(ours.output)["rows"], 0.0)[0]).tolist()
    theirs = run(sys.executable, __file__, "--data", data, "--peer", json.dumps(strengths))
    results = {"logitkit, with the report": additive, "the same with --linear": ours, "scikit-learn pipeline": theirs}
    for name, result in results.items():
        figures = json.loads(result.output)["metrics"]
        print(f"{name:<26}{result.seconds:6.2f} s  AUC {figures['roc_auc']:.4f}  log-loss {figures['log_loss']:.4f}")
    print(f"--linear is {theirs.seconds / ours.seconds:.1f} times faster, over {len(strengths)} strengths")


def shapes(data, scratch):
    """Tables with too many columns, or too many classes, for curves."""
    import numpy as np

    rng = np.random.default_rng(0)
    tables = {}
    for columns in 5_000, 40_000:
        X = rng.normal(size=(300, columns))
        tables[f"300 x {columns:,}"] = X, X[:, :20].sum(axis=1) / 2 > rng.logistic(size=300)
    for rows, columns in (10_000, 10), (5_000, 20):
        classes = np.arange(rows) % 1000
        X = rng.normal(size=(1000, columns))[classes] + 0.7 * rng.normal(size=(rows, columns))
        tables[f"{rows:,} x {columns}, 1,000 classes"] = X, [f"c{number}" for number in classes]
    table, model = scratch / "table.csv", scratch / "model.json"
    for name, (X, y) in tables.items():
        with table.open("w") as file:  # a line at a time, as a child's peak memory starts from its parent's
            print(*(f"x{number}" for number in range(X.shape[1])), "y", sep=",", file=file)
            for numbers, label in zip(X, y, strict=True):
                print(",".join(map(str, numbers.round(3).tolist())), label, sep=",", file=file)
        fitted = run(*LOGITKIT, "fit", table, "--target", "y", "--out", model)
        scored = run(*LOGITKIT, "predict", model, table, "--out", scratch / "scored.csv")
        print(f"{name:<28}fit {fitted}    predict {scored}", flush=True)


def growth(data, scratch):
    """Large files are tested on a held-out share, so the second pair shows the growth of one method alone."""
    for times in 1, 3:
        results = []
        for copies in times, 10 * times:
            path, rows = repeated(data / "adult.data", copies, scratch)
            results.append(fit_adult(path, scratch))
            print(f"fit {rows:>10,} rows {results[-1]}  {json.loads(results[-1].output)['method']}")
        small, large = results
        print(f"  time x{large.seconds / small.seconds:.1f}, memory x{large.megabytes / small.megabytes:.1f}")


def predict(data, scratch):
    fit_adult(data / "adult.data", scratch)
    path, rows = repeated(data / "adult.data", 308, scratch)
    result = run(*LOGITKIT, "predict", scratch / "adult.json", path, "--out", scratch / "scored.csv")
    with (scratch / "scored.csv").open("rb") as scored:
        assert sum(1 for _ in scored) == rows + 1
    print(f"predict {rows:,} rows ({path.stat().st_size / 1e9:.1f} GB) {result}")


def start(data, scratch):
    command, cache = [*LOGITKIT, "fit", data / "binary.csv", "--target", "admit"], str(scratch / "kernels")
    print(f"--help                    {run(*LOGITKIT, '--help')}")
    for when in "compiling", "cached":
        print(f"fit binary.csv, {when:<10}{run(*command, environment={'NUMBA_CACHE_DIR': cache})}")


def main():
    parts = {part.__name__: part for part in (adult, shapes, growth, predict, start)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--peer", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    if arguments.peer:
        print(json.dumps(nested_search_with_scikit_learn(arguments.data / "adult.data", arguments.peer)))
        return
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](arguments.data, Path(scratch))


if __name__ == "__main__":
    main()
