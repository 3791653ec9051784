"""The scikit-learn estimators, and how they predict and are pickled."""
