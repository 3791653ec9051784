"""Operations on strings of shape (rows,), made of the few operators that ONNX has for them."""

from collections.abc import Iterable
from functools import reduce

from logitkit.export.onnx.graph import Graph


class GraphText:
    """Each method adds its nodes to the graph, and gives the name of their result."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def matches(self, text: str, pattern: str) -> str:
        return self._graph.add("RegexFullMatch", text, pattern=pattern)

    def lower(self, text: str) -> str:
        """ASCII only, as the "C" locale is the one that every system has. A spare row allows for an empty batch."""
        graph = self._graph
        padded = graph.add("Concat", graph.strings([""]), text, axis=0)
        lower = graph.add("StringNormalizer", padded, case_change_action="LOWER", is_case_sensitive=1, locale="C")
        return self._without_first_row(lower)

    def is_among(self, text: str, listed: Iterable[str]) -> str:
        graph = self._graph
        found = graph.look_up(text, dict.fromkeys(listed, 1), default=0)
        return graph.add("Equal", found, graph.integers(1))

    def rejoined(self, text: str, old: str | None, new: str, most: int) -> str:
        """Replace the first `most` of `old`, for which ONNX has no operator. None stands for any run of spaces."""
        graph = self._graph
        pieces, count = self.split(text, old, most)
        for position, piece in enumerate(pieces[1:], 1):
            is_there = graph.add("Greater", count, graph.integers(position))
            pieces[position] = graph.add(
                "StringConcat", graph.add("Where", is_there, graph.strings(new), graph.strings("")), piece
            )
        return reduce(lambda joined, piece: graph.add("StringConcat", joined, piece), pieces)

    def split(self, text: str, at: str | None, most: int) -> tuple[list[str], str]:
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
