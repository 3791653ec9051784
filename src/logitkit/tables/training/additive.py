"""The additive model: a curve for each number, a shrunken effect for each level, and a few pairs.

It sets its own strengths from the evidence in the rows that it is fitted on, so it needs no tuning splits.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from logitkit.additive.fitting import fit_additive, learn_structure
from logitkit.additive.options import AdditiveOptions, resolve_options
from logitkit.additive.structure import Structure
from logitkit.arrays import Floats, Ints
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Rows
from logitkit.data.threads import thread_count
from logitkit.errors import InputError, option
from logitkit.tables.columns.fields import Fields
from logitkit.tables.reading import shown
from logitkit.tables.training.additive_terms import TermColumns
from logitkit.tables.training.choices import TermRequests
from logitkit.tables.training.column_stats import ColumnStats
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.folds import Plan, Split
from logitkit.tables.training.trainer import FeatureMap, Fit, KnownClasses, Trainer


@dataclass(frozen=True)
class _AdditiveFeatures(FeatureMap):
    columns: TermColumns
    structure: Structure

    def matrix(self, fields: Fields) -> Matrix:
        return self.structure.matrix(self.columns.values(fields), self.columns.words(fields))


class AdditiveTrainer(Trainer):
    def __init__(self, examples: Examples, plan: Plan, requests: TermRequests) -> None:
        super().__init__(examples, plan)
        self._requests = _with_table_names(requests, examples)
        # With an effect for its months or weekdays, the risk would go up and down along a monotone date.
        kept = {
            name: values
            for name, values in examples.fields.values.items()
            if name.part in ("value", "time") or name.column not in self._requests.monotone
        }
        self._fields = Fields(examples.fields.n_rows, kept)
        self._held_out: dict[Split, Floats] = {}
        self._streamed: tuple[Ints, ColumnStats] | None = None
        columns = TermColumns.learn(self._fields)
        self._options(columns, has_bands=False)  # raises for a request that cannot be met
        self.check_size(columns.least_width)

    def fit(self, tuning: Sequence[Split]) -> Fit:
        rows = self.training_rows(self.plan.all_folds)
        fields = self._fields.take(rows)
        columns = TermColumns.learn(fields)
        weights = self.examples.weights_of(rows)
        options = self._options(columns, has_bands=True)
        y = self.examples.y[rows]
        fit = fit_additive(columns.values(fields), y, self.n_classes, weights, options, columns.words(fields))
        return Fit(columns.model_of(fit, fields, weights), fit.converged, alpha=None)

    def held_out(self, split: Split, tuning: Sequence[Split], columns: Collection[str] | None = None) -> Floats:
        if columns is not None:
            return self._fit_and_score(split.train, [split.test], self._fields.of_columns(columns))[0]
        if split not in self._held_out:
            sharing = [other for other in self.plan.splits if other.train == split.train]
            scored = self._fit_and_score(split.train, [other.test for other in sharing], self._fields)
            self._held_out.update(zip(sharing, scored, strict=True))
        return self._held_out[split]

    def feature_map(self, folds: frozenset[int], stats: ColumnStats) -> FeatureMap:
        rows = self.training_rows(folds)
        fields = self._fields.take(rows)
        columns = TermColumns.learn(fields, stats)
        self.check_size(columns.least_width)
        options = self._options(columns, has_bands=folds == self.plan.all_folds)
        y = self.examples.y[rows]
        weights = self.examples.weights_of(rows)
        structure = learn_structure(columns.values(fields), y, self.n_classes, weights, options, columns.words(fields))
        self._streamed = rows, stats
        return _AdditiveFeatures(columns, structure)

    def fit_rows(self, features: Any, rows: Rows, tuning: Sequence[Split], is_final: bool) -> Fit:
        assert self._streamed is not None
        sampled, stats = self._streamed
        fit = features.structure.finish(rows)
        model = features.columns.model_of(fit, self._fields.take(sampled), self.examples.weights_of(sampled), stats)
        return Fit(model, fit.converged, alpha=None)

    def _fit_and_score(self, folds: frozenset[int], test_folds: Sequence[int], fields: Fields) -> list[Floats]:
        rows = self.training_rows(folds)
        training = fields.take(rows)
        classes = KnownClasses(self.examples.y[rows], self.n_classes)
        columns = TermColumns.learn(training)
        tests = [fields.take(self.plan.rows(fold)) for fold in test_folds]
        if len(classes) < 2 or not fields.values:
            return [classes.probabilities(None, test.n_rows) for test in tests]
        fit = fit_additive(
            columns.values(training),
            classes.renumbered(self.examples.y[rows]),
            len(classes),
            self.examples.weights_of(rows),
            self._options(columns, has_bands=False),
            columns.words(training),
        )
        scores = (fit.scores(columns.values(test), test.n_rows, columns.words(test)) for test in tests)
        return [classes.probabilities(own, len(own)) for own in scores]

    def _options(self, columns: TermColumns, has_bands: bool) -> AdditiveOptions:
        """The requests by position. Those for a column that is not among `columns` lapse."""
        # A date is asked for by its own name, which stands for its time.
        names = [name.column if name.part in ("value", "time") else name for name in columns.names]
        pairs = self._requests.pairs
        if isinstance(pairs, list):
            pairs = [pair for pair in pairs if set(pair) <= set(names)]
        sources = {name.column: position for position, name in enumerate(columns.names)}
        return resolve_options(
            names,
            [name in columns.categories for name in columns.names],
            pairs=pairs,
            monotone={name: way for name, way in self._requests.monotone.items() if name in names},
            max_columns=self._requests.max_columns,
            sources=[sources[name.column] for name in columns.names],
            bands=has_bands,
            threads=thread_count(None),
        )


def _with_table_names(requests: TermRequests, examples: Examples) -> TermRequests:
    """The requests in the table's own spelling. A column that has no term is refused."""
    roles = {column.name: column for column in examples.columns}

    def find(typed: str, asked_by: str) -> str:
        name = examples.table.find(str(typed))
        if name not in roles:
            raise InputError(f"{option(asked_by)} names {shown(name)}, which is the target.")
        if roles[name].role not in ("numeric", "categorical", "date"):
            raise InputError(
                f"{option(asked_by)} names {shown(name)}, which has no curve or levels, as its role is "
                f"{roles[name].role} ({roles[name].reason}). {option('roles', {name: 'ROLE'})} sets a role."
            )
        return name

    pairs = requests.pairs
    if isinstance(pairs, list):
        pairs = [tuple(find(name, "pairs") for name in pair) for pair in pairs]
    monotone = {find(name, "monotone"): way for name, way in requests.monotone.items()}
    return replace(requests, pairs=pairs, monotone=monotone)
