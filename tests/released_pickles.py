"""The models in `estimators/version_0_1.pickle`, and what is asked of each.

That file was written by running this one on the source of version 0.1, and must never be written by a later version.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

FILE = Path(__file__).parent / "estimators" / "version_0_1.pickle"

_rows = np.arange(24)
NUMBERS = np.column_stack([np.sin(_rows), np.cos(3 * _rows)])
FRAME = pd.DataFrame({"size": NUMBERS[:, 0], "town": np.array(["bath", "ely", "york"])[_rows % 3]})
TWO = np.where(NUMBERS[:, 0] + NUMBERS[:, 1] > 0, "yes", "no")
THREE = _rows // 2 % 3
ROWS_OF = {"frame": FRAME, "separated": NUMBERS, "ovr": NUMBERS, "tuned": FRAME, "descent": FRAME, "unfitted": None}


def fitted_models():
    from logitkit import LogisticRegression, LogisticRegressionCV, SGDLogisticRegression, logistic_path

    return {
        "frame": LogisticRegression(C=3, threshold=0.3).fit(FRAME, TWO),
        "separated": LogisticRegression(penalty=None).fit(NUMBERS, TWO),
        "ovr": LogisticRegression(multi_class="ovr").fit(NUMBERS, THREE),
        "tuned": LogisticRegressionCV(Cs=[0.1, 1], cv=2, threshold="f1").fit(FRAME, TWO),
        "descent": SGDLogisticRegression(n_epochs=2, record_coefs=True, record_losses=[1]).fit(FRAME, TWO),
        "unfitted": LogisticRegression(penalty="l1"),
        "path": logistic_path(FRAME, TWO, Cs=[0.5, 5]),
    }


def observe(name, model):
    """Everything public, as plain data."""
    if name == "path":
        return {"coefs": model.coefs, "feature_names": model.feature_names, "repr": repr(model)}
    seen = {"params": model.get_params()}
    if (X := ROWS_OF[name]) is None:
        return seen
    if name == "descent":
        model.partial_fit(X, TWO)  # which goes on from the saved seed and step count
    for attribute in ("coef_", "classes_", "n_iter_", "threshold_", "scores_", "cost_history_", "coef_history_"):
        seen[attribute] = getattr(model, attribute, None)
    if found := getattr(model, "separation_", None):
        seen["separation_"] = [found.columns, found.classes, found.complete]
    if name == "descent":
        seen["row_losses_"] = model.row_losses_[1]
    with warnings.catch_warnings(action="ignore"):
        new = X.assign(town="hull") if X is FRAME else X
        seen["probabilities"] = np.vstack([model.predict_proba(X), model.predict_proba(new)])
    return seen | {"predictions": model.predict(X), "names": model.coef_table().index.tolist()}


if __name__ == "__main__":
    saved = {name: pickle.dumps(model, 4) for name, model in fitted_models().items()}
    cases = {name: (content, observe(name, pickle.loads(content))) for name, content in saved.items()}
    FILE.write_bytes(pickle.dumps(cases, 4))
