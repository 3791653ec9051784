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

# Odds and the sigmoid
for z in [-2, 0, 2]:
    print(f"log-odds {z:2}: odds {np.exp(z):.2f}, probability {sigmoid(z):.2f}")

plot.sigmoid().figure.savefig("exam-sigmoid.png")

# Likelihood and log-loss
X = StandardScaler().fit_transform(marks)  # each mark, in standard deviations from its mean
y = admitted.astype(float)
loss = logistic_loss([0, 0, 0], X, y)
print(f"guessing: likelihood {0.5**120:.1e}, loss {loss:.4f}, exp(-120 * loss) {np.exp(-120 * loss):.1e}")


# Gradient descent
def descend(X, y, learning_rate, n_epochs):
    rows = np.column_stack([np.ones(len(X)), X])  # the 1 multiplies the intercept
    theta = np.zeros(rows.shape[1])
    losses = []
    for _ in range(n_epochs):
        p = 1 / (1 + np.exp(-rows @ theta))
        losses.append(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
        gradient = rows.T @ (p - y) / len(y)
        theta -= learning_rate * gradient
    return theta, losses


theta, losses = descend(X, y, learning_rate=1.0, n_epochs=100)

descent = SGDLogisticRegression(
    penalty=None, learning_rate=1.0, schedule="constant", batch_size=None, n_epochs=100, tol=0, record_coefs=True
)
pipeline = make_pipeline(StandardScaler(), descent).fit(marks, outcome)
print("the same losses:", np.allclose(descent.cost_history_, losses))

newton = minimize(logistic_loss, np.zeros(3), args=(X, y), jac=logistic_gradient, method="TNC")
exact = LogisticRegression(penalty=None).fit(X, y)
print("by hand:", theta.round(2))
print("SciPy:  ", newton.x.round(2))
print("exact:  ", np.r_[exact.intercept_, exact.coef_[0]].round(2))

left, right = plot.cost_surface(pipeline, marks, outcome, start=(-6, -3))
left.figure.savefig("exam-surface.png")

# What a coefficient means
model = LogisticRegression(penalty=None).fit(marks, outcome)
slope = model.coef_[0, 0]
print(f"Exam 1: coefficient {slope:.3f}, odds ratio {np.exp(slope):.2f} a mark, {np.exp(10 * slope):.2f} for ten")

students = pd.DataFrame({"Exam 1": [60, 70, 80, 90], "Exam 2": 65})
for mark, p in zip(students["Exam 1"], model.predict_proba(students)[:, 1], strict=True):
    print(f"{mark} marks: probability {p:.2f}, odds {p / (1 - p):.2f}")

# The decision boundary
figure, (left, right) = plt.subplots(1, 2, figsize=(11.6, 4.2), layout="constrained")
plot.cost_history({"NumPy": losses, "logitkit": descent}, ax=left)
plot.decision_boundary(model, marks, outcome, ax=right)
figure.savefig("exam-boundary.png")
