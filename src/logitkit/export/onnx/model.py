"""A formula's terms and probabilities, as an ONNX model that computes in doubles."""

import json
from importlib.metadata import version
from itertools import product
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from logitkit.errors import InputError, option
from logitkit.export.formula import Axis, ColumnInput, Formula, Knots, LevelSlots, Line, Lookup
from logitkit.export.onnx.cells import GraphCells
from logitkit.export.onnx.graph import IR_VERSION, OPSETS, Graph
from logitkit.export.spelling import with_float_spellings

OUTPUT = "probabilities"
_ROWS = "rows"

_Slot = tuple[str, str | None]  # each row's slot, and its weight there unless that is 1


def write_model(formula: Formula) -> bytes:
    """The serialised model. Its metadata has the `classes` and the `threshold`, as JSON."""
    if OUTPUT in formula.inputs:
        raise InputError(f"Column {OUTPUT!r} has the name of the ONNX output. Rename it, and fit again.")
    if not formula.inputs:
        raise InputError(
            "No column has any effect in this model, so an ONNX graph would have no input to count the rows by. "
            f"Fit again with a weaker penalty ({option('C')}), or with columns that tell more."
        )
    prefix = "logitkit/"
    while any(column.startswith(prefix) for column in formula.inputs):
        prefix = f"_{prefix}"
    graph = Graph(prefix)
    cells = GraphCells(formula, graph)
    terms = _GraphTerms(cells, graph)
    parts = [terms.line(term) if isinstance(term, Line) else terms.lookup(term) for term in formula.terms]
    scores = graph.add("Sum", graph.doubles(formula.intercepts), *parts)
    if formula.threshold is not None:
        scores = graph.add("Mul", scores, graph.doubles([0, 1]))  # the first class's log-odds are 0
    probabilities = graph.add("Softmax", scores, axis=1)
    graph.nodes.append(helper.make_node("Identity", [probabilities], [OUTPUT]))

    inputs = [_input(column, spec) for column, spec in formula.inputs.items()]
    output = helper.make_tensor_value_info(OUTPUT, TensorProto.DOUBLE, [_ROWS, len(formula.classes)])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "logitkit", inputs, [output], graph.initializers),
        opset_imports=[helper.make_opsetid(domain, number) for domain, number in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="logitkit",
        producer_version=version("logitkit"),
    )
    helper.set_model_props(model, {"classes": json.dumps(formula.classes), "threshold": json.dumps(formula.threshold)})
    return bytes(model.SerializeToString())


def _input(column: str, spec: ColumnInput) -> Any:
    if spec.kind == "level":
        kind, meaning = TensorProto.STRING, 'A level, or "" for a blank.'
    elif spec.kind == "date" and spec.date_scale is None:
        kind = TensorProto.STRING
        meaning = f'A date such as {spec.date_example}, with any time, which is UTC by default; or "" for a blank.'
    else:
        units = {None: "as in training", "%": "as a fraction, so that 12% is 0.12", "h:mm": "in hours"}
        kind, meaning = TensorProto.DOUBLE, f"A number, {units.get(spec.unit, f'in {spec.unit}')}; or NaN for a blank."
    return helper.make_tensor_value_info(column, kind, [_ROWS, 1], doc_string=meaning)


class _GraphTerms:
    """Adds each term's part of the log-odds, of shape (rows, outputs)."""

    def __init__(self, cells: GraphCells, graph: Graph) -> None:
        self._cells = cells
        self._graph = graph

    def line(self, line: Line) -> str:
        graph = self._graph
        value = graph.as_column(self._cells.value(line.source))
        is_blank = graph.add("IsNaN", value)
        value = graph.add("Where", is_blank, graph.doubles(line.median), value)
        if line.limits:
            value = graph.add("Clip", value, *map(graph.doubles, line.limits))
        slopes = graph.doubles(np.array(line.effects) / line.scale)
        effects = graph.add("Mul", graph.add("Sub", value, graph.doubles(line.mean)), slopes)
        return graph.add("Add", effects, graph.add("Mul", graph.as_doubles(is_blank), graph.doubles(line.blank)))

    def lookup(self, lookup: Lookup) -> str:
        """Each axis has a spare last slot for a row that has none. A cell's number then finds its line of a table."""
        graph = self._graph
        shape = [axis.size + 1 for axis in lookup.axes]
        numbers = np.ravel_multi_index(tuple(np.array(list(lookup.cells)).T), shape).tolist()
        lines = {number: line for line, number in enumerate(numbers)}
        effects = np.array(list(lookup.cells.values()))
        table = graph.doubles(np.vstack([effects, np.zeros(effects.shape[1])]))

        parts = []
        for corner in product(*map(self._slots, lookup.axes)):
            number = corner[0][0]
            for size, (slot, _) in zip(shape[1:], corner[1:], strict=True):
                number = graph.add("Add", graph.add("Mul", number, graph.integers(size)), slot)
            part = graph.add("Gather", table, graph.look_up(number, lines, default=len(lines)))
            for _, weight in corner:
                if weight is not None:
                    part = graph.add("Mul", part, graph.as_column(weight))
            parts.append(part)
        return graph.add("Sum", *parts)

    def _slots(self, axis: Axis) -> list[_Slot]:
        if isinstance(axis, LevelSlots):
            others = axis.size if axis.others is None else axis.others
            slots = {"": others, **with_float_spellings(axis.slots)}
            return [(self._graph.look_up(self._cells.value(axis.source), slots, others), None)]
        return self._on_knots(axis)

    def _on_knots(self, axis: Knots) -> list[_Slot]:
        graph = self._graph
        value = self._cells.value(axis.source)
        is_apart = graph.add("IsNaN", value)
        inside = graph.add("Where", is_apart, graph.doubles(axis.knots[0]), value)
        inside = graph.add("Clip", inside, graph.doubles(axis.knots[0]), graph.doubles(axis.knots[-1]))
        knots = graph.doubles(np.array(axis.knots))
        reached = graph.as_integers(graph.add("GreaterOrEqual", graph.as_column(inside), knots))
        below = graph.add("Sub", self._row_sums(reached), graph.integers(1))
        gaps = graph.doubles(np.append(np.diff(axis.knots), 1.0))  # a number at the last knot is no way along
        along = graph.add(
            "Div", graph.add("Sub", inside, graph.add("Gather", knots, below)), graph.add("Gather", gaps, below)
        )

        slot = graph.add("Where", is_apart, graph.integers(axis.blank_slot), below)
        if axis.specials:
            matches = graph.as_integers(
                graph.add("Equal", graph.as_column(value), graph.doubles(np.array(axis.specials)))
            )
            own = self._row_sums(graph.add("Mul", matches, graph.integers(np.arange(len(axis.knots), axis.blank_slot))))
            is_special = graph.add("Greater", own, graph.integers(0))
            slot = graph.add("Where", is_special, own, slot)
            is_apart = graph.add("Or", is_apart, is_special)
        along = graph.add("Where", is_apart, graph.doubles(0), along)
        return [(slot, graph.add("Sub", graph.doubles(1), along)), (graph.add("Add", below, graph.integers(1)), along)]

    def _row_sums(self, matrix: str) -> str:
        return self._graph.add("ReduceSum", matrix, self._graph.integers([1]), keepdims=0)
