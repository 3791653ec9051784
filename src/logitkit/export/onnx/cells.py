"""A graph's inputs as numbers, keys and parts of dates. Each value here has the shape (rows,)."""

import math
from functools import reduce

from logitkit.export.formula import CALENDAR_STEPS, DAYS_BEFORE_1970, SECONDS_IN_A_DAY, FieldSource, Formula
from logitkit.export.onnx.graph import Graph
from logitkit.export.spelling import Respelling

_WHOLE_NUMBER = r"[-+]?0*[0-9]{1,18}([.,]00?)?"
_ISO_DATE = (
    r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
    r"([t ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?(z|\+00(:?00)?)?)?"
)


class GraphCells:
    """Gives the name of each source's value, and adds its nodes on first use.

    A graph cannot raise an error. `unreadable` has a mask for each column that can hold what is not a date.
    """

    def __init__(self, formula: Formula, graph: Graph) -> None:
        self._formula = formula
        self._graph = graph
        self._names: dict[FieldSource, str] = {}
        self.unreadable: list[str] = []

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
            value = self._floor(value, times, plus, over)
            if modulo:
                value = graph.add("Sub", value, self._scaled(self._floor(value, over=modulo), modulo))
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
            text = self._rejoined(text, old, new, most)
        text = self._rejoined(text, None, " ", respelling.most_words)
        if respelling.has_whole_numbers or spec.blank_numbers:
            is_whole = graph.add("RegexFullMatch", text, pattern=_WHOLE_NUMBER)
            digits = graph.add("Where", is_whole, text, graph.strings("0"))
            for decimal_mark in ".,":
                digits = self._split(digits, decimal_mark, most=1)[0][0]
            text = graph.add("Where", is_whole, graph.as_strings(graph.as_integers(digits)), text)
        lower = self._lower(text)
        return graph.add("Where", self._is_blank(column, lower), graph.strings(""), text if spec.keeps_case else lower)

    def _seconds(self, column: str, cells: str) -> str:
        graph = self._graph
        if scale := self._formula.inputs[column].date_scale:
            since = self._scaled(
                graph.add("Sub", self._number(column, cells), graph.doubles(scale.origin)), scale.times
            )
            return self._floor(graph.add("Div", since, graph.doubles(scale.over)), plus=scale.nudge)

        text = self._lower(self._rejoined(cells, None, " ", most=2))
        is_date = graph.add("RegexFullMatch", text, pattern=_ISO_DATE)
        self.unreadable.append(graph.add("Not", graph.add("Or", is_date, self._is_blank(column, text))))
        text = graph.add("Where", is_date, text, graph.strings("1970-01-01"))
        for ending in "z+.":  # UTC's names, and a fraction of a second
            text = self._split(text, ending, most=1)[0][0]
        for old, most in (("-", 2), ("t", 1), (" ", 1)):
            text = self._rejoined(text, old, ":", most)
        parts = self._split(graph.add("StringConcat", text, graph.strings(":0:0:0")), ":", most=6)[0]
        year, month, day, hour, minute, second = map(graph.as_doubles, parts[:6])

        days = self._days_since_1970(year, month, day)
        seconds = [self._scaled(days, SECONDS_IN_A_DAY), self._scaled(hour, 3600), self._scaled(minute, 60), second]
        return graph.add("Where", is_date, graph.add("Sum", *seconds), graph.doubles(math.nan))

    def _days_since_1970(self, year: str, month: str, day: str) -> str:
        """With years that begin on 1 March, a leap day is a year's last, and five months always have 153 days."""
        graph = self._graph
        years_back = self._floor(month, times=-1, plus=14, over=12)  # 1 for January and February
        year = graph.add("Sub", year, years_back)
        month = graph.add("Add", month, self._scaled(years_back, 12))
        return graph.add(
            "Sum",
            self._floor(year, times=1461, over=4),
            self._scaled(self._floor(year, over=100), -1),
            self._floor(year, over=400),
            self._floor(month, times=153, plus=2 - 3 * 153, over=5),
            graph.add("Sub", day, graph.doubles(1 + DAYS_BEFORE_1970)),
        )

    def _floor(self, value: str, times: float = 1, plus: float = 0, over: float = 1) -> str:
        graph = self._graph
        shifted = graph.add("Add", self._scaled(value, times), graph.doubles(plus))
        return graph.add("Floor", graph.add("Div", shifted, graph.doubles(over)))

    def _scaled(self, value: str, times: float) -> str:
        return self._graph.add("Mul", value, self._graph.doubles(times))

    def _lower(self, text: str) -> str:
        """ASCII only, as the "C" locale is the one that every system has. A spare row allows for an empty batch."""
        graph = self._graph
        padded = graph.add("Concat", graph.strings([""]), text, axis=0)
        lower = graph.add("StringNormalizer", padded, case_change_action="LOWER", is_case_sensitive=1, locale="C")
        return self._without_first_row(lower)

    def _is_blank(self, column: str, lower: str) -> str:
        graph = self._graph
        found = graph.look_up(lower, dict.fromkeys(self._formula.inputs[column].blanks, 1), default=0)
        return graph.add("Equal", found, graph.integers(1))

    def _rejoined(self, text: str, old: str | None, new: str, most: int) -> str:
        """Replace the first `most` of `old`, for which ONNX has no operator. None stands for any run of spaces."""
        graph = self._graph
        pieces, count = self._split(text, old, most)
        for position, piece in enumerate(pieces[1:], 1):
            is_there = graph.add("Greater", count, graph.integers(position))
            pieces[position] = graph.add(
                "StringConcat", graph.add("Where", is_there, graph.strings(new), graph.strings("")), piece
            )
        return reduce(lambda joined, piece: graph.add("StringConcat", joined, piece), pieces)

    def _split(self, text: str, at: str | None, most: int) -> tuple[list[str], str]:
        """Each of ``most + 1`` pieces, which are "" past a row's last; and how many each row has.

        The operator gives only as many pieces as the batch needs, so a spare first row is made to need them all.
        """
        graph = self._graph
        padded = graph.add("Concat", graph.strings([(at or " ").join("\x01" * (most + 1))]), text, axis=0)
        delimiter = {} if at is None else {"delimiter": at}
        pieces, count = map(
            self._without_first_row, graph.add_with_outputs(2, "StringSplit", padded, maxsplit=most, **delimiter)
        )
        return [graph.add("Gather", pieces, graph.integers(position), axis=1) for position in range(most + 1)], count

    def _without_first_row(self, value: str) -> str:
        return self._graph.add("Slice", value, self._graph.integers([1]), self._graph.integers([2**62]))
