"""Choose the penalty's strength by log-loss, with everything that is learned from the data learned inside each fold."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from scipy import special
from sklearn.exceptions import ConvergenceWarning

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError, SeparationWarning
from logitkit.estimators.logistic import LogisticRegression
from logitkit.estimators.path import logistic_path
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.columns.encodings import CategoryEncoding, NumberEncoding
from logitkit.tables.columns.fields import Fields
from logitkit.tables.scoring.settings import Penalty
from logitkit.tables.training.folds import Plan, Split
from logitkit.tuning.choice import gaining_edges

MAX_COEFFICIENTS = 20_000_000
TUNING_TOL = 1e-4
_NEARLY_EQUAL = 5e-4  # as a share of the log-loss


def strength_grid(n_rows: int, l1_ratio: float) -> list[Floats]:
    """The alphas to try, strongest first: a first stretch, then two more that are tried only while they gain.

    The features have scale 1, so a loss summed over n rows curves by at most n / 4 and slopes by at most n / 2 along
    each. The grid starts where the penalty outweighs that. It never looks at a label, so folds can share it.
    """
    per_decade = 3 if l1_ratio else 2
    strongest = min(2 * n_rows, n_rows / (2 * l1_ratio)) if l1_ratio else 2 * n_rows
    steps = np.arange(np.ceil(np.log10(strongest) * per_decade), -4 * per_decade - 1, -1)
    edges = [np.count_nonzero(steps >= -decades * per_decade) for decades in (0.5, 2)]
    return np.split(10.0 ** (steps / per_decade), edges)


def suits_dense(encoder: Encoder) -> bool:
    """Whether a dense matrix is mostly filled. One run keeps to one kind, as each kind compiles its own kernels."""
    if not all(isinstance(encoding, NumberEncoding | CategoryEncoding) for encoding in encoder.encodings):
        return False
    return encoder.width <= 2 * len(encoder.encodings)


@dataclass
class _Path:
    """The fits on one set of folds, by stretch of the grid, and their summed log-loss on other folds."""

    encoder: Encoder
    fits: list[LinearModel] = field(default_factory=list)
    losses: dict[int, list[float]] = field(default_factory=dict)


class Search:
    """Fits on the folds of a plan. Each set of folds is fitted once, whichever splits ask for it."""

    def __init__(self, fields: Fields, y: Ints, plan: Plan, penalty: Penalty, on_fit: Callable[[], None]) -> None:
        self.fields, self.y, self.plan, self.penalty = fields, y, plan, penalty
        self.n_classes = int(y.max()) + 1
        self._on_fit = on_fit
        self._encoder_of_all = Encoder.learn(fields)
        self._dense = suits_dense(self._encoder_of_all)
        self._stretches = strength_grid(len(y), penalty.l1_ratio)
        self._alphas: list[float] = np.concatenate(self._stretches).tolist()
        self._paths: dict[frozenset[int], _Path] = {}
        if (size := self._encoder_of_all.width * (self.n_classes if self.n_classes > 2 else 1)) > MAX_COEFFICIENTS:
            raise InputError(
                f"The model would have {size:,} coefficients; the limit is {MAX_COEFFICIENTS:,}. "
                "Leave out some columns with --ignore, or merge some classes with --map."
            )

    def best_alpha(self, splits: Sequence[Split]) -> float:
        """The strength with the least log-loss over these splits. Of near equals, the strongest and steadiest wins."""
        if self.penalty.alpha is not None:
            return self.penalty.alpha
        count = 0
        for stretch in self._stretches:
            count += len(stretch)
            losses = np.sum([self._losses(split, count) for split in splits], axis=0)
            if not gaining_edges(-losses[None])[1]:
                break
        return float(self._alphas[np.argmax(losses <= (1 + _NEARLY_EQUAL) * losses.min())])

    def held_out(self, split: Split, alpha: float, columns: Sequence[str] | None = None) -> Floats:
        """The probabilities of a split's test rows, from its training rows; with `columns`, from those alone."""
        fields = self.fields if columns is None else self.fields.of_columns(columns)
        path = self._paths.get(split.train) if columns is None else None
        if path is not None and self._alphas.index(alpha) < len(path.fits):
            fit = path.fits[self._alphas.index(alpha)]
        else:
            rows = self.plan.rows(*split.train)
            training = fields.take(rows)
            (fit,) = self._fit_quietly(Encoder.learn(training), training, self.y[rows], [alpha])
        return fit.probabilities(fit.encoder.encode(fields.take(self.plan.rows(split.test)), self._dense))

    def refit(self, alpha: float) -> tuple[LinearModel, bool]:
        """The exact fit on all rows, and whether it converged."""
        encoder = self._encoder_of_all
        if not encoder.width:
            return self._fit_quietly(encoder, self.fields, self.y, [alpha])[0], True
        estimator = LogisticRegression(alpha=alpha, l1_ratio=self.penalty.l1_ratio)
        with _without_solver_warnings():
            estimator.fit(encoder.encode(self.fields, self._dense), self.y)
        return encoder.centred(estimator.coef_, estimator.intercept_), bool(estimator.converged_)

    def _losses(self, split: Split, count: int) -> list[float]:
        path = self._paths.get(split.train)
        if path is None or len(path.fits) < count:
            rows = self.plan.rows(*split.train)
            training = self.fields.take(rows)
            if path is None:
                path = self._paths[split.train] = _Path(Encoder.learn(training))
                self._on_fit()
            path.fits += self._fit_quietly(path.encoder, training, self.y[rows], self._alphas[len(path.fits) : count])
        losses = path.losses.setdefault(split.test, [])
        if len(losses) < count:
            rows = self.plan.rows(split.test)
            features = path.encoder.encode(self.fields.take(rows), self._dense)
            losses += [_summed_loss(fit.scores(features), self.y[rows]) for fit in path.fits[len(losses) : count]]
        return losses[:count]

    def _fit_quietly(self, encoder: Encoder, fields: Fields, y: Ints, alphas: Sequence[float]) -> list[LinearModel]:
        """A fit at each strength. A class that these rows lack gets no coefficients, and half a row's probability."""
        counts = np.bincount(y, minlength=self.n_classes)
        present = np.flatnonzero(counts)
        coefs = np.zeros((len(alphas), self.n_classes, encoder.width))
        intercepts = np.tile(np.log(np.maximum(counts, 0.5) / len(y)), (len(alphas), 1))
        if encoder.width and len(present) > 1:
            with _without_solver_warnings():
                path = logistic_path(
                    encoder.encode(fields, self._dense),
                    y,
                    alphas=alphas,
                    l1_ratio=self.penalty.l1_ratio,
                    tol=TUNING_TOL,
                )
            fitted = present[1:] if len(present) == 2 else present
            intercepts[:, present] = 0
            coefs[:, fitted] = np.reshape(path.coefs, (len(alphas), len(fitted), -1))
            intercepts[:, fitted] = np.reshape(path.intercepts, (len(alphas), -1))
        if self.n_classes == 2:
            coefs, intercepts = np.diff(coefs, axis=1), np.diff(intercepts, axis=1)
        return [encoder.centred(coef, intercept) for coef, intercept in zip(coefs, intercepts, strict=True)]


def _summed_loss(scores: Floats, y: Ints) -> float:
    if scores.shape[1] == 1:
        return float(-special.log_expit(np.where(y, scores[:, 0], -scores[:, 0])).sum())
    return float(-special.log_softmax(scores, axis=1)[np.arange(len(y)), y].sum())


@contextmanager
def _without_solver_warnings() -> Iterator[None]:
    """They speak of numbered features and of folds. The refit's own outcome is reported in the table's terms."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", SeparationWarning)
        yield
