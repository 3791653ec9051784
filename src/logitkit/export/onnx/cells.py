"""A graph's inputs as numbers, keys and parts of dates. Each value here has the shape (rows,)."""

import math

from logitkit.export.formula import CALENDAR_STEPS, SECONDS_IN_A_DAY, FieldSource, Formula
from logitkit.export.onnx.dates import GraphDates
from logitkit.export.onnx.graph import Graph
from logitkit.export.onnx.text import GraphText
from logitkit.export.spelling import Respelling

_WHOLE_NUMBER = r"[-+]?0*[0-9]{1,18}([.,]00?)?"


class GraphCells:
    """Gives the name of each source's value, and adds its nodes on first use."""

    def __init__(self, formula: Formula, graph: Graph) -> None:
        self._formula = formula
        self._graph = graph
        self._names: dict[FieldSource, str] = {}
        self._text = GraphText(graph)

    def value(self, source: FieldSource) -> str:
        """A double, NaN for a blank; or a key, "" for a blank."""
        if source not in self._names:
            self._names[source] = self._define(source)
        return self._names[source]

    def _define(self, source: FieldSource) -> str:
        graph = self._graph
        column = source.column
        if source.part == "value":
            read = {"level": self._key, "number": self._number, "date": self._seconds}
            return read[self._formula.inputs[column].kind](column, graph.add("Reshape", column, graph.integers([-1])))
        value = self.value(FieldSource(column))
        if source.part == "time":
            return graph.add("Div", value, graph.doubles(SECONDS_IN_A_DAY))
        is_blank = graph.add("IsNaN", value)
        value = graph.add("Where", is_blank, graph.doubles(0), value)
        for times, plus, over, modulo in CALENDAR_STEPS[source.part]:
            value = graph.floor(value, times, plus, over)
            if modulo:
                value = graph.add("Sub", value, graph.scaled(graph.floor(value, over=modulo), modulo))
        return graph.add("Where", is_blank, graph.strings(""), graph.as_strings(graph.as_integers(value)))

    def _number(self, column: str, numbers: str) -> str:
        graph = self._graph
        for blank in self._formula.inputs[column].blank_numbers:
            numbers = graph.add(
                "Where", graph.add("Equal", numbers, graph.doubles(blank)), graph.doubles(math.nan), numbers
            )
        return numbers

    def _key(self, column: str, text: str) -> str:
        graph = self._graph
        spec = self._formula.inputs[column]
        respelling = Respelling.of(self._formula, column)
        for old, new, most in respelling.replacements:
            text = self._text.rejoined(text, old, new, most)
        text = self._text.rejoined(text, None, " ", respelling.most_words)
        if respelling.has_whole_numbers or spec.blank_numbers:
            is_whole = self._text.matches(text, _WHOLE_NUMBER)
            digits = graph.add("Where", is_whole, text, graph.strings("0"))
            for decimal_mark in ".,":
                digits = self._text.split(digits, decimal_mark, most=1)[0][0]
            text = graph.add("Where", is_whole, graph.as_strings(graph.as_integers(digits)), text)
        lower = self._text.lower(text)
        is_blank = self._text.is_among(lower, spec.blanks)
        return graph.add("Where", is_blank, graph.strings(""), text if spec.keeps_case else lower)

    def _seconds(self, column: str, cells: str) -> str:
        graph = self._graph
        if scale := self._formula.inputs[column].date_scale:
            since = graph.scaled(
                graph.add("Sub", self._number(column, cells), graph.doubles(scale.origin)), scale.times
            )
            return graph.floor(graph.add("Div", since, graph.doubles(scale.over)), plus=scale.nudge)
        return GraphDates(graph).seconds(column, cells, self._formula.inputs[column])
