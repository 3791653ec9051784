"""From a baseline to a tuned model and a threshold, on two classes. Saves its pictures in the working folder."""

import warnings

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from logitkit import (
    LogisticRegression,
    LogisticRegressionCV,
    SeparationWarning,
    SGDLogisticRegression,
    best_threshold,
    evaluate,
    logistic_path,
    plot,
    threshold_table,
)


def panels(rows=1):
    return plt.subplots(rows, 2, figsize=(11.6, 4.2 * rows), layout="constrained")


# The baseline
data = load_breast_cancer(as_frame=True)
X = data.data
y = data.target_names[data.target]
X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=0.75, random_state=47)
print(f"always benign: {(y_train == 'benign').mean():.3f}")


# Scaling and descent
def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
    raw = SGDLogisticRegression().fit(X_train, y_train)

descent = scaled(SGDLogisticRegression(record_losses=[1, 10])).fit(X_train, y_train)
print(f"converged on raw columns: {raw.converged_}; on scaled ones: {descent[-1].converged_}")

# Learning rates
fits = []
for rate in [0.001, 0.01, 0.1, 50]:
    batches = SGDLogisticRegression(learning_rate=rate, schedule="constant", batch_size=32, n_epochs=100, tol=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits.append(scaled(batches).fit(X_train, y_train))
    print(f"rate {rate}:", "diverged" if batches.diverged_ else f"{batches.gap_:.0%} above the optimum")

figure, (left, right) = panels()
plot.cost_history(fits, ax=left)
plot.row_losses(descent, ax=right)
figure.savefig("cancer-descent.png")

# Thresholds
model = scaled(LogisticRegression())
out_of_fold = cross_val_predict(model, X_train, y_train, cv=5, method="predict_proba")
table = threshold_table(y_train, out_of_fold, [0.1, 0.3, 0.5, 0.7], miss_cost=5)
print(table[["threshold", "fn", "fp", "recall", "precision", "accuracy", "cost"]].round(3).to_string(index=False))
threshold = best_threshold(y_train, out_of_fold, "cost", miss_cost=5)
print(f"cheapest threshold: {threshold:.2f}")

figure, (left, right) = panels()
plot.probabilities(y_train, out_of_fold, threshold=threshold, ax=left)
plot.metrics_by_threshold(y_train, out_of_fold, threshold=threshold, miss_cost=5, ax=right)
figure.savefig("cancer-thresholds.png")

# The four penalties
for penalty in [None, "l2", "l1", "elasticnet"]:
    candidate = scaled(LogisticRegression(penalty, C=0.1, l1_ratio=0.5))
    with warnings.catch_warnings(action="ignore", category=SeparationWarning):
        held_out = cross_val_score(candidate, X_train, y_train, cv=5).mean()
        fitted = candidate.fit(X_train, y_train).score(X_train, y_train)
    zeros = candidate[-1].coef_table().zero_share
    print(f"{penalty!s:10} training {fitted:.2f}, out of fold {held_out:.2f}, {zeros:.0%} of coefficients zero")

figure, (left, right) = panels()
path = logistic_path(StandardScaler().fit_transform(X_train), y_train)
plot.path(path, feature_names=X.columns, ax=left).set_ylabel("Coefficient, per standard deviation")
plot.coefficients(candidate, top=15, ax=right)
figure.savefig("cancer-penalties.png")

# Grid search
grid = {"model__C": [0.001, 0.01, 0.1, 1, 10], "model__l1_ratio": [0, 0.25, 0.5, 0.75, 1]}
search = GridSearchCV(model, grid, cv=5, scoring="neg_log_loss").fit(X_train, y_train)
tuned = LogisticRegressionCV(l1_ratios=[0, 0.5, 1], standardize=True).fit(X_train, y_train)

figure, (left, right) = panels()
plot.tuning_grid(search, ax=left)
plot.tuning_grid(tuned, ax=right)
figure.savefig("cancer-tuning.png")

# The test rows, once
tuned.set_params(threshold=1 / (1 + 5))
result = evaluate(tuned, X_test, y_test, train=(X_train, y_train), miss_cost=5)
for name in ["recall", "precision", "accuracy"]:
    low, high = result.intervals[name]
    print(f"{name:9} {result.metrics[name]:.2f} ({low:.2f} to {high:.2f})")

figure, axes = panels(rows=2)
for draw, ax in zip([plot.roc, plot.precision_recall, plot.calibration, plot.confusion], axes.flat, strict=True):
    draw(result, ax=ax)

figure.savefig("cancer-evaluation.png")
