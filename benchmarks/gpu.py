"""`tall` on a GPU: `python benchmarks/gpu.py torch` or `python benchmarks/gpu.py cupy`.

Checks the answer against the CPU's, and times the fit beside scikit-learn's array-API solver and one pass beside the
card's measured bandwidth. `torch --device cpu` rehearses the same code where there is no GPU.
"""

import os

os.environ.setdefault("SCIPY_ARRAY_API", "1")  # scikit-learn's dispatch needs it before SciPy is imported

import argparse
import importlib
import time
import warnings

import numpy as np
import sklearn
import workloads
from array_api_compat import array_namespace
from sklearn.linear_model import LogisticRegression as ScikitLearn

from logitkit import LogisticRegression
from logitkit.data.device import DeviceMatrix
from logitkit.data.targets import Targets
from logitkit.data.tiled import on_host
from logitkit.inputs import features


def best_time(function):
    """Each `function` ends by bringing a result to the host, so the device has finished when it returns."""
    result, times = function(), []
    while len(times) < 5 and sum(times) < 5:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times), result


def compare(problem, X, y):
    def gap(coef, intercept):
        return problem.objectives([(coef, intercept)])[0] / optimum - 1

    seconds, on_cpu = best_time(lambda: LogisticRegression().fit(problem.X, problem.y))
    optimum = problem.objectives([(on_cpu.coef_, on_cpu.intercept_)])[0]
    print(f"  logitkit, CPU     {seconds:8.3f} s")
    ours, model = best_time(lambda: LogisticRegression().fit(X, y))
    distance = gap(model.coef_, model.intercept_)
    print(f"  logitkit, device  {ours:8.3f} s   {distance:8.1e} from the CPU's objective")
    if abs(distance) > 1e-8 or not model.converged_:
        raise SystemExit("The device's answer is not the CPU's.")

    def peer(tol):
        with sklearn.config_context(array_api_dispatch=True), warnings.catch_warnings(action="ignore"):
            fitted = ScikitLearn(tol=tol, max_iter=1000).fit(X, y)
        return on_host(fitted.coef_), on_host(fitted.intercept_)

    tol = next((tol for tol in (1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6) if gap(*peer(tol)) <= problem.target), 1e-8)
    seconds, fit = best_time(lambda: peer(tol))
    print(f"  scikit-learn      {seconds:8.3f} s   {gap(*fit):8.1e} at tol {tol:g}: {seconds / ours:.1f}x our time")

    xp, matrix = array_namespace(X), DeviceMatrix(X, np.zeros(X.shape[1]))
    theta, targets = np.column_stack([model.coef_, model.intercept_]), Targets(problem.y.astype(np.int32))
    reading, _ = best_time(lambda: float(xp.sum(X)))
    one_pass, _ = best_time(lambda: matrix.loss_and_gradient(theta, targets, False))
    rate = problem.X.nbytes / 1e9
    print(f"  a sum of X reads {rate / reading:,.0f} GB/s, and a pass {rate / one_pass:,.0f} GB/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["torch", "cupy"])
    parser.add_argument("--device", default="cuda", help="for torch")
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    library = importlib.import_module(args.library)
    options = {"device": args.device} if args.library == "torch" else {}
    if options.get("device") == "cpu":
        features.is_on_device = library.is_tensor  # or NumPy would view the tensor, and the kernels fit it
    for dtype in (np.float64, np.float32):
        tall = workloads.tall(np.random.default_rng(0), args.rows)
        tall.X = tall.X.astype(dtype)
        print(f"{args.rows:,} x 100, {np.dtype(dtype)}")
        compare(tall, library.asarray(tall.X, **options), library.asarray(tall.y, **options))
