"""Dates that come as strings, as seconds since 1970. A string that is no date stops the run, as it stops `predict`."""

import math

from logitkit.export.formula import DAYS_BEFORE_1970, FIRST_SHORT_YEAR, MONTH_NAMES, SECONDS_IN_A_DAY, ColumnInput
from logitkit.export.onnx.graph import Graph
from logitkit.export.onnx.text import GraphText

_MONTH_OF_NAME = {name: month for month, names in enumerate(MONTH_NAMES, 1) for name in names}
_NAME = f"({'|'.join(_MONTH_OF_NAME)})"
_GAP = r"([-/ ]|[.,] ?)"
_PARTS = {"y": r"(\d\d|\d{4})", "m": r"(0?[1-9]|1[0-2])", "d": r"(0?[1-9]|[12]\d|3[01])"}
_PAST_THE_HOUR = r":[0-5]\d(:[0-5]\d(\.\d+)?)?"
_CLOCK = rf"(([01]?\d|2[0-3]){_PAST_THE_HOUR}|(0?\d|1[0-2]){_PAST_THE_HOUR} ?[ap]m)"
_ZONE = r" ?(z|utc)?([-+]\d\d(:?\d\d)?)?"
_TIME = rf"(,? {_CLOCK}{_ZONE})?"
_WITH_T = r"\d{4}-\d\d-\d\dt.*"
_COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_MOST_WORDS = 6


def _shapes(order: str | None) -> dict[str, tuple[int, int, int | None]]:
    """Each pattern, and the words that hold its year, month and day. With no day, it is the first of the month."""
    year, month, day = _PARTS.values()
    shapes: dict[str, tuple[int, int, int | None]] = {
        rf"\d{{4}}{_GAP}({month}|{_NAME}){_GAP}{day}{_TIME}": (0, 1, 2),
        rf"{day}{_GAP}{_NAME}{_GAP}{year}{_TIME}": (2, 1, 0),
        rf"{_NAME}{_GAP}{day}{_GAP}{year}{_TIME}": (2, 0, 1),
        rf"{_NAME}{_GAP}\d{{4}}": (1, 0, None),
        r"\d{4}-(0[1-9]|1[0-2])": (0, 1, None),
    }
    if order:
        pattern = "([-/.] ?)".join(_PARTS[part] for part in order)
        shapes[pattern + _TIME] = (order.index("y"), order.index("m"), order.index("d"))
    return shapes


class GraphDates:
    """Every row goes through every step, so a row that a step does not fit is given a harmless value for it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._text = GraphText(graph)

    def seconds(self, column: str, cells: str, spec: ColumnInput) -> str:
        """NaN for a blank."""
        graph = self._graph
        strings = self._text
        text = strings.lower(strings.rejoined(cells, None, " ", most=_MOST_WORDS))
        is_blank = strings.is_among(text, spec.blanks)
        text = graph.add("Where", strings.matches(text, _WITH_T), strings.rejoined(text, "t", " ", most=1), text)
        text = self._with_hyphens(text)
        is_date = strings.matches(text, "|".join(_shapes(spec.date_order)))
        text = graph.add("Where", is_date, text, graph.strings("1970-01-01"))

        (to_the_hour, past_the_hour), _ = strings.split(text, ":", most=1)
        for gap in "-/.,":
            to_the_hour = strings.rejoined(to_the_hour, gap, " ", most=3)
        (*words, hour), _ = strings.split(to_the_hour, None, most=3)
        year, month, day = self._calendar(text, words, spec.date_order)
        days = self._days_since_1970(year, month, day)
        next_month = self._days_since_1970(year, graph.add("Add", month, graph.doubles(1)), graph.doubles(1))
        is_date = graph.add("And", is_date, graph.add("Less", days, next_month))

        seconds = graph.add("Add", graph.scaled(days, SECONDS_IN_A_DAY), self._time_of_day(hour, past_the_hour))
        message = f"Column {column} must hold dates such as {spec.date_example}"
        seconds = graph.required(seconds, graph.add("Or", is_date, is_blank), message)
        return graph.add("Where", is_blank, graph.doubles(math.nan), seconds)

    def _with_hyphens(self, text: str) -> str:
        """20240131 becomes 2024-1-31."""
        graph = self._graph
        number = self._number(text, _COMPACT)
        year = graph.floor(number, over=10_000)
        to_the_month = graph.floor(number, over=100)
        month = graph.add("Sub", to_the_month, graph.scaled(year, 100))
        day = graph.add("Sub", number, graph.scaled(to_the_month, 100))
        hyphened = graph.as_strings(graph.as_integers(year))
        for part in (month, day):
            hyphened = graph.add("StringConcat", hyphened, graph.strings("-"))
            hyphened = graph.add("StringConcat", hyphened, graph.as_strings(graph.as_integers(part)))
        return graph.add("Where", self._text.matches(text, _COMPACT), hyphened, text)

    def _calendar(self, text: str, words: list[str], order: str | None) -> tuple[str, str, str]:
        graph = self._graph
        parts = [graph.strings("1")] * 3
        for pattern, places in _shapes(order).items():
            has_shape = self._text.matches(text, pattern)
            own = [graph.strings("1") if place is None else words[place] for place in places]
            parts = [graph.add("Where", has_shape, word, other) for word, other in zip(own, parts, strict=True)]
        year, month, day = map(self._number, parts)

        is_recent = graph.add("Less", year, graph.doubles(FIRST_SHORT_YEAR))
        century = graph.add("Where", is_recent, graph.doubles(2000), graph.doubles(1900))
        year = graph.add("Where", self._text.matches(parts[0], r"\d\d"), graph.add("Add", century, year), year)
        named_month = graph.as_doubles(graph.look_up(parts[1], _MONTH_OF_NAME, default=0))
        return year, graph.add("Add", month, named_month), day

    def _time_of_day(self, hour: str, rest: str) -> str:
        """Seconds after midnight in UTC. `rest` is what follows the hour, such as ``30:15.5 pm +02:00``."""
        graph = self._graph
        strings = self._text
        hours = self._number(hour)
        within_half = graph.add("Sub", hours, graph.scaled(graph.floor(hours, over=12), 12))
        hours = graph.add("Where", strings.matches(rest, ".*am.*"), within_half, hours)
        hours = graph.add(
            "Where", strings.matches(rest, ".*pm.*"), graph.add("Add", within_half, graph.doubles(12)), hours
        )
        parts = [graph.scaled(hours, 3600)]

        for sign, direction in (("+", -1), ("-", 1)):
            (rest, zone), _ = strings.split(rest, sign, most=1)
            zone = strings.rejoined(zone, ":", "", most=1)
            hhmm = graph.add("Add", self._number(zone, r"\d{4}"), graph.scaled(self._number(zone, r"\d\d"), 100))
            minutes = graph.add("Sub", hhmm, graph.scaled(graph.floor(hhmm, over=100), 100 - 60))
            parts.append(graph.scaled(minutes, direction * 60))
        for ending in " .apuz":  # the first character of whatever may follow the whole seconds
            rest = strings.split(rest, ending, most=1)[0][0]
        (minute, second), _ = strings.split(rest, ":", most=1)
        return graph.add("Sum", *parts, graph.scaled(self._number(minute), 60), self._number(second))

    def _number(self, text: str, pattern: str = r"\d+") -> str:
        """0 where the text does not match."""
        graph = self._graph
        return graph.as_doubles(graph.add("Where", self._text.matches(text, pattern), text, graph.strings("0")))

    def _days_since_1970(self, year: str, month: str, day: str) -> str:
        """With years that begin on 1 March, a leap day is a year's last, and five months always have 153 days."""
        graph = self._graph
        years_back = graph.floor(month, times=-1, plus=14, over=12)  # 1 for January and February
        year = graph.add("Sub", year, years_back)
        month = graph.add("Add", month, graph.scaled(years_back, 12))
        return graph.add(
            "Sum",
            graph.floor(year, times=1461, over=4),
            graph.scaled(graph.floor(year, over=100), -1),
            graph.floor(year, over=400),
            graph.floor(month, times=153, plus=2 - 3 * 153, over=5),
            graph.add("Sub", day, graph.doubles(1 + DAYS_BEFORE_1970)),
        )
