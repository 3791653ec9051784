"""Matched sets: the exact likelihood of which rows are the cases, given how many cases each set has."""

import operator

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.threads import fold, thread_count
from logitkit.errors import InputError, option
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models import engine
from logitkit.inference.models.groups import runs_of_groups, within_group_pairs
from logitkit.inference.models.likelihood import Classification, Likelihood
from logitkit.kernels.strata import conditional_sums

# A set needs two numbers for each of its rows and each count of cases.
_MOST_STATES = 25_000_000
_MOST_CELLS_WRITTEN_OUT = 100_000_000


class ConditionalLikelihood(Likelihood):
    """Counts are written out as single rows. Every set must have both a case and a control."""

    title = "conditional logistic regression (matched sets)"

    def __init__(self, Z: Floats, sample: StudySample) -> None:
        super().__init__(Z, sample)
        sets = sample.groupings[0].codes
        sizes = np.bincount(sets, sample.draws).astype(np.intp)
        n_cases = np.bincount(sets, sample.successes).astype(np.intp)
        # The work grows with the number of cases. Where controls are fewer, the two swap roles and the scores sign.
        is_swapped = 2 * n_cases > sizes
        self._n_cases = np.where(is_swapped, sizes - n_cases, n_cases)
        _check_sizes(sample, sizes, self._n_cases, Z.shape[1])
        self._starts = np.concatenate([[0], np.cumsum(sizes)])

        taken, targets = engine.single_draws(sample)
        rows, labels = np.arange(len(Z))[taken], targets.labels
        if targets.weights.size:
            repeats = targets.weights.astype(np.intp)
            rows, labels = np.repeat(rows, repeats), np.repeat(labels, repeats)
        by_set = np.argsort(sets[rows], kind="stable")
        rows = rows[by_set]
        signs = np.where(is_swapped[sets[rows]], -1.0, 1.0)
        self._is_case = np.where(signs > 0, labels[by_set], 1.0 - labels[by_set])
        self._rows = np.multiply(Z[rows] - Z[_plainest_rows(Z, sets)[sets[rows]]], signs[:, None], order="C")
        self._offset = 0.0 if sample.offset is None else signs * sample.offset[rows]

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        chances = np.empty(len(self._rows))
        value = self._sums(theta, chances, wants_information=False)[0]
        return (float(value), (self._is_case - chances) @ self._rows) if np.isfinite(value) else (-np.inf, 0 * theta)

    def information(self, theta: Floats) -> Floats:
        return self._sums(theta, np.empty(len(self._rows)), wants_information=True)[1:].reshape(self.size, self.size)

    def as_classification(self, X: Floats, has_intercept: bool, theta: Floats) -> Classification:
        return within_group_pairs(self.sample, X, self.scores(theta)[:, 0])

    def _sums(self, theta: Floats, chances: Floats, *, wants_information: bool) -> Floats:
        """The value, and then the entries of the information if it is wanted."""
        scores = self._rows @ theta + self._offset

        def of_run(run: tuple[int, int]) -> Floats:
            first, end = run
            information = np.zeros((self.size, self.size) if wants_information else (0, 0))
            starts, n_cases = self._starts[first : end + 1], self._n_cases[first:end]
            value = conditional_sums(starts, n_cases, self._is_case, scores, self._rows, chances, information)
            return np.append(value, information)

        return fold(of_run, runs_of_groups(self._starts), operator.add, thread_count(None))


def _plainest_rows(Z: Floats, sets: Ints) -> Ints:
    """Each set's row nearest to its mean. Measured from there, the others keep their digits beside an outlier."""
    distances = np.einsum("ij,ij->i", Z, Z)
    least = np.full(sets.max() + 1, np.inf)
    np.minimum.at(least, sets, distances)
    nearest = np.flatnonzero(distances == least[sets])
    plainest = np.empty(len(least), np.intp)
    plainest[sets[nearest]] = nearest
    return plainest


def _check_sizes(sample: StudySample, sizes: Ints, n_cases: Ints, width: int) -> None:
    sets = sample.groupings[0]
    states = sizes * (n_cases + 1.0)
    is_written_out = sizes.sum() > len(sample)
    if states.max() > _MOST_STATES or (is_written_out and sizes.sum() * width > _MOST_CELLS_WRITTEN_OUT):
        largest = int(states.argmax())
        raise InputError(
            f"The set {str(sets.labels[largest])!r} has {sizes[largest]:,} observations, too many for the exact "
            f"conditional likelihood. With sets so large, {option('absorb', sets.source or ...)} gives the same answer."
        )
    if sample.weights is not None and sample.weights.max() > 1:
        a_weight_of_each_set = np.empty(len(sizes))
        a_weight_of_each_set[sets.codes] = sample.weights
        if "weights" in sample.sources and np.array_equal(a_weight_of_each_set[sets.codes], sample.weights):
            raise InputError(
                "The weights are the same throughout each set. If they count whole sets, write each set out that many "
                "times, under numbers of its own. If they count the rows within one set, use "
                f"{option('frequency_weights', sample.sources['weights'] or ...)}."
            )
