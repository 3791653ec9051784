"""Fits on a GPU: `python benchmarks/gpu.py torch` or `python benchmarks/gpu.py cupy`, then any of these parts.

passes   A binary pass, beside the card's measured bandwidth.
tall     The workload of that name, checked against the CPU's answer, and raced to 1e-6.
probe    1,280,000 x 1,024 embeddings in 1,000 classes, raced to 1e-4. Then predictions, and tuning on a tenth of them.

The rivals are scikit-learn's array-API solver and, for the probe, PyTorch's L-BFGS. logitkit is timed at the loosest
tolerance that meets the target. A rival runs with no tolerance, and is timed to its first point that meets it.
`--tf32` allows TF32 products to every entrant. `torch --device cpu --scale 0.02` rehearses where there is no GPU.
"""

import os

os.environ.setdefault("SCIPY_ARRAY_API", "1")  # scikit-learn's dispatch needs it before SciPy is imported

import argparse
import importlib
import time
import warnings
from bisect import bisect_left
from contextlib import suppress
from functools import partial
from unittest import mock

import numpy as np
import sklearn
import workloads
from array_api_compat import array_namespace
from scipy import optimize
from sklearn.linear_model import LogisticRegression as ScikitLearn

from logitkit import LogisticRegression, LogisticRegressionCV
from logitkit.data.device import DeviceMatrix
from logitkit.data.targets import Targets
from logitkit.data.tiled import on_host
from logitkit.inputs import features
from logitkit.objective.losses import Binomial, Multinomial

TOLERANCES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6, 1e-8)
LEAD_ENOUGH = 12  # a rival is stopped after this many times logitkit's time
LEAST_PATIENCE = 0.3  # seconds
PASSES = [
    (1_000_000, 100, "float64"),
    (1_000_000, 100, "float32"),
    (10_000_000, 100, "float64"),
    (10_000_000, 100, "float32"),
    (10_000_000, 101, "float32"),
    (30_000_000, 14, "float32"),
    (1_280_000, 1024, "float32"),
    (1_280_000, 1024, "float16"),
    (300_000, 4096, "float16"),
]


def timed(function):
    """Each `function` ends by bringing a result to the host, so the device has finished when it returns."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def best_time(function):
    times = []
    while len(times) < 2 or (len(times) < 20 and sum(times) < 2):
        times.append(timed(function)[0])
    return min(times)


def logitkit(X, y, tol):
    model = LogisticRegression(tol=tol).fit(X, y)
    return np.column_stack([model.coef_, model.intercept_])


def scikit_learn(X, y, note):
    minimize = optimize.minimize

    def watched(*args, **options):
        def callback(point):
            note(point.reshape(X.shape[1] + 1, -1).T)

        return minimize(*args, **options | {"callback": callback})

    with (
        sklearn.config_context(array_api_dispatch=True),
        warnings.catch_warnings(action="ignore"),
        mock.patch.object(optimize, "minimize", watched),
    ):
        ScikitLearn(tol=0, max_iter=10_000).fit(X, y)


def torch_lbfgs(X, y, note):
    import torch

    layer = torch.nn.Linear(X.shape[1], int(y.max()) + 1, device=X.device)
    for values in layer.parameters():
        torch.nn.init.zeros_(values)
    options = {"tolerance_grad": 0, "tolerance_change": 0, "line_search_fn": "strong_wolfe"}
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=10_000, **options)
    least = np.inf

    def objective():
        nonlocal least
        optimiser.zero_grad()
        value = torch.nn.functional.cross_entropy(layer(X), y) + layer.weight.square().sum() / (2 * len(y))
        value.backward()
        if value.item() < least:  # a line search also tries worse points
            least = value.item()
            note(torch.column_stack([layer.weight, layer.bias]).detach())
        return value

    optimiser.step(objective)


def trail(rival, X, y, patience):
    """The rival's points, each with the seconds that it took to reach it."""
    points, start = [], time.perf_counter()

    def note(theta):
        points.append((time.perf_counter() - start, theta))
        if points[-1][0] > patience:
            raise TimeoutError

    with suppress(TimeoutError):
        rival(X, y, note)
    return points


def race(X, y, rivals, target):
    """The optimum is logitkit's at its default, and the objective is summed on the device, in float64."""
    best = logitkit(X, y, 1e-8)
    print(f"  at the default {best_time(partial(logitkit, X, y, 1e-8)):8.4f} s")
    matrix, targets = DeviceMatrix(X, np.zeros(X.shape[1])), Targets(on_host(y).astype(np.int32))
    loss = Binomial() if len(best) == 1 else Multinomial(len(best))

    def objective(theta):
        theta = on_host(theta).astype(float)
        return matrix.sums_by_score(theta, targets, loss.evaluate)[0, -1] + (theta[:, :-1] ** 2).sum() / 2

    optimum = objective(best)
    for tol in TOLERANCES:
        if (gap := objective(logitkit(X, y, tol)) / optimum - 1) <= target:
            break
    ours = best_time(partial(logitkit, X, y, tol))
    print(f"  logitkit       {ours:8.4f} s   gap {gap:8.1e}   tol {tol:g}", flush=True)
    for rival in rivals:
        trail(rival, X, y, patience=0)  # to warm it up
        runs = []
        for _ in range(5 if ours < LEAST_PATIENCE else 1):
            points = trail(rival, X, y, max(LEAD_ENOUGH * ours, LEAST_PATIENCE))
            first = bisect_left(points, True, key=lambda point: objective(point[1]) / optimum - 1 <= target)
            seconds, theta = points[min(first, len(points) - 1)]
            runs.append((first == len(points), seconds, objective(theta) / optimum - 1))
        is_unsolved, seconds, gap = min(runs)
        verdict = "   NOT SOLVED by then" if is_unsolved else ""
        print(f"  {rival.__name__:14} {seconds:8.4f} s   gap {gap:8.1e}   {seconds / ours:.1f}x{verdict}", flush=True)


def passes(normal, scale):
    values = normal((int(1e9 * scale),))
    xp = array_namespace(values)
    reading = values.nbytes / best_time(lambda: float(xp.sum(values)))
    copying = 2 * values.nbytes / best_time(lambda: float(xp.asarray(values, copy=True)[0]))
    print(f"A sum reads {reading / 1e9:,.0f} GB/s, and a copy reads and writes {copying / 1e9:,.0f}. Of the larger:")
    rng = np.random.default_rng(0)
    for rows, columns, dtype in PASSES:
        rows = int(rows * scale)
        X = xp.astype(normal((rows, columns)), getattr(xp, dtype))
        matrix, targets = DeviceMatrix(X, np.zeros(columns)), Targets(rng.integers(2, size=rows, dtype=np.int32))
        route = "the kernel" if matrix.binomial_kernel else "the library"
        matrix = matrix.rough() if matrix.widens else matrix
        theta = rng.normal(size=(1, columns + 1)) / columns**0.5
        seconds = best_time(partial(matrix.loss_and_gradient, theta, targets, Binomial()))
        share = X.nbytes / seconds / max(reading, copying)
        print(f"  {rows:10,} x {columns:<5,} {dtype}   a pass by {route} {seconds * 1e3:6.3f} ms, {share:.0%}")


def tall(upload, scale):
    problem = workloads.tall(np.random.default_rng(0), int(1_000_000 * scale))
    for dtype in (np.float64, np.float32):
        problem.X = problem.X.astype(dtype, copy=False)
        X, y = upload(problem.X), upload(problem.y)
        print(f"{len(y):,} x 100, {np.dtype(dtype)}")
        fits = logitkit(problem.X, problem.y, 1e-8), logitkit(X, y, 1e-8)
        on_cpu, on_device = (problem.objectives([(theta[:, :-1], theta[:, -1])])[0] for theta in fits)
        if abs(on_device / on_cpu - 1) > 1e-8:
            raise SystemExit("The device's answer is not the CPU's.")
        race(X, y, [scikit_learn], problem.target)


def probe(upload, normal, scale, rivals, is_centred):
    shape = int(1_280_000 * scale**1.5), int(1024 * scale**0.5), max(int(1000 * scale), 3)
    X, y = workloads.embedded(np.random.default_rng(0), *shape, normal, upload)
    y = upload(y)
    if is_centred:
        X -= array_namespace(X).mean(X, axis=0)
    print("{:,} x {:,}, {:,} classes".format(*shape))
    race(X, y, rivals, target=1e-4)

    few = len(y) // 10
    model = LogisticRegressionCV(Cs=np.geomspace(1e-3, 1, 4), cv=3, tol=1e-2)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best score is at the edge")
        seconds, _ = timed(lambda: model.fit(X[:few], y[:few]))
    print(f"  4 strengths and 3 folds on {few:,} rows {seconds:.2f} s")
    seconds, accuracy = timed(lambda: model.score(X[few:], y[few:]))
    print(f"  predicting the other rows {seconds:.2f} s, {accuracy:.1%} right")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", choices=["torch", "cupy"])
    parser.add_argument("parts", nargs="*", default=["passes", "tall", "probe"])
    parser.add_argument("--device", default="cuda", help="for torch")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the problems")
    parser.add_argument("--tf32", action="store_true")
    parser.add_argument("--centred", action="store_true", help="centres the probe's columns, which helps the rivals")
    args = parser.parse_args()
    os.environ["CUPY_TF32"] = str(int(args.tf32))
    library = importlib.import_module(args.library)
    if args.library == "torch":
        library.set_float32_matmul_precision("high" if args.tf32 else "highest")
        library.manual_seed(0)
        upload, normal = (partial(make, device=args.device) for make in (library.asarray, library.randn))
        if args.device == "cpu":
            features.is_on_device = library.is_tensor  # or NumPy would view the tensor, and the kernels fit it
    else:
        upload, normal = library.asarray, partial(library.random.RandomState(0).standard_normal, dtype=np.float32)
    rivals = [scikit_learn, torch_lbfgs] if args.library == "torch" else [scikit_learn]
    parts = {
        "passes": partial(passes, normal, args.scale),
        "tall": partial(tall, upload, args.scale),
        "probe": partial(probe, upload, normal, args.scale, rivals, args.centred),
    }
    for name in args.parts:
        parts[name]()
