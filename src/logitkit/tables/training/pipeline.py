"""From a table to a tested model: read, plan the folds, tune, test, refit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count, product
from typing import Any
from warnings import catch_warnings

import numpy as np

from logitkit.errors import InputError
from logitkit.evaluation import Evaluation, best_threshold
from logitkit.inputs.location import require_in_memory
from logitkit.tables.columns.copies import KnownRows
from logitkit.tables.columns.encoder import LinearModel
from logitkit.tables.columns.labels import LabelMap, idle_rule_notes
from logitkit.tables.columns.schema import Cost, Training
from logitkit.tables.model import DataWarning, Model, paths_among, warn_of
from logitkit.tables.reading import ReadOptions, read_table, shown
from logitkit.tables.reading.file_names import find_files
from logitkit.tables.saving.model_file import ModelFile
from logitkit.tables.scoring.assessment import Assessment, baseline_warnings, measure
from logitkit.tables.scoring.drivers import find_drivers
from logitkit.tables.scoring.scorer import decide
from logitkit.tables.scoring.settings import ThresholdRule, read_cost, read_penalty, read_threshold
from logitkit.tables.training.examples import Examples, read_examples
from logitkit.tables.training.folds import Split
from logitkit.tables.training.leaks import leak_warnings
from logitkit.tables.training.memory import open_files
from logitkit.tables.training.search import Search

Progress = Callable[[str, int, int | None], None]


class TrainedModel(Model):
    """A `Model` fresh from `train`, which also has the `assessment` of how it did on held-out rows."""

    def __init__(self, assessment: Assessment) -> None:
        super().__init__(assessment.model, assessment.inputs)
        self.assessment = assessment

    @property
    def metrics(self) -> dict[str, float]:
        return self.assessment.metrics

    @property
    def warnings(self) -> list[str]:
        return self.assessment.warnings

    def to_dict(self) -> dict[str, Any]:
        """What ``logitkit fit --json`` prints: the assessment, the penalty, and the coefficients by class."""
        table = self.coef_table()
        coefficients = {label: dict(zip(table.index, table[label].tolist(), strict=True)) for label in table}
        return self.assessment.to_dict() | {"training": self.file.training.model_dump(), "coefficients": coefficients}


def train(
    source: Any,
    target: str | None = None,
    *,
    positive: Any = None,
    cost: Mapping[str, float] | str | None = None,
    threshold: float | str | None = None,
    roles: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    label_map: LabelMap | None = None,
    test: Any = None,
    group: str | None = None,
    time: str | None = None,
    penalty: str | None = "auto",
    C: float | None = None,
    l1_ratio: float | None = None,
    seed: int = 0,
    reading: ReadOptions | None = None,
    scheduler: str | None = None,
    memory: float | None = None,
    progress: Progress | None = None,
) -> TrainedModel:
    """Fit a model to a raw file or a DataFrame, and test it on rows that it never saw. This is ``logitkit fit``.

    Parameters
    ----------
    source : path or DataFrame
        Delimited text, Parquet, a workbook or LIBSVM; or a pandas, Polars or Arrow table. Also a folder,
        pattern or list of Parquet or CSV files. Files too large for memory are fitted out of core, on Dask.
    target : str
        The column to predict. A LIBSVM file needs none. Rows without a label are left out and counted.
    positive : label, optional
        The class to flag. By default it is the obvious one (1, true, yes), or else the rarer.
    cost : mapping, optional
        ``{"miss": 5, "false_alarm": 1}``. The threshold follows from it.
    threshold : float or str, optional
        A probability, or a metric to tune it for, such as ``"f1"``. The default is from `cost`, or else 0.5.
    roles : mapping of str to str, optional
        Columns whose role is not to be guessed: numeric, categorical, text, date, id or unused.
    ignore : sequence of str
        Columns to leave unused.
    label_map : mapping, optional
        Labels to read as others, in `source` and `test`.
    test : path or DataFrame, optional
        Take the figures from these rows, which are never fitted.
    group : str, optional
        Keep rows that share this column's value in one fold. The column becomes an id.
    time : str, optional
        Test on the latest rows by this column, and tune only forwards in time.
    penalty : {"auto", "l2", "l1", "elasticnet", "none"}, default="auto"
        ``"auto"`` is ridge, or an elastic net if `l1_ratio` is given.
    C : float, optional
        The penalty's inverse strength, on standardised numbers. By default it is tuned by log-loss.
    l1_ratio : float, optional
        The elastic net's share of L1; 0.5 by default.
    seed : int, default=0
        Decides the folds.
    reading : ReadOptions, optional
        What a file leaves open, such as its decimal mark.
    scheduler : str, optional
        The address of a Dask scheduler to fit on. Its workers must see the files at the same paths.
    memory : float, optional
        Go out of core if a fit in memory would take more than this many gigabytes. By default, what is free.
    progress : callable, optional
        Called as ``progress(what, done, total)``.

    Returns
    -------
    TrainedModel
        Refitted on all of `source`. It has `metrics` and `warnings`, and can `save`, `predict` and `evaluate`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitkit import train
    >>> tumours = load_breast_cancer(as_frame=True).frame.replace({"target": {0: "malignant", 1: "benign"}})
    >>> model = train(tumours, "target", cost={"miss": 4, "false_alarm": 1})
    >>> model.positive, model.threshold, model.metrics["roc_auc"] > 0.98
    ('malignant', 0.2, True)
    """
    show = progress or (lambda *_: None)
    prices, shrinkage = read_cost(cost), read_penalty(penalty, C, l1_ratio)
    rule = read_threshold(threshold, prices)
    require_in_memory(source, "train, unless it is given the files themselves,")
    found = find_files(source)
    sources = [source] if found is None else found.paths
    _check_choices(sources, test, group, time, seed)
    chosen = dict.fromkeys([] if group is None else [group], "id") | dict(roles or {})
    chosen |= dict.fromkeys([ignore] if isinstance(ignore, str) else ignore, "unused")

    show("Reading", 0, None)
    expected, chosen = [] if target is None else [str(target)], {str(name): role for name, role in chosen.items()}
    files, why_out_of_core = open_files(found, reading or ReadOptions(), expected, scheduler, memory)
    if files is not None and why_out_of_core is not None:
        from logitkit.tables.training.out_of_core import Choices, train_out_of_core

        choices = Choices(
            target, chosen, positive, label_map, test, group, time, int(seed), shrinkage, rule, prices, reading
        )
        assessment = train_out_of_core(files, why_out_of_core, scheduler, choices, show)
        warn_of(assessment.warnings)
        return TrainedModel(assessment)
    table = read_table(sources[0], reading, expected=expected) if files is None else files.read()
    examples = read_examples(table, target, chosen, positive, label_map)
    check_decision(examples, rule)
    plan = examples.plan(group, time, seed)
    tests = plan.tests if test is None else {}

    steps, done = len({split.train for splits in (plan.tuning, *tests.values()) for split in splits}) + 2, count()
    search = Search(examples.fields, examples.y, plan, shrinkage, lambda: show("Tuning", next(done), steps))
    alpha = search.best_alpha(plan.tuning)
    alphas = {split: search.best_alpha(inner) for split, inner in tests.items()}

    show("Fitting all rows", steps - 2, steps)
    linear, converged = search.refit(alpha)
    cut = choose_threshold(search, plan.tuning, alpha, rule)
    origin = Training(
        source=table.source,
        rows=len(examples.y),
        alpha=alpha,
        l1_ratio=shrinkage.l1_ratio,
        is_tuned=shrinkage.alpha is None,
        seed=int(seed),
    )
    file = model_file(examples, linear, origin, replace(rule, value=cut), prices)

    show("Testing", steps - 1, steps)
    notes = list(table.notes)
    if test is None:
        notes += idle_rule_notes(table.column(examples.target), label_map)
        evaluation, method = _test_on_folds(search, alphas, rule, file), plan.description
        concerns = baseline_warnings(evaluation)
    else:
        with catch_warnings(action="ignore", category=DataWarning):
            fitted = KnownRows.of(examples.fields.of_columns(item.column for item in file.encodings), examples.y)
            tested = Model(file, fitted_rows=fitted).evaluate(test, label_map=label_map, reading=reading)
        evaluation, method, concerns, notes = tested.evaluation, tested.method, tested.warnings, notes + tested.notes
    strongest_first = [driver.column for driver in find_drivers(linear)]
    leaks = leak_warnings(search, alphas or dict.fromkeys(plan.tuning, alpha), examples.columns, strongest_first)
    concerns = leaks + concerns + examples.warnings(is_grouped=(group, time) != (None, None) or test is not None)
    if not converged:
        concerns.append(unconverged_warning(alpha))

    warn_of(concerns)
    rows, inputs = (len(examples.y), examples.rows_left_out), paths_among([*sources, test])
    return TrainedModel(Assessment(file, evaluation, table.source, *rows, method, prices, concerns, notes, inputs))


def check_decision(examples: Examples, rule: ThresholdRule) -> None:
    if len(examples.classes) > 2 and rule != read_threshold(None, None):
        raise InputError(f"--cost and --threshold need two classes, and {shown(examples.target)} has more.")


def unconverged_warning(alpha: float) -> str:
    cause = "some columns separate the classes, so use a penalty" if alpha == 0 else "try a smaller --C"
    return f"The fit did not reach its optimum, and its coefficients are unreliable: {cause}."


def _check_choices(sources: Sequence[Any], test: Any, group: str | None, time: str | None, seed: int) -> None:
    if group is not None and time is not None:
        raise InputError("Give --group or --time, not both: a group that spans the years cannot be kept whole.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"--seed must be a whole number, 0 or more, not {seed!r}.")
    if absent := [path for path in paths_among([test]) if not path.exists()]:
        raise InputError(f"There is no test file {shown(absent[0], 200)}.")
    pairs = product(paths_among(sources), paths_among([test]))
    if test is sources[0] or any(one.exists() and one.samefile(other) for one, other in pairs):
        raise InputError("--test is the training data itself, which would flatter the model. Leave it out.")


def choose_threshold(search: Search, splits: Sequence[Split], alpha: float, rule: ThresholdRule) -> float | None:
    if search.n_classes > 2:
        return None
    if rule.metric is None:
        return rule.value
    y = np.concatenate([search.y[search.plan.rows(split.test)] for split in splits])
    if y.min() == y.max():
        raise InputError("The folds have too few rows of one class to tune a threshold. Give a number, or --cost.")
    probabilities = np.concatenate([search.held_out(split, alpha)[:, 1] for split in splits])
    return min(best_threshold(y, probabilities, rule.metric), 1.0)


def _test_on_folds(search: Search, alphas: Mapping[Split, float], rule: ThresholdRule, file: ModelFile) -> Evaluation:
    """Each test fold is scored with the strength and the threshold that its own training rows chose."""
    parts = []
    for split, alpha in alphas.items():
        probabilities = search.held_out(split, alpha)
        predicted = decide(probabilities, choose_threshold(search, search.plan.tests[split], alpha, rule))
        parts.append((search.y[search.plan.rows(split.test)], probabilities, predicted))
    y, probabilities, predicted = map(np.concatenate, zip(*parts, strict=True))
    return measure(file, y, probabilities, predicted, file.cost)


def model_file(
    examples: Examples, linear: LinearModel, origin: Training, rule: ThresholdRule, cost: Cost | None
) -> ModelFile:
    is_binary, table = len(examples.classes) == 2, examples.table
    return ModelFile(
        target=examples.target,
        target_position=table.columns.index(examples.target),
        classes=examples.classes,
        positive=examples.classes[1] if is_binary else None,
        positive_reason=examples.positive_reason,
        threshold=rule.value,
        threshold_reason=rule.reason if is_binary else "the likeliest class wins",
        cost=cost,
        training=origin,
        is_libsvm=table.matrix is not None,
        missing=list(table.origin.options.missing or ()),
        columns=examples.columns,
        encodings=list(linear.encoder.encodings),
        intercepts=linear.intercept.tolist(),
        coefficients=linear.coef.tolist(),
    )
