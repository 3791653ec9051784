"""A formula's terms, probabilities and decision, as SQL."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from logitkit.errors import InputError, option
from logitkit.export.formula import Axis, Formula, Knots, LevelSlots, Line, Lookup, Term
from logitkit.export.spelling import with_float_spellings
from logitkit.export.sql.cells import Cells
from logitkit.export.sql.dialects import Dialect, double, find_dialect
from logitkit.export.sql.steps import QuerySteps

_ZERO = double(0)
_MOST_LOG_ODDS = 700  # PostgreSQL's EXP fails where a double would overflow or underflow
_WIDEST = 50  # operands in one sum or call, since databases limit the depth of an expression
_MOST_NAME_PARTS = 3
_MOST_BRANCHES = 100  # a CASE tries its branches in turn, so more levels than this are joined from a table

_Cells = Mapping[tuple[int, ...], float]


def write_query(formula: Formula, table: str | Sequence[str], dialect_name: str, copied: Mapping[str, str]) -> str:
    """One SELECT from `table`. `copied` has the heading of each column that is passed through, ahead of the results."""
    dialect = find_dialect(dialect_name)
    steps = QuerySteps(dialect)
    outputs = {heading: steps.read("copy", name, steps.cell(name)) for name, heading in copied.items()}
    terms = _Terms(Cells(formula, steps), steps)
    written = [terms.for_each_output(term, len(formula.intercepts)) for term in formula.terms]
    scores = []
    for output, intercept in enumerate(formula.intercepts):
        parts = [dialect.write("CAST(:number AS DOUBLE)", number=double(intercept))]
        parts += [term[output] for term in written]
        scores.append(steps.define("score", "", _nested(parts, lambda some: "(" + "\n    + ".join(some) + ")")))

    labels = [dialect.literal(label) for label in formula.classes]
    if formula.threshold is None:
        top = steps.define("top", "", _nested(scores, lambda some: f"{dialect.greatest}({', '.join(some)})"))
        weights = [steps.define("weight", "", _exp(f"{score} - {top}")) for score in scores]
        total = steps.define("total", "", _nested(weights, lambda some: f"({' + '.join(some)})"))
        probabilities = [f"{weight} / {total}" for weight in weights]
        branches = [f"WHEN {score} = {top} THEN {label}" for score, label in zip(scores, labels, strict=True)]
        outputs["prediction"] = f"CASE {' '.join(branches)} END"
    else:
        probabilities = [steps.define("probability", "", f"1 / (1 + {_exp(sign + scores[0])})") for sign in ("", "-")]
        is_flagged = f"{probabilities[1]} >= {double(formula.threshold)}"
        outputs["prediction"] = f"CASE WHEN {is_flagged} THEN {labels[1]} ELSE {labels[0]} END"
    outputs |= {f"probability_{label}": value for label, value in zip(formula.classes, probabilities, strict=True)}
    return steps.query(_table_name(table, dialect), outputs)


class _Terms:
    """Writes each term's part of the log-odds."""

    def __init__(self, cells: Cells, steps: QuerySteps) -> None:
        self._cells = cells
        self._steps = steps
        self._dialect = steps.dialect

    def for_each_output(self, term: Term, n_outputs: int) -> list[str]:
        if isinstance(term, Line):
            return [self._line(term, output) for output in range(n_outputs)]
        axis = term.axes[0]
        if len(term.axes) == 1 and isinstance(axis, LevelSlots) and len(axis.slots) > _MOST_BRANCHES:
            nothing = (0.0,) * n_outputs
            effects = {key: term.cells.get((slot,), nothing) for key, slot in with_float_spellings(axis.slots).items()}
            others = nothing if axis.others is None else term.cells.get((axis.others,), nothing)
            return self._steps.look_up(axis.source.column, self._cells.value(axis.source), effects, others)
        return [self._lookup(term, output) for output in range(n_outputs)]

    def _line(self, line: Line, output: int) -> str:
        value = self._cells.value(line.source)
        inside = value
        if line.limits:
            low, high = map(double, line.limits)
            inside = f"CASE WHEN {value} < {low} THEN {low} WHEN {value} > {high} THEN {high} ELSE {value} END"
        slope = line.effects[output] / line.scale
        blank = slope * (line.median - line.mean) + line.blank[output]
        return f"COALESCE({double(slope)} * ({inside} - {double(line.mean)}), {double(blank)})"

    def _lookup(self, lookup: Lookup, output: int) -> str:
        cells = {cell: effects[output] for cell, effects in lookup.cells.items() if effects[output]}
        keys = [self._keys_by_slot(axis) if isinstance(axis, LevelSlots) else {} for axis in lookup.axes]
        return self._case(lookup.axes, keys, cells)

    def _case(self, axes: Sequence[Axis], keys: Sequence[Mapping[int, str]], cells: _Cells) -> str:
        """A CASE on the first axis, each branch of which looks up the rest."""
        if not cells or not axes:
            return double(cells.get((), 0.0))
        rest_by_slot: dict[int, dict[tuple[int, ...], float]] = defaultdict(dict)
        for (slot, *rest), effect in cells.items():
            rest_by_slot[slot][tuple(rest)] = effect
        effects = {slot: self._case(axes[1:], keys[1:], rest) for slot, rest in rest_by_slot.items()}
        axis = axes[0]
        branches = self._on_knots(axis, effects) if isinstance(axis, Knots) else self._on_levels(axis, keys[0], effects)
        gap = "\n      " if len(axes) > 1 or len(branches) > 3 else " "
        return f"CASE{gap}{gap.join(branches)} END" if len(branches) > 1 else f"({branches[0].removeprefix('ELSE ')})"

    def _on_knots(self, axis: Knots, effects: Mapping[int, str]) -> list[str]:
        value = self._cells.value(axis.source)
        branches = [f"WHEN {value} IS NULL THEN {effects.get(axis.blank_slot, _ZERO)}"]
        for slot, special in enumerate(axis.specials, len(axis.knots)):
            branches.append(f"WHEN {value} = {double(special)} THEN {effects.get(slot, _ZERO)}")
        branches.append(f"WHEN {value} <= {double(axis.knots[0])} THEN {effects.get(0, _ZERO)}")
        for slot, (low, high) in enumerate(pairwise(axis.knots)):
            from_low = f"({double(high)} - {value}) * {effects.get(slot, _ZERO)}"
            from_high = f"({value} - {double(low)}) * {effects.get(slot + 1, _ZERO)}"
            branches.append(f"WHEN {value} < {double(high)} THEN ({from_low} + {from_high}) / {double(high - low)}")
        return [*branches, f"ELSE {effects.get(len(axis.knots) - 1, _ZERO)}"]

    def _on_levels(self, axis: LevelSlots, keys: Mapping[int, str], effects: Mapping[int, str]) -> list[str]:
        key = self._cells.value(axis.source)
        others = _ZERO if axis.others is None else effects.get(axis.others, _ZERO)
        listed = effects if others == _ZERO else keys  # a level with no effect must not fall through to the others'
        branches = [
            f"WHEN {key} IN ({keys[slot]}) THEN {effects.get(slot, _ZERO)}" for slot in listed if slot != axis.others
        ]
        return [*branches, f"ELSE {others}"]

    def _keys_by_slot(self, axis: LevelSlots) -> dict[int, str]:
        keys = defaultdict(list)
        for key, slot in with_float_spellings(axis.slots).items():
            keys[slot].append(self._dialect.literal(key))
        return {slot: ", ".join(keys[slot]) for slot in sorted(keys)}


def _exp(power: str) -> str:
    most = double(_MOST_LOG_ODDS)
    return f"EXP(CASE WHEN {power} > {most} THEN {most} WHEN {power} < -{most} THEN -{most} ELSE {power} END)"


def _nested(operands: list[str], combine: Callable[[list[str]], str]) -> str:
    """All the operands combined, in groups of groups."""
    while len(operands) > 1:
        groups = [operands[start : start + _WIDEST] for start in range(0, len(operands), _WIDEST)]
        operands = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return operands[0]


def _table_name(table: str | Sequence[str], dialect: Dialect) -> str:
    parts = table.split(".") if isinstance(table, str) else table
    is_name = isinstance(parts, Sequence) and all(isinstance(part, str) and part for part in parts)
    if not is_name or not 1 <= len(parts) <= _MOST_NAME_PARTS:
        raise InputError(f"{option('table')} must be a table's name, such as loans or risk.loans, not {table!r:.80}.")
    return ".".join(map(dialect.identifier, parts))
