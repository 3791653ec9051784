"""Odds ratios with their uncertainty, from a formula.

`formula` turns a formula, a table and the options into a `Sample` and a `Design`. `models` rewrites the design's
columns in a well-conditioned `Basis`, and there maximises the `Likelihood` that the study calls for, which gives a
`Fit`. `results` draws everything else from that, and only when asked.
"""

from logitkit.inference.api import infer
from logitkit.inference.results.documents import PublicationTable
from logitkit.inference.results.result import Inference
from logitkit.inference.results.summary import Summary

__all__ = ["Inference", "PublicationTable", "Summary", "infer"]
