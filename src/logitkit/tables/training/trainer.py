"""What the pipeline asks of a kind of model, whether linear or additive."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from logitkit.arrays import Floats, Ints
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Rows
from logitkit.errors import InputError, option
from logitkit.tables.columns.encoder import LinearModel
from logitkit.tables.columns.fields import Fields
from logitkit.tables.training.column_stats import ColumnStats
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.folds import Plan, Split

MAX_COEFFICIENTS = 20_000_000


class Fit(NamedTuple):
    """`alpha` is the linear model's strength. The additive model has one for each term, and so None."""

    model: LinearModel
    converged: bool
    alpha: float | None


class FeatureMap(ABC):
    """Turns any rows into a matrix, with a centre of zero. It pickles, to be sent to where the rows are."""

    @property
    def level_groups(self) -> Sequence[slice]:
        """Runs of features that sum to one in every row."""
        return ()

    @abstractmethod
    def matrix(self, fields: Fields) -> Matrix: ...


class Trainer(ABC):
    """Fits on the folds of a plan. All that a fit learns, it learns from its own folds and its `tuning` splits."""

    def __init__(self, examples: Examples, plan: Plan) -> None:
        self.examples = examples
        self.plan = plan
        self.n_classes = len(examples.classes)

    @abstractmethod
    def fit(self, tuning: Sequence[Split]) -> Fit:
        """The exact fit on all the examples."""

    @abstractmethod
    def held_out(self, split: Split, tuning: Sequence[Split], columns: Collection[str] | None = None) -> Floats:
        """The probabilities of a split's test rows, from its training rows; with `columns`, from those alone."""

    @abstractmethod
    def feature_map(self, folds: frozenset[int], stats: ColumnStats) -> FeatureMap:
        """For a fit on more rows than the examples: those that `stats` counted, of which `folds` are a sample."""

    @abstractmethod
    def fit_rows(self, features: FeatureMap, rows: Rows, tuning: Sequence[Split], is_final: bool) -> Fit:
        """The optimum on rows that `features` made. A fit that is only tested may stop a little short of it."""

    def best_auc_alone(self, column: str) -> float:
        """A limit, found without a fit, on the AUC of a model of this one column."""
        return 1.0

    def training_rows(self, folds: frozenset[int]) -> Ints:
        """A row of weight zero teaches nothing, not even a knot or a level."""
        rows = self.plan.rows(*folds)
        weights = self.examples.weights_of(rows)
        return rows if weights is None else rows[weights > 0]

    def check_size(self, n_features: int) -> None:
        size = n_features * (self.n_classes if self.n_classes > 2 else 1)
        if size > MAX_COEFFICIENTS:
            raise InputError(
                f"The model would have {size:,} coefficients; the limit is {MAX_COEFFICIENTS:,}. Leave out some "
                f"columns with {option('ignore')}, or merge some classes with {option('label_map')}."
            )


class KnownClasses:
    """The classes that some training rows have. One that they lack gets no effects, and half a row's probability."""

    def __init__(self, y: Ints, n_classes: int) -> None:
        counts = np.bincount(y, minlength=n_classes)
        self.present = np.flatnonzero(counts)
        self._log_shares = np.log(np.maximum(counts, 0.5) / max(len(y), 1))

    def __len__(self) -> int:
        return len(self.present)

    def renumbered(self, y: Ints) -> Ints:
        """Positions among the known classes, and -1 for any other."""
        positions = np.full(len(self._log_shares), -1, np.int32)
        positions[self.present] = np.arange(len(self.present))
        return positions[y]

    def probabilities(self, scores: Floats | None, n_rows: int) -> Floats:
        """Of every class, from the scores of a fit on the known ones, or None if there was nothing to fit."""
        logs = np.tile(self._log_shares, (n_rows, 1))
        if scores is not None:
            if scores.shape[1] == 1:
                scores = np.column_stack([np.zeros(n_rows), scores])
            logs[:, self.present] = special.log_softmax(scores, axis=1)
        return np.asarray(special.softmax(logs, axis=1))
