"""From labelled rows to a tested model: choose the split, test, refit on everything, and look for what misleads.

The steps are the same wherever the rows are (`Dataset`) and whichever model is fitted (`Trainer`).
"""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from logitkit.additive.fitting import is_worth_curves
from logitkit.errors import InputError, option
from logitkit.tables.columns.fields import Bag
from logitkit.tables.reading import listed
from logitkit.tables.scoring.assessment import Assessment, left_out_warnings
from logitkit.tables.scoring.drivers import find_drivers
from logitkit.tables.scoring.profile import with_profile
from logitkit.tables.training.additive import AdditiveTrainer
from logitkit.tables.training.choices import Choices
from logitkit.tables.training.dataset import Dataset
from logitkit.tables.training.doubts import rare_classes
from logitkit.tables.training.examples import Examples
from logitkit.tables.training.folds import Plan
from logitkit.tables.training.leaks import leak_warnings
from logitkit.tables.training.linear import LinearTrainer
from logitkit.tables.training.splitting.scheme import Splitter, choose_scheme
from logitkit.tables.training.trainer import Fit, Trainer
from logitkit.tables.training.trial import Trial

Progress = Callable[[str, int, int | None], None]

_STEPS_BESIDE_THE_TESTS = 3


def run_pipeline(dataset: Dataset, choices: Choices, inputs: list[Path], show: Progress) -> Assessment:
    """`inputs` are the files that no output may replace."""
    choices.check_classes(len(dataset.sample.classes), dataset.sample.target)
    show("Choosing the split", 0, None)
    scheme, examples = choose_scheme(dataset.sample, dataset.n_rows, choices)
    if choices.terms.max_columns is not None:
        examples = _without_text(examples)
    splitter, placement = Splitter.learn(scheme, examples, choices.seed)
    plan = splitter.plan(placement, examples.y, dataset.is_streamed, has_curves=not choices.is_linear)
    trainer = _choose_trainer(examples, plan, dataset.n_rows, choices)
    tests = plan.tests if choices.test is None else {}
    dataset.split(examples, splitter, placement, test_fold=next((split.test for split in tests), None))

    n_steps = len(tests) + _STEPS_BESIDE_THE_TESTS
    done = count()
    trial = Trial(dataset, splitter, choices)
    held_out = []
    for split, tuning in tests.items():  # before the final fit, which may start from these but never they from it
        show("Testing", next(done), n_steps)
        held_out.append(trial.hold_out(trainer, split, tuning))

    show("Fitting all rows", next(done), n_steps)
    fit = dataset.fit(trainer)
    file = trial.model_file(trainer, fit)
    file = with_profile(file, examples.fields, examples.y, trial.correction.weights(examples.y, examples.weights))
    result = trial.on_folds(file, plan, held_out) if tests else trial.on_test_file(file)

    show("Comparing with straight lines", next(done), n_steps)
    straight_lines = None
    if isinstance(trainer, AdditiveTrainer):
        straight_lines = trial.of_rival(LinearTrainer(examples, plan, choices.penalty), file)

    show("Looking for leaks", next(done), n_steps)
    checks = tests or dict.fromkeys(plan.tuning, plan.tuning)
    known_auc = result.evaluation.roc_auc if tests else None
    leaks = leak_warnings(trainer, checks, find_drivers(fit.model), known_auc)
    return Assessment(
        model=file,
        evaluation=result.evaluation,
        source=dataset.name,
        rows=dataset.n_rows,
        rows_left_out=dataset.rows_left_out,
        method=result.method,
        cost=choices.cost,
        warnings=[*leaks, *result.warnings, *_doubts(dataset, fit)],
        notes=[*dataset.notes(), *result.notes],
        inputs=inputs,
        split_reason=scheme.reason if tests else "",
        straight_lines=straight_lines,
    )


def _choose_trainer(examples: Examples, plan: Plan, n_rows: int, choices: Choices) -> Trainer:
    """The additive model, unless the linear one is asked for or there is nothing for curves to gain."""
    n_curved = len({name.column for name, values in examples.fields.values.items() if not isinstance(values, Bag)})
    if choices.terms.asked:
        if examples.table.matrix is not None:
            raise InputError(f"{option(choices.terms.asked[0])} needs named columns, and a LIBSVM file has none.")
        return AdditiveTrainer(examples, plan, choices.terms)
    if choices.is_linear or not n_curved:
        return LinearTrainer(examples, plan, choices.penalty)
    n_classes = len(examples.classes)
    if is_worth_curves(n_rows, n_curved, n_classes):
        return AdditiveTrainer(examples, plan, choices.terms)
    examples.table.origin.note(
        f"The model is linear, as {n_curved:,} columns and {n_classes:,} classes are too many for curves on "
        f"{n_rows:,} rows."
    )
    return LinearTrainer(examples, plan, choices.penalty)


def _without_text(examples: Examples) -> Examples:
    """A model of a few columns is meant to be read, and one text column is thousands of words."""
    text = [column.name for column in examples.columns if column.role == "text"]
    for name in text:
        examples = examples.with_role(name, "unused", f"text, which {option('max_columns')} leaves out")
    if not examples.fields.values:
        raise InputError(f"{option('max_columns')} leaves out text, and there is no column but {listed(text)}.")
    return examples


def _doubts(dataset: Dataset, fit: Fit) -> list[str]:
    examples = dataset.sample
    doubts = [*left_out_warnings(dataset.rows_left_out, examples.target, dataset.name), *rare_classes(examples)]
    if fit.alpha is not None:  # on a curve, a code gets an effect of its own
        doubts += dataset.extreme_values()
    if not fit.converged:
        if fit.alpha is None:
            advice = f"try {option('linear', True)}"
        elif fit.alpha == 0:
            advice = "some columns separate the classes, so use a penalty"
        else:
            advice = f"try a smaller {option('C')}"
        doubts.append(f"The fit did not reach its optimum, and its coefficients are unreliable: {advice}.")
    return doubts
