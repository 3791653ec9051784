"""Losses, defined on the scores alone."""

from logitkit.data.rows import Rows
from logitkit.objective.losses.base import Loss
from logitkit.objective.losses.binomial import Binomial
from logitkit.objective.losses.multinomial import Multinomial
from logitkit.objective.losses.soft_labels import SoftBinomial, SoftMultinomial

__all__ = ["Binomial", "Loss", "Multinomial", "loss_for"]


def loss_for(rows: Rows) -> Loss:
    """The log-loss that suits these rows' labels."""
    n_classes = len(rows.class_weights)
    if rows.has_soft_labels:
        return SoftBinomial() if n_classes == 2 else SoftMultinomial(n_classes)
    return Binomial() if n_classes == 2 else Multinomial(n_classes)
