"""Fits on a GPU: `python benchmarks/gpu.py torch` or `python benchmarks/gpu.py cupy`.

`tall` is checked against the CPU's answer, and one pass is timed beside the card's measured bandwidth. A probe of
1,280,000 x 1,024 embeddings in 1,000 classes is raced to 1e-4 against scikit-learn's array-API solver and
PyTorch's L-BFGS, and then tuned on a tenth of its rows. `--tf32` allows TF32 products to every entrant.
`torch --device cpu --scale 0.02` rehearses the same code where there is no GPU.
"""

import os

os.environ.setdefault("SCIPY_ARRAY_API", "1")  # scikit-learn's dispatch needs it before SciPy is imported

import argparse
import importlib
import math
import time
import warnings
from functools import partial

import numpy as np
import sklearn
import workloads
from array_api_compat import array_namespace
from sklearn.linear_model import LogisticRegression as ScikitLearn

from logitkit import LogisticRegression, LogisticRegressionCV
from logitkit.data.device import DeviceMatrix
from logitkit.data.targets import Targets
from logitkit.data.tiled import on_host
from logitkit.inputs import features
from logitkit.objective.losses import Binomial, Multinomial

TOLERANCES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6, 1e-8)
LONG_RUN = 20  # seconds: one of these is timed only once
LEAD_ENOUGH = 12  # an entrant that has taken this many times the first's time is tried at no tighter tolerance


def best_time(function):
    """Each `function` ends by bringing a result to the host, so the device has finished when it returns."""
    function()
    times = []
    while len(times) < 5 and sum(times) < 5:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def logitkit(X, y, tol):
    model = LogisticRegression(tol=tol).fit(X, y)
    return np.column_stack([model.coef_, model.intercept_])


def scikit_learn(X, y, tol):
    with sklearn.config_context(array_api_dispatch=True), warnings.catch_warnings(action="ignore"):
        model = ScikitLearn(tol=tol, max_iter=1000).fit(X, y)
    return np.column_stack([on_host(model.coef_), on_host(model.intercept_)]).astype(float)


def torch_lbfgs(X, y, tol):
    import torch

    layer = torch.nn.Linear(X.shape[1], int(y.max()) + 1, device=X.device)
    for values in layer.parameters():
        torch.nn.init.zeros_(values)
    options = {"tolerance_grad": tol, "tolerance_change": 0, "history_size": 10, "line_search_fn": "strong_wolfe"}
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=1000, **options)

    def objective():
        optimiser.zero_grad()
        value = torch.nn.functional.cross_entropy(layer(X), y) + layer.weight.square().sum() / (2 * len(y))
        value.backward()
        return value

    optimiser.step(objective)
    return np.column_stack([on_host(layer.weight), on_host(layer.bias)]).astype(float)


def race(problem, X, y, entrants, best):
    """The objective is summed on the device, in float64, since the probe's scores would not fit on the host."""
    matrix, targets = DeviceMatrix(X, np.zeros(X.shape[1])), Targets(problem.y.astype(np.int32))
    loss = Binomial() if problem.is_binary else Multinomial(len(best))

    def objective(theta):
        return matrix.loss_and_gradient(theta, targets, loss)[0, -1] + (theta[:, :-1] ** 2).sum() / 2

    optimum = objective(best)
    longest = math.inf
    for entrant in entrants:
        for tol in TOLERANCES:
            start = time.perf_counter()
            theta = entrant(X, y, tol)
            seconds = time.perf_counter() - start
            gap = objective(theta) / optimum - 1
            if gap <= problem.target or seconds > longest:
                break
        if seconds < LONG_RUN:
            seconds = best_time(partial(entrant, X, y, tol))
        longest = min(longest, max(LEAD_ENOUGH * seconds, LONG_RUN))
        verdict = "" if gap <= problem.target else "   NOT SOLVED"
        print(f"  {entrant.__name__:14} {seconds:8.3f} s   gap {gap:8.1e}   tol {tol:g}{verdict}", flush=True)


def tall(upload, rows, dtype):
    problem = workloads.tall(np.random.default_rng(0), rows)
    problem.X = problem.X.astype(dtype)
    X, y = upload(problem.X), upload(problem.y)
    print(f"{rows:,} x 100, {np.dtype(dtype)}")
    on_cpu, on_device = logitkit(problem.X, problem.y, 1e-8), logitkit(X, y, 1e-8)
    values = [problem.objectives([(theta[:, :-1], theta[:, -1])])[0] for theta in (on_cpu, on_device)]
    if abs(values[1] / values[0] - 1) > 1e-8:
        raise SystemExit("The device's answer is not the CPU's.")
    race(problem, X, y, [logitkit, scikit_learn], on_cpu)

    # At the first size, a pass is so short that its upload, its launches and its wait count too.
    for copies in (1, 10):
        time_a_pass(array_namespace(X).concat([X] * copies), np.tile(problem.y, copies), on_cpu)


def time_a_pass(X, y, theta):
    matrix, targets = DeviceMatrix(X, np.zeros(X.shape[1])), Targets(y.astype(np.int32))
    route = "the kernel" if matrix.binomial_kernel else "the library"
    matrix = matrix.rough() if matrix.widens else matrix
    reading = best_time(lambda: float(array_namespace(X).sum(X)))
    one_pass = best_time(lambda: matrix.loss_and_gradient(theta, targets, Binomial()))
    print(
        f"  {len(y):,} rows: a sum of X reads {X.nbytes / 1e9 / reading:,.0f} GB/s, "
        f"and a pass by {route} {reading / one_pass:.0%} of that"
    )


def probe(upload, scale, has_torch):
    shape = int(1_280_000 * scale**1.5), int(1024 * scale**0.5), max(int(1000 * scale), 3)
    problem = workloads.embeddings(np.random.default_rng(0), *shape)
    X, y = upload(problem.X), upload(problem.y)
    print("{:,} x {:,}, {:,} classes".format(*shape))
    race(problem, X, y, [logitkit, scikit_learn, *[torch_lbfgs] * has_torch], logitkit(X, y, 1e-7))

    few = len(y) // 10
    start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best score is at the edge")
        model = LogisticRegressionCV(Cs=np.geomspace(1e-3, 1, 4), cv=3, tol=1e-2).fit(X[:few], y[:few])
    tuned = time.perf_counter()
    accuracy = model.score(X[-few:], y[-few:])
    print(
        f"  4 strengths and 3 folds on {few:,} rows {tuned - start:.2f} s; predicting as many others "
        f"{time.perf_counter() - tuned:.2f} s, {accuracy:.1%} right"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["torch", "cupy"])
    parser.add_argument("--device", default="cuda", help="for torch")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the problems")
    parser.add_argument("--tf32", action="store_true")
    args = parser.parse_args()
    os.environ["CUPY_TF32"] = str(int(args.tf32))
    library = importlib.import_module(args.library)
    if args.library == "torch":
        library.set_float32_matmul_precision("high" if args.tf32 else "highest")
    options = {"device": args.device} if args.library == "torch" else {}
    if options.get("device") == "cpu":
        features.is_on_device = library.is_tensor  # or NumPy would view the tensor, and the kernels fit it
    upload = partial(library.asarray, **options)
    for dtype in (np.float64, np.float32):
        tall(upload, int(1_000_000 * args.scale), dtype)
    probe(upload, args.scale, has_torch=args.library == "torch")
