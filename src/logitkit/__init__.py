"""Logistic regression that finds the true optimum on raw data, fast.

Examples
--------
>>> from sklearn.datasets import load_breast_cancer
>>> from logitkit import LogisticRegression
>>> X, y = load_breast_cancer(return_X_y=True)
>>> model = LogisticRegression().fit(X, y)
>>> model.converged_, round(model.score(X, y), 3)
(True, 0.958)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from logitkit import plot as plot
    from logitkit.errors import InputError as InputError
    from logitkit.errors import SeparationError as SeparationError
    from logitkit.errors import SeparationWarning as SeparationWarning
    from logitkit.estimators.additive import AdditiveLogisticRegression as AdditiveLogisticRegression
    from logitkit.estimators.cv import LogisticRegressionCV as LogisticRegressionCV
    from logitkit.estimators.logistic import LogisticRegression as LogisticRegression
    from logitkit.estimators.path import logistic_path as logistic_path
    from logitkit.estimators.sgd import SGDLogisticRegression as SGDLogisticRegression
    from logitkit.evaluation import best_threshold as best_threshold
    from logitkit.evaluation import evaluate as evaluate
    from logitkit.evaluation import threshold_table as threshold_table
    from logitkit.inference import infer as infer
    from logitkit.tables.model import load as load
    from logitkit.tables.training.api import train as train
    from logitkit.textbook import logistic_gradient as logistic_gradient
    from logitkit.textbook import logistic_loss as logistic_loss
    from logitkit.textbook import sigmoid as sigmoid

# Each name is imported on first use, so that `logitkit --help` loads no numerical library.
_HOMES = {
    "AdditiveLogisticRegression": "estimators.additive",
    "InputError": "errors",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.cv",
    "SGDLogisticRegression": "estimators.sgd",
    "SeparationError": "errors",
    "SeparationWarning": "errors",
    "best_threshold": "evaluation",
    "evaluate": "evaluation",
    "infer": "inference",
    "load": "tables.model",
    "logistic_gradient": "textbook",
    "logistic_loss": "textbook",
    "logistic_path": "estimators.path",
    "sigmoid": "textbook",
    "threshold_table": "evaluation",
    "train": "tables.training.api",
}
__all__ = [*_HOMES, "plot"]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("logitkit.plot")
    if name == "__version__":
        return import_module("importlib.metadata").version("logitkit")
    if name not in _HOMES:
        raise AttributeError(f"module 'logitkit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"logitkit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
