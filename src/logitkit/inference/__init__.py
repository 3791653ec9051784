"""Odds ratios with their uncertainty, from a formula.

A formula and a table become a `Sample` (formula.py, columns.py, outcome.py, design.py, sample.py). Its columns are
rewritten in a well-conditioned `Basis`, in which the `Likelihood` is maximised (estimation.py). `Inference` draws
everything else from that estimate, and only when asked.
"""

from logitkit.inference.api import infer
from logitkit.inference.results.result import Inference
from logitkit.inference.results.summary import Summary

__all__ = ["Inference", "Summary", "infer"]
