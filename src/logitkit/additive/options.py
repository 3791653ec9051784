"""What a caller may ask of an additive fit, checked and turned from column names into positions."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from numbers import Integral
from typing import Any, Literal

from logitkit.errors import InputError, option

Direction = Literal["up", "down"]
Pair = tuple[int, int]


@dataclass(frozen=True)
class AdditiveOptions:
    pairs: Literal["auto"] | int | Sequence[Pair] = "auto"
    monotone: Mapping[int, Direction] = field(default_factory=dict)
    max_columns: int | None = None
    sources: Sequence[int] | None = None  # columns with the same source, such as a date's parts, count as one
    straight: bool = False  # lines and levels only
    # False is for a model that only scores held-out rows. Its standard errors ignore how the terms overlap, and its fit
    # stops once the loss is right to five digits, with no proof.
    bands: bool = True
    weights_are_counts: bool = False  # else they are taken for sampling weights, unless the rows are a frequency table
    threads: int = 1

    @property
    def named_pairs(self) -> Sequence[Pair]:
        return () if self.straight or isinstance(self.pairs, str | int) else self.pairs

    def source(self, position: int) -> int:
        return position if self.sources is None else self.sources[position]


DEFAULTS = AdditiveOptions()


def resolve_options(
    names: Sequence[Hashable],
    is_category: Sequence[bool],
    *,
    pairs: Any = "auto",
    monotone: Any = None,
    max_columns: Any = None,
    **rest: Any,
) -> AdditiveOptions:
    """The options for the columns called `names`. Anything that cannot be honoured is an `InputError` that names it."""
    if max_columns is not None and not (_is_whole(max_columns) and max_columns >= 1):
        raise InputError(f"{option('max_columns')} must be a whole number of at least 1, not {max_columns!r}.")
    options = AdditiveOptions(
        pairs=_resolve_pairs(names, pairs),
        monotone=_resolve_monotone(names, is_category, monotone),
        max_columns=None if max_columns is None else int(max_columns),
        **rest,
    )
    needed = len({options.source(position) for pair in options.named_pairs for position in pair})
    if max_columns is not None and needed > max_columns:
        raise InputError(
            f"The named pairs use {needed} columns, which is more than {option('max_columns', max_columns)} allows. "
            "Raise it, or name fewer pairs."
        )
    return options


def position_of(names: Sequence[Hashable], name: Any, asker: str) -> int:
    """Where a column stands. `asker` is what named it, for the message."""
    if isinstance(name, Hashable) and name in names:
        return names.index(name)
    close = get_close_matches(str(name), [str(known) for known in names], n=1)
    shown = ", ".join(repr(known) for known in names[:8]) + (", ..." if len(names) > 8 else "")
    hint = f"Did you mean {close[0]!r}?" if close and close[0] != str(name) else f"The columns are {shown}."
    raise InputError(f"{asker} names {name!r}, which is not one of the model's columns. {hint}")


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _resolve_pairs(names: Sequence[Hashable], pairs: Any) -> Literal["auto"] | int | list[Pair]:
    if isinstance(pairs, str) and pairs == "auto":
        return "auto"
    if _is_whole(pairs) and pairs >= 0:
        return int(pairs)
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
    ):
        raise InputError(
            f"{option('pairs')} must be 'auto', a number of pairs (0 for none) or a list of column pairs such as "
            f"[('age', 'income')], not {pairs!r}."
        )
    resolved: list[Pair] = []
    for pair in pairs:
        first, second = (position_of(names, name, f"The pair {tuple(pair)!r}") for name in pair)
        if first == second:
            raise InputError(f"The pair {tuple(pair)!r} names one column twice. A pair needs two different columns.")
        if (first, second) not in resolved and (second, first) not in resolved:
            resolved.append((first, second))
    return resolved


def _resolve_monotone(names: Sequence[Hashable], is_category: Sequence[bool], monotone: Any) -> dict[int, Direction]:
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping):
        raise InputError(
            f"{option('monotone')} must map columns to 'up' or 'down', as in {{'age': 'up'}}, not {monotone!r}."
        )
    resolved: dict[int, Direction] = {}
    for name, direction in monotone.items():
        position = position_of(names, name, option("monotone"))
        if not isinstance(direction, str) or direction not in ("up", "down"):
            raise InputError(f"{option('monotone')} for {name!r} must be 'up' or 'down', not {direction!r}.")
        if is_category[position]:
            raise InputError(
                f"{option('monotone')} names {name!r}, which is a category, so its levels have no order. "
                "Turn the levels into numbers, or leave the column out of it."
            )
        resolved[position] = "up" if direction == "up" else "down"
    return resolved
