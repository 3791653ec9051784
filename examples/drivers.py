"""Where straight lines fail and curves do not, on generated drivers. Saves its picture in the working folder."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from logitkit import AdditiveLogisticRegression, LogisticRegression, evaluate, plot, sigmoid

rng = np.random.default_rng(0)
age = rng.uniform(18, 85, 8000)
distance = rng.uniform(2, 30, 8000)  # in thousands of kilometres a year
true_effect = ((age - 52) / 20) ** 2
claimed = rng.random(8000) < sigmoid(true_effect + 0.08 * distance - 3.5)
drivers = pd.DataFrame({"age": age, "distance": np.where(rng.random(8000) < 0.05, -999, distance)})
X_train, X_test, y_train, y_test = train_test_split(drivers, np.where(claimed, "yes", "no"), random_state=0)

straight = LogisticRegression().fit(X_train, y_train)
curved = AdditiveLogisticRegression().fit(X_train, y_train)
for name, model in [("straight lines", straight), ("curves", curved)]:
    print(f"{name:14} AUC {evaluate(model, X_test, y_test).roc_auc:.2f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11.6, 4.2), layout="constrained")
plot.effect(curved, "age", ax=left)
plot.effect(curved, "distance", ax=right)
figure.savefig("drivers.png")
