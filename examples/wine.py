"""Three ways to handle three classes. Saves its picture in the working folder."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, train_test_split

from logitkit import LogisticRegression, LogisticRegressionCV, evaluate, plot

data = load_wine(as_frame=True)
y = data.target_names[data.target]
X_train, X_test, y_train, y_test = train_test_split(data.data, y, train_size=0.75, random_state=47)

Cs = np.logspace(-2, 2, 9)
one_setting = LogisticRegression(multi_class="ovr", standardize=True)
ways = {
    "one against the rest, each tuned": LogisticRegressionCV(multi_class="ovr", standardize=True, cv=3),
    "one against the rest, one setting": GridSearchCV(one_setting, {"C": Cs}, cv=3, scoring="neg_log_loss"),
    "multinomial": LogisticRegressionCV(standardize=True, cv=3),
}
for name, model in ways.items():
    result = evaluate(model.fit(X_train, y_train), X_test, y_test)
    low, high = result.intervals["accuracy"]
    print(f"{name:34} accuracy {result.accuracy:.2f} ({low:.2f} to {high:.2f})")

pair = X_train[["alcohol", "flavanoids"]]
figure, (left, right) = plt.subplots(1, 2, figsize=(11.6, 4.2), layout="constrained")
plot.decision_boundary(LogisticRegression(standardize=True).fit(pair, y_train), pair, y_train, ax=left)
plot.confusion(result, ax=right)
figure.savefig("wine.png")
