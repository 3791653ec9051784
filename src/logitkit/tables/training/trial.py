"""Turn a trainer's fits into decisions, a model file, and figures on rows that they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np

from logitkit.arrays import Ints
from logitkit.errors import InputError, option
from logitkit.evaluation import Evaluation, best_threshold
from logitkit.tables.columns.copies import KnownRows
from logitkit.tables.columns.encoder import Encoder
from logitkit.tables.columns.schema import ColumnRole, Training
from logitkit.tables.model import DataWarning, Model
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.assessment import baseline_warnings, measure
from logitkit.tables.scoring.scorer import decide
from logitkit.tables.training.base_rate import RateCorrection
from logitkit.tables.training.choices import Choices, files_of
from logitkit.tables.training.dataset import Dataset, Predictions
from logitkit.tables.training.folds import Plan, Split
from logitkit.tables.training.splitting.scheme import Splitter
from logitkit.tables.training.trainer import Fit, Trainer


class Decisions(NamedTuple):
    """A test fold's predictions, and the class that each row is given."""

    predictions: Predictions
    predicted: Ints


class Figures(NamedTuple):
    evaluation: Evaluation
    method: str
    warnings: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Trial:
    dataset: Dataset
    splitter: Splitter
    choices: Choices

    @cached_property
    def correction(self) -> RateCorrection:
        return RateCorrection.of(self.choices.base_rate, self.dataset.class_totals())

    def hold_out(self, trainer: Trainer, split: Split, tuning: Sequence[Split]) -> Decisions:
        """A test fold is scored with the settings and the threshold that its own training rows chose."""
        predictions = self._corrected(self.dataset.predict(trainer, split, tuning))
        return Decisions(predictions, decide(predictions.probabilities, self._threshold(trainer, tuning)))

    def model_file(self, trainer: Trainer, fit: Fit) -> ModelFile:
        examples = self.dataset.sample
        choices = self.choices
        scheme = self.splitter.scheme
        is_binary = len(examples.classes) == 2
        training = Training(
            source=self.dataset.name,
            rows=self.dataset.n_rows,
            kind="additive" if fit.alpha is None else "linear",
            alpha=fit.alpha,
            l1_ratio=choices.penalty.l1_ratio,
            is_tuned=choices.penalty.alpha is None,
            seed=int(choices.seed),
            weight=examples.weight,
            base_rate=None if choices.base_rate is None else float(choices.base_rate),
            class_shares=self.correction.shares(self.dataset.class_totals()).tolist(),
            group=scheme.group.column if scheme.group else None,
            time=scheme.timeline.column if scheme.timeline else None,
        )
        return ModelFile.of(
            self.correction.model(fit.model),
            target=examples.target,
            target_position=examples.table.columns.index(examples.target),
            classes=examples.classes,
            positive=examples.classes[1] if is_binary else None,
            positive_reason=examples.positive_reason,
            threshold=self._threshold(trainer, trainer.plan.tuning),
            threshold_reason=choices.rule.reason if is_binary else "the likeliest class wins",
            cost=choices.cost,
            training=training,
            is_libsvm=examples.table.matrix is not None,
            missing=list(examples.table.origin.options.missing or ()),
            columns=_with_pooled_levels(self.dataset.columns(), fit.model.encoder),
        )

    def on_folds(self, file: ModelFile, plan: Plan, folds: Sequence[Decisions]) -> Figures:
        evaluation = self._measure(file, plan, folds)
        method = self.splitter.method(len(folds), evaluation.rows / self.dataset.n_rows)
        return Figures(evaluation, method, baseline_warnings(evaluation), [])

    def on_test_file(self, file: ModelFile) -> Figures:
        examples = self.dataset.sample
        used = examples.fields.of_columns(file.linear_model().encoder.columns)
        model = Model(file, fitted_rows=KnownRows.of(used, examples.y))
        with catch_warnings(action="ignore", category=DataWarning):
            tested = model.evaluate(self.choices.test, label_map=self.choices.label_map, reading=self.choices.reading)
        return Figures(tested.evaluation, tested.method, tested.warnings, tested.notes)

    def of_rival(self, rival: Trainer, file: ModelFile) -> Evaluation | None:
        """Another kind of model on the same test rows, or None if those came down a pipe and are gone.

        Its probabilities are what is compared, so it decides at the saved threshold. It is tuned once, on the splits of
        a saved model, which spares two thirds of the fits and if anything favours it.
        """
        plan = rival.plan
        if self.choices.test is not None:
            if not all(path.is_file() for path in files_of(self.choices.test)):
                return None
            return self.on_test_file(self.model_file(rival, self.dataset.fit(rival))).evaluation
        folds = []
        for split in plan.tests:
            predictions = self._corrected(self.dataset.predict(rival, split, plan.tuning))
            folds.append(Decisions(predictions, decide(predictions.probabilities, file.threshold)))
        return self._measure(file, plan, folds)

    def _corrected(self, predictions: Predictions) -> Predictions:
        return predictions._replace(
            probabilities=self.correction.shares(predictions.probabilities),
            weights=self.correction.weights(predictions.y, predictions.weights),
        )

    def _measure(self, file: ModelFile, plan: Plan, folds: Sequence[Decisions]) -> Evaluation:
        y, probabilities, weights, units, times = Predictions.joined([fold.predictions for fold in folds])
        scheme = self.splitter.scheme
        groups = None
        if scheme.group is not None or scheme.copies is not None:
            distinct, codes = np.unique(units, return_inverse=True)
            groups = codes if len(distinct) < len(units) else None
        # Where every fold is tested in turn, each row is also a training row of the others.
        only_test = next(iter(plan.tests)) if len(plan.tests) == 1 else None
        return measure(
            file,
            y,
            probabilities,
            np.concatenate([fold.predicted for fold in folds]),
            file.cost,
            weights=weights,
            groups=groups,
            periods=times,
            baseline=self.correction.shares(self.dataset.class_totals(without=only_test)),
        )

    def _threshold(self, trainer: Trainer, tuning: Sequence[Split]) -> float | None:
        rule = self.choices.rule
        if trainer.n_classes > 2:
            return None
        if rule.metric is None:
            return rule.value
        rows = np.concatenate([trainer.plan.rows(split.test) for split in tuning])
        if not trainer.examples.class_totals(rows).all():
            raise InputError(
                f"The folds have too few rows of one class to tune a threshold. Give a number, or {option('cost')}."
            )
        y = trainer.examples.y[rows]
        probabilities = self.correction.shares(np.vstack([trainer.held_out(split, tuning) for split in tuning]))
        weights = self.correction.weights(y, trainer.examples.weights_of(rows))
        return min(best_threshold(y, probabilities[:, 1], rule.metric, sample_weight=weights), 1.0)


def _with_pooled_levels(columns: list[ColumnRole], encoder: Encoder) -> list[ColumnRole]:
    """Say how many levels the linear model pooled. Only the fit knows, as it also pools those beyond its limit."""
    pooled = {
        encoding.column: len(encoding.rare)
        for encoding in encoder.encodings
        if encoding.kind == "category" and encoding.part == "value" and encoding.rare
    }
    return [
        column.model_copy(update={"reason": f"{column.reason}; {pooled[column.name]:,} rare and pooled"})
        if column.name in pooled
        else column
        for column in columns
    ]
