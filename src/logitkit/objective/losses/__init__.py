"""Losses, defined on the scores alone."""

from logitkit.data.rows import Rows
from logitkit.objective.losses.base import Loss
from logitkit.objective.losses.binomial import Binomial
from logitkit.objective.losses.multinomial import Multinomial

__all__ = ["Binomial", "Loss", "Multinomial", "loss_for"]


def loss_for(rows: Rows) -> Loss:
    """The log-loss that suits these rows' labels."""
    n_classes = len(rows.class_weights)
    return Binomial() if n_classes == 2 else Multinomial(n_classes)
