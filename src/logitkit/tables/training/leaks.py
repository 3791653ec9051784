"""Warn of a column that is too good to be true, by fitting again with it alone and without it."""

from collections.abc import Mapping, Sequence

import numpy as np

from logitkit.arrays import Floats
from logitkit.evaluation import Evaluation, evaluate_probabilities
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import shown
from logitkit.tables.scoring.assessment import entropy, has_signal
from logitkit.tables.training.folds import Split
from logitkit.tables.training.search import Search

_SUSPECTS = 3
_ENOUGH_OF_RAREST_CLASS = 200
_ALMOST_PERFECT_AUC = 0.99
# A column dominates if, without it, half the model's gain in log-loss is gone and it ranks much worse.
_DOMINANT_SHARE = 0.5
_DOMINANT_AUC = 0.1
_ADVICE = "If it is known only after the outcome, these figures are too good: leave it out with --ignore."


def leak_warnings(
    search: Search, alphas: Mapping[Split, float], columns: Sequence[ColumnRole], strongest_first: Sequence[str]
) -> list[str]:
    """Check the strongest columns on the test folds of `alphas`, or on as many of them as settle the matter."""
    used = {column.name: column for column in columns if column.is_used}
    suspects = [name for name in strongest_first if name in used][:_SUSPECTS]
    if len(used) == 1 and any(column.role == "text" for column in used.values()):
        return []  # words that give the class away are the very job of a text classifier
    splits: list[Split] = []
    for split in alphas:
        splits.append(split)
        y = np.concatenate([search.y[search.plan.rows(split.test)] for split in splits])
        counts = np.bincount(y, minlength=search.n_classes)
        if counts.min() >= _ENOUGH_OF_RAREST_CLASS:
            break

    def using(names: Sequence[str] | None) -> Evaluation:
        probabilities: Floats = np.vstack([search.held_out(split, alphas[split], names) for split in splits])
        return evaluate_probabilities(y, probabilities, classes=np.arange(search.n_classes))

    whole = using(None)
    if not suspects or not has_signal(whole):
        return []
    if whole.roc_auc >= _ALMOST_PERFECT_AUC - 0.02:
        alone = {name: using([name]).roc_auc for name in suspects}
        if perfect := [name for name, auc in alone.items() if auc >= _ALMOST_PERFECT_AUC]:
            return [
                f"Column {shown(name)} alone predicts the target almost perfectly (AUC {alone[name]:.3f}). {_ADVICE}"
                for name in perfect
            ]
    if len(used) < 3:  # of two columns, one is nearly always the larger half
        return []
    without = using([name for name in used if name != suspects[0]])
    gain = entropy(counts) - whole.log_loss
    if without.log_loss - whole.log_loss < _DOMINANT_SHARE * gain or whole.roc_auc - without.roc_auc < _DOMINANT_AUC:
        return []
    return [
        f"Column {shown(suspects[0])} dominates all the others: without it, AUC falls from about {whole.roc_auc:.2f} "
        f"to {without.roc_auc:.2f}. {_ADVICE}"
    ]
