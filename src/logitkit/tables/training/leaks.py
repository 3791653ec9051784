"""Warn of a column that is too good to be true, by fitting again with it alone and without it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from logitkit.errors import option
from logitkit.evaluation import Evaluation, evaluate_probabilities
from logitkit.tables.columns.drivers import Driver
from logitkit.tables.reading import shown
from logitkit.tables.scoring.assessment import entropy, has_signal
from logitkit.tables.training.folds import Split
from logitkit.tables.training.trainer import Trainer

_SUSPECTS = 3
_ENOUGH_OF_RAREST_CLASS = 200
_ALMOST_PERFECT_AUC = 0.99
_WORTH_TRYING_ALONE = 0.97  # the whole model's AUC
_LOSS_LEFT_BY_A_LEAK = 0.25  # as a share of the baseline's; among many classes, any good model has a high AUC
_WORTH_TRYING_WITHOUT = 1 / 3  # the strongest column's share of the variance of the log-odds
_RIVAL = 0.5  # as a share of the strongest column's variance
# A column dominates if, without it, half the model's gain in log-loss is gone and it ranks much worse.
_DOMINANT_SHARE = 0.5
_DOMINANT_AUC = 0.1


def leak_warnings(
    trainer: Trainer, tests: Mapping[Split, Sequence[Split]], drivers: Sequence[Driver], known_auc: float | None
) -> list[str]:
    """Check the strongest columns on the `tests`, each with its tuning, or on as many as settle the matter.

    `known_auc` is the whole model's on the training file's own folds, if it was tested there. It can spare a fit.
    """
    examples = trainer.examples
    used = {column.name: column for column in examples.columns if column.is_used}
    drivers = [driver for driver in drivers if driver.column in used]
    if not drivers or [column.role for column in used.values()] == ["text"]:
        return []  # words that give the class away are the very job of a text classifier
    variances = np.square([driver.weight for driver in drivers])
    # Of two columns, one is nearly always the larger half.
    has_rival = len(variances) > 1 and variances[1] > _RIVAL * variances[0]
    may_dominate = len(used) > 2 and not has_rival and variances[0] >= _WORTH_TRYING_WITHOUT * variances.sum()
    if not may_dominate and known_auc is not None and known_auc < _WORTH_TRYING_ALONE:
        return []
    splits = _enough_splits(trainer, list(tests))
    rows = np.concatenate([trainer.plan.rows(split.test) for split in splits])

    def using(names: Collection[str] | None) -> Evaluation:
        probabilities = np.vstack([trainer.held_out(split, tests[split], names) for split in splits])
        classes = np.arange(trainer.n_classes)
        weights = examples.weights_of(rows)
        return evaluate_probabilities(examples.y[rows], probabilities, classes=classes, sample_weight=weights)

    whole = using(None)
    if not has_signal(whole):
        return []
    advice = (
        "That is fine if it is known when you predict. If it is known only after the outcome, these figures are too "
        f"good: leave it out with {option('ignore')}."
    )
    baseline = entropy(examples.class_totals(rows))
    leaves_little = trainer.n_classes == 2 or whole.log_loss < _LOSS_LEFT_BY_A_LEAK * baseline
    if whole.roc_auc >= _WORTH_TRYING_ALONE and leaves_little:
        suspects = [driver.column for driver in drivers[:_SUSPECTS]]
        alone = {
            name: using([name]).roc_auc for name in suspects if trainer.best_auc_alone(name) >= _WORTH_TRYING_ALONE
        }
        if perfect := [name for name, auc in alone.items() if auc >= _ALMOST_PERFECT_AUC]:
            return [
                f"Column {shown(name)} alone predicts the target almost perfectly (AUC {alone[name]:.3f}). {advice}"
                for name in perfect
            ]
    if not may_dominate:
        return []
    strongest = drivers[0].column
    without = using(used.keys() - {strongest})
    gain = baseline - whole.log_loss
    if without.log_loss - whole.log_loss < _DOMINANT_SHARE * gain or whole.roc_auc - without.roc_auc < _DOMINANT_AUC:
        return []
    return [
        f"Column {shown(strongest)} dominates all the others: without it, AUC falls from about {whole.roc_auc:.2f} "
        f"to {without.roc_auc:.2f}. {advice}"
    ]


def _enough_splits(trainer: Trainer, splits: list[Split]) -> list[Split]:
    counts = np.zeros(trainer.n_classes)
    for number, split in enumerate(splits, 1):
        counts += np.bincount(trainer.examples.y[trainer.plan.rows(split.test)], minlength=trainer.n_classes)
        if counts.min() >= _ENOUGH_OF_RAREST_CLASS:
            return splits[:number]
    return splits
