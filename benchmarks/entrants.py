"""Each entrant takes a problem and returns `solve(tol) -> [(coef, intercept), ...]`, one pair a strength.

Work done before `solve` is not timed: a peer gets the data in the layout that suits it best.
An entrant returns None for a problem that it does not handle. One that shuffles is seeded, so that each timed
repeat is the run whose distance from the optimum was checked.
"""

import ctypes
from functools import partial

import numpy as np
from baselines import split, whitened
from scipy import sparse


def by_column(X):
    return X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)


def fitted(model):
    return model.coef_.copy(), np.copy(model.intercept_)


def logitkit(problem):
    """The product: no option but the problem and `tol`, and the data as the workload made it."""
    import logitkit as lk

    X = problem.X if problem.frame is None else problem.frame

    def solve(tol):
        options = {"l1_ratio": problem.l1_ratio, "tol": tol}
        if problem.bounds:
            options["bounds"] = problem.bounds
        if problem.group_size > 1:
            options["penalty_groups"] = np.arange(X.shape[1]) // problem.group_size
        if problem.is_path:
            path = lk.logistic_path(X, problem.y, Cs=problem.Cs, **options)
            return list(zip(path.coefs, path.intercepts, strict=True))
        return [fitted(lk.LogisticRegression(C=problem.Cs[0], **options).fit(X, problem.y))]

    return solve


def scikit_learn(solver):
    def entrant(problem):
        from sklearn.linear_model import LogisticRegression

        handles_l1 = solver in ("saga", "newton-cd", "newton-cd-gram")
        if handles_l1 != (problem.l1_ratio > 0):
            return None
        columns = problem.X.shape[1]
        is_too_wide_for_hessian = columns > 5000 or columns * (problem.y.max() + 1) > 20_000
        if solver in ("newton-cholesky", "newton-cd-gram") and is_too_wide_for_hessian:
            return None
        X = by_column(problem.X) if solver == "newton-cd" else problem.X

        def solve(tol):
            model = LogisticRegression(
                solver=solver,
                l1_ratio=problem.l1_ratio,
                tol=tol,
                max_iter=10_000,
                warm_start=problem.is_path,
                random_state=0,
            )
            return [fitted(model.set_params(C=C).fit(X, problem.y)) for C in problem.Cs]

        return solve

    return entrant


def intelex(solver):
    def entrant(problem):
        from sklearnex.linear_model import LogisticRegression

        if problem.l1_ratio > 0 or sparse.issparse(problem.X):
            return None
        return lambda tol: [
            fitted(
                LogisticRegression(C=problem.Cs[0], solver=solver, tol=tol, max_iter=10_000).fit(problem.X, problem.y)
            )
        ]

    return entrant


def glum(problem):
    from glum import GeneralizedLinearRegressor

    if not problem.is_binary or problem.X.shape[1] > 5000:
        return None
    X = by_column(problem.X) if problem.frame is None else problem.frame
    options = {"family": "binomial", "alpha": problem.strengths[0], "l1_ratio": problem.l1_ratio}
    if problem.bounds:
        options["lower_bounds"], options["upper_bounds"] = (np.full(X.shape[1], limit) for limit in problem.bounds)
    return lambda tol: [fitted(GeneralizedLinearRegressor(gradient_tol=tol, **options).fit(X, problem.y))]


def skglm(problem):
    from skglm import SparseLogisticRegression

    if problem.l1_ratio == 0:
        return None
    X = by_column(problem.X)

    def solve(tol):
        model = SparseLogisticRegression(l1_ratio=problem.l1_ratio, tol=tol, max_iter=100, warm_start=problem.is_path)
        return [fitted(model.set_params(alpha=s).fit(X, problem.y)) for s in problem.strengths]

    return solve


def liblinear(problem, order=1):
    """Under L1 it visits the columns in a random `order`, which can change its time two hundredfold."""
    from liblinear import liblinearutil as ll

    if not problem.is_binary or problem.l1_ratio not in (0, 1) or problem.is_path:
        return None
    data = ll.problem(problem.y, sparse.csr_matrix(problem.X), bias=1)
    seed = ctypes.CDLL(None).srand

    def solve(tol):
        seed(order)
        model = ll.train(
            data, ll.parameter(f"-s {6 if problem.l1_ratio else 0} -c {problem.Cs[0]} -e {tol} -B 1 -R -q")
        )
        weights = np.ctypeslib.as_array(model.w, (problem.X.shape[1] + 1,)) * (1 if model.get_labels()[0] == 1 else -1)
        return [(weights[:-1], weights[-1])]

    return solve


def adelie(problem, threads=1):
    import adelie as ad

    if not problem.is_binary:
        return None
    X = by_column(problem.X)
    X = ad.matrix.sparse(X) if sparse.issparse(X) else X

    def solve(tol):
        state = ad.grpnet(
            X, ad.glm.binomial(problem.y.astype(float)), alpha=problem.l1_ratio, lmda_path=problem.strengths,
            groups=np.arange(0, problem.X.shape[1], problem.group_size),
            tol=tol * 1e-1, irls_tol=tol * 1e-1, early_exit=False, progress_bar=False, n_threads=threads,
        )  # fmt: skip
        return list(zip(state.betas.toarray(), state.intercepts, strict=True))

    return solve


def snapml(problem):
    from snapml import LogisticRegression

    if not problem.is_binary or problem.l1_ratio not in (0, 1) or problem.is_path:
        return None
    options = {"penalty": "l1", "dual": False} if problem.l1_ratio else {}
    options |= {"regularizer": 1 / problem.Cs[0], "fit_intercept": True, "n_jobs": 2, "random_state": 0}
    return lambda tol: [fitted(LogisticRegression(tol=tol, **options).fit(problem.X, problem.y))]


SOLVERS = ("lbfgs", "newton-cholesky", "newton-cg", "newton-cd-gram", "newton-cd", "saga")
ENTRANTS = {
    "logitkit": logitkit,
    **{f"sklearn:{solver}": scikit_learn(solver) for solver in SOLVERS},
    **{f"intelex:{solver}": intelex(solver) for solver in ("lbfgs", "newton-cg")},
    **{entrant.__name__: entrant for entrant in (glum, skglm, liblinear, adelie, snapml, whitened, split)},
    "adelie:2": partial(adelie, threads=2),
    **{f"liblinear:order-{order}": partial(liblinear, order=order) for order in (2, 3, 4)},
}
