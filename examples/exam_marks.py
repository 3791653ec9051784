"""The idea of logistic regression, on two generated exam marks. Saves its pictures in the working folder."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitkit import LogisticRegression, SGDLogisticRegression, logistic_gradient, logistic_loss, plot, sigmoid

rng = np.random.default_rng(0)
marks = pd.DataFrame(rng.uniform(30, 100, (120, 2)), columns=["Exam 1", "Exam 2"])
admitted = rng.random(120) < sigmoid(0.12 * marks["Exam 1"] + 0.08 * marks["Exam 2"] - 13)
outcome = np.where(admitted, "success", "failure")

plot.sigmoid().figure.savefig("exam-sigmoid.png")

X = StandardScaler().fit_transform(marks)
y = admitted.astype(float)
print(f"cost of guessing: {logistic_loss([0, 0, 0], X, y):.4f}")


def descend(X, y, learning_rate, n_epochs):
    rows = np.column_stack([np.ones(len(X)), X])  # the 1 multiplies the intercept
    theta = np.zeros(rows.shape[1])
    costs = []
    for _ in range(n_epochs):
        p = 1 / (1 + np.exp(-rows @ theta))
        costs.append(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
        gradient = rows.T @ (p - y) / len(y)
        theta -= learning_rate * gradient
    return theta, costs


theta, costs = descend(X, y, learning_rate=1.0, n_epochs=100)
descent = SGDLogisticRegression(
    penalty=None, learning_rate=1.0, schedule="constant", batch_size=None, n_epochs=100, tol=0, record_coefs=True
)
pipeline = make_pipeline(StandardScaler(), descent).fit(marks, outcome)
np.testing.assert_allclose(descent.cost_history_, costs)
np.testing.assert_allclose(np.r_[descent.intercept_, descent.coef_[0]], theta)

newton = minimize(logistic_loss, np.zeros(3), args=(X, y), jac=logistic_gradient, method="TNC")
exact = LogisticRegression(penalty=None).fit(X, y)
print("by hand:", theta.round(2))
print("SciPy:  ", newton.x.round(2))
print("exact:  ", np.r_[exact.intercept_, exact.coef_[0]].round(2))

plot.cost_surface(pipeline, marks, outcome)[0].figure.savefig("exam-surface.png")

model = LogisticRegression().fit(marks, outcome)
student = pd.DataFrame({"Exam 1": [70], "Exam 2": [65]})
print(f"P({model.classes_[1]}) = {model.predict_proba(student)[0, 1]:.2f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11.6, 4.2), layout="constrained")
plot.cost_history({"NumPy": costs, "logitkit": descent}, ax=left)
plot.decision_boundary(model, marks, outcome, ax=right)
figure.savefig("exam-boundary.png")
