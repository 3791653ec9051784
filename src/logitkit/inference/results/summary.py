"""A result in words and formatted cells, which the terminal, the notebook and the report all show."""

import html
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

from logitkit.text import visible


@dataclass(frozen=True)
class Section:
    """A table whose first column is a name and whose others are numbers."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """Prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    title : str
    facts : dict
        What was fitted, as text under headings such as "Event" and "Rows".
    sections : list
        The tables as they are shown.
    tables : dict
        The same as DataFrames, by names such as "coefficients" and "margins".

    Examples
    --------
    >>> from logitkit import infer
    >>> summary = infer("ill ~ group", {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}, trials="n").summary()
    >>> summary.facts["Reference levels"]
    'group = a'
    """

    title: str
    facts: dict[str, str]
    sections: list[Section]
    tables: dict[str, Any]

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        lines = [self.title, *(f"  {name:{width}}  {visible(fact)}" for name, fact in self.facts.items())]
        for section in self.sections:
            lines += ["", visible(section.title)]
            if section.rows:
                lines += ["  " + line for line in aligned([section.header, *section.rows], n_names=1)]
            if section.note:
                lines.append(f"  {visible(section.note)}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        facts = "".join(_html_row(name, [fact], side="left") for name, fact in self.facts.items())
        parts = [f"<h3>{html.escape(self.title)}</h3><table>{facts}</table>"]
        for section in self.sections:
            head = _html_row(section.header[0], section.header[1:], tag="th") if section.rows else ""
            body = "".join(_html_row(name, cells) for name, *cells in section.rows)
            parts.append(f"<h4>{html.escape(section.title)}</h4>")
            parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
            parts.append(f"<p>{html.escape(section.note)}</p>")
        return without_mathematics("".join(parts))


def without_mathematics(markup: str) -> str:
    """These classes keep a notebook from typesetting the dollar signs in a label."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def aligned(rows: list[list[str]], n_names: int) -> list[str]:
    """Lines for a terminal. The first `n_names` columns are flush left, and the others flush right."""
    columns = []
    for place, cells in enumerate(zip(*rows, strict=True)):
        shown = [visible(cell) for cell in cells]
        width = max(map(cell_len, shown))
        gaps = [" " * (width - cell_len(cell)) for cell in shown]
        columns.append([cell + gap if place < n_names else gap + cell for cell, gap in zip(shown, gaps, strict=True)])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _html_row(name: str, cells: list[str], tag: str = "td", side: str = "right") -> str:
    others = "".join(f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>' for cell in cells)
    return f'<tr><th style="text-align:left">{html.escape(name)}</th>{others}</tr>'
