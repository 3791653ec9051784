"""`train`, and the model that it returns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from logitkit.inputs.location import require_in_memory
from logitkit.tables.columns.labels import LabelMap
from logitkit.tables.model import Model, warn_of
from logitkit.tables.reading import ReadOptions, read_table
from logitkit.tables.reading.file_names import find_files
from logitkit.tables.saving.termination import scratch_folder
from logitkit.tables.scoring.assessment import Assessment
from logitkit.tables.scoring.settings import read_cost, read_penalty, read_threshold
from logitkit.tables.training.choices import Choices, TermRequests, check_test_source, chosen_roles, files_of
from logitkit.tables.training.counts import counts_cases
from logitkit.tables.training.dataset import Dataset, MemoryDataset
from logitkit.tables.training.memory import open_files
from logitkit.tables.training.pipeline import Progress, run_pipeline
from logitkit.tables.training.streaming.cluster import connected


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
    shuffle: bool = False,
    weight: str | None = None,
    base_rate: float | None = None,
    pairs: str | int | Sequence[Sequence[str]] = "auto",
    monotone: Mapping[str, str] | None = None,
    max_columns: int | None = None,
    linear: bool = False,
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

    The model is additive: a curve for each number, a shrunken effect for each level, and a few pairs of columns where
    the rows support them. Text and LIBSVM features stay linear. The rows are split for the test as their evidence calls
    for: by group, with their copies, forwards in time, or shuffled.

    Parameters
    ----------
    source : path or DataFrame
        A file in any format that `read_table` takes; a folder, pattern or list of files; or a pandas, Polars or Arrow
        table. Files too large for memory are fitted out of core, on Dask.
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
    shuffle : bool, default=False
        Shuffle the rows for the test, even if they show groups, copies or errors that run on in time.
    weight : str, optional
        A column of row weights, for the fit and for the figures.
    base_rate : float, optional
        The positive class's true share, where `source` was sampled by class. Probabilities and figures follow it.
    pairs : "auto", int or list of pairs of str, default="auto"
        The pairs of columns that get a term together: those that the rows support, the best so many, or these.
    monotone : mapping of str to {"up", "down"}, optional
        Numbers or dates with which the risk may only rise, or only fall, whatever the other columns are.
    max_columns : int, optional
        Use at most this many columns. Text is then left out.
    linear : bool, default=False
        Fit a straight line for each number. Giving `penalty`, `C` or `l1_ratio` means this too.
    penalty : {"auto", "l2", "l1", "elasticnet", "none"}, default="auto"
        The linear model's penalty. ``"auto"`` is ridge, or an elastic net if `l1_ratio` is given.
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
    prices = read_cost(cost)
    choices = Choices(
        target=target,
        positive=positive,
        label_map=label_map,
        roles=chosen_roles(roles, ignore, group, weight),
        reading=reading,
        weight=None if weight is None else str(weight),
        base_rate=base_rate,
        test=test,
        group=None if group is None else str(group),
        time=None if time is None else str(time),
        shuffle=shuffle,
        seed=seed,
        is_linear=linear or penalty != "auto" or C is not None or l1_ratio is not None,
        penalty=read_penalty(penalty, C, l1_ratio),
        terms=TermRequests.read(pairs, monotone, max_columns),
        rule=read_threshold(threshold, prices),
        cost=prices,
    )
    require_in_memory(source, "train, unless it is given the files themselves,")
    check_test_source(test, source)
    show("Reading", 0, None)
    with _opened(source, choices, scheduler, memory) as dataset:
        assessment = run_pipeline(dataset, choices, [*files_of(source), *files_of(test)], show)
    warn_of(assessment.warnings)
    return TrainedModel(assessment)


@contextmanager
def _opened(source: Any, choices: Choices, scheduler: str | None, memory: float | None) -> Iterator[Dataset]:
    found = find_files(source)
    expected = [] if choices.target is None else [str(choices.target)]
    files, why_streamed = open_files(found, choices.reading or ReadOptions(), expected, scheduler, memory)
    if files is None:
        table = read_table(source if found is None else found.paths[0], choices.reading, expected=expected)
        yield MemoryDataset(table, choices)
    elif why_streamed is None:
        yield MemoryDataset(files.read(), choices)
    else:
        # Dask is an extra, and slow to import.
        from logitkit.tables.training.streaming.dataset import StreamedDataset

        with connected(scheduler), scratch_folder() as scratch:
            streamed = StreamedDataset(files, why_streamed, scratch, choices)
            # Only in memory can a row be cut into the cases that it counts, and all these rows are there already.
            is_small_frequency_table = len(streamed.sample.y) == streamed.n_rows and counts_cases(streamed.sample)
            yield MemoryDataset(files.read(), choices) if is_small_frequency_table else streamed
