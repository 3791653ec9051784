"""The scikit-learn estimators, and the checks on what users pass to them."""
