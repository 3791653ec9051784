"""The arguments of `train`, checked before any long work."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from logitkit.errors import InputError, option
from logitkit.tables.columns.labels import LabelMap
from logitkit.tables.columns.schema import Cost
from logitkit.tables.model import paths_among
from logitkit.tables.reading import ReadOptions, shown
from logitkit.tables.reading.file_names import find_files
from logitkit.tables.scoring.settings import PenaltyChoice, ThresholdRule, read_threshold


@dataclass(frozen=True)
class TermRequests:
    """What the user asks of the additive model's terms. Columns are named as they were typed."""

    pairs: str | int | list[tuple[str, ...]]
    monotone: Mapping[str, str]
    max_columns: int | None

    @classmethod
    def read(cls, pairs: Any, monotone: Any, max_columns: Any) -> "TermRequests":
        """Only the form is checked here. The additive model checks the rest, once the columns are known."""
        if isinstance(pairs, Iterable) and not isinstance(pairs, str):
            pairs = list(pairs)
            if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
                raise InputError(f"{option('pairs')} takes pairs of columns, as in [('age', 'plan')], not {pairs!r}.")
        if not isinstance(monotone, Mapping | None):
            raise InputError(f"{option('monotone')} maps a column to 'up' or 'down', and cannot be {monotone!r}.")
        return cls(pairs, monotone or {}, max_columns)

    @property
    def asked(self) -> list[str]:
        """The options in use that only the additive model can meet."""
        is_asked = {
            "pairs": self.pairs not in ("auto", 0, []),
            "monotone": bool(self.monotone),
            "max_columns": self.max_columns is not None,
        }
        return [name for name in is_asked if is_asked[name]]


@dataclass(frozen=True)
class Choices:
    """`roles` has every role that the user set, by any option."""

    target: str | None
    positive: Any
    label_map: LabelMap | None
    roles: dict[str, str]
    reading: ReadOptions | None
    weight: str | None
    base_rate: float | None
    test: Any
    group: str | None
    time: str | None
    shuffle: bool
    seed: int
    is_linear: bool
    penalty: PenaltyChoice
    terms: TermRequests
    rule: ThresholdRule
    cost: Cost | None

    def __post_init__(self) -> None:
        if self.group is not None and self.time is not None:
            raise InputError(
                f"Give {option('group')} or {option('time')}, not both: a group that spans the years cannot be kept "
                "whole."
            )
        if self.shuffle and (self.group is not None or self.time is not None):
            other = option("time" if self.group is None else "group")
            raise InputError(f"Give {option('shuffle', True)} or {other}, not both: each chooses how rows are split.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"{option('seed')} must be a whole number, 0 or more, not {self.seed!r}.")
        if self.base_rate is not None and not (isinstance(self.base_rate, Real) and 0 < self.base_rate < 1):
            raise InputError(
                f"{option('base_rate')} is the positive class's true share, above 0 and below 1, such as 0.02. It "
                f"cannot be {self.base_rate!r}."
            )
        if self.is_linear and self.terms.asked:
            raise InputError(
                f"{option(self.terms.asked[0])} shapes the additive model, so it does not go with "
                f"{option('linear', True)}, {option('penalty')}, {option('C')} or {option('l1_ratio')}."
            )

    def check_classes(self, n_classes: int, target: str) -> None:
        """Refuse the options that speak of a positive class where there is none."""
        if n_classes == 2:
            return
        if self.rule != read_threshold(None, None):
            raise InputError(
                f"{option('cost')} and {option('threshold')} need two classes, and {shown(target)} has more."
            )
        if self.base_rate is not None:
            raise InputError(
                f"{option('base_rate')} needs two classes, and {shown(target)} has more. Use {option('weight')} to "
                "undo their sampling."
            )


def chosen_roles(
    roles: Mapping[str, str] | None, ignore: Iterable[str], group: str | None, weight: str | None
) -> dict[str, str]:
    """A group's column is an id unless it is given a role. The weights are never a predictor."""
    chosen: dict[Any, str] = {} if group is None else {group: "id"}
    chosen |= dict(roles or {})
    chosen |= dict.fromkeys([ignore] if isinstance(ignore, str) else ignore, "unused")
    if weight is not None:
        chosen[weight] = "unused"
    return {str(name): role for name, role in chosen.items()}


def check_test_source(test: Any, source: Any) -> None:
    """Refuse test rows that do not exist, or that are the training rows."""
    if test is None:
        return
    test_files = files_of(test)
    if absent := [path for path in test_files if not path.exists()]:
        raise InputError(f"There is no test file {shown(absent[0], 200)}.")
    pairs = product(files_of(source), test_files)
    if test is source or any(one.exists() and one.samefile(other) for one, other in pairs):
        raise InputError(f"{option('test')} is the training data itself, which would flatter the model. Leave it out.")


def files_of(source: Any) -> list[Path]:
    """Each file of a path, a folder, a pattern or a list of those. A DataFrame has none."""
    found = find_files(source)
    return [] if found is None else paths_among(found.paths)
