"""Odds ratios with their uncertainty, from a formula.

`formula` turns a formula, a table and the options into a `StudySample` and a `Design`. `models` rewrites the design's
columns in a well-conditioned `Basis`, and there maximises the `Likelihood` that the study calls for, which gives a
`StudyFit`. `results` draws everything else from that, and only when asked.

A new design is a subclass of `Likelihood` in `models`, with its value, gradient and information, and a line in
`models/fit.py`. It then has the shared maximiser, the test for separation, the refits and the tables.
"""

from logitkit.inference.api import infer
from logitkit.inference.results.documents import PublicationTable
from logitkit.inference.results.result import Inference
from logitkit.inference.results.summary import Summary

__all__ = ["Inference", "PublicationTable", "Summary", "infer"]
