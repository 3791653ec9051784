"""A finished table, written as Markdown, LaTeX, HTML or Word. In each, the user's own text stays text."""

import html
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logitkit.errors import InputError
from logitkit.inference.results.summary import aligned, without_mathematics
from logitkit.text import visible

SUFFIXES = (".md", ".tex", ".html", ".docx")

_NAME_COLUMNS = ("Outcome", "Variable", "Level")
_MARKDOWN_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[|~$^{@]")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    # At the start of a row, the previous row's \\ would take a bracket or a star for its own argument.
    | {sign: f"{{{sign}}}" for sign in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\u2264": r"$\leq$", "\u2265": r"$\geq$", "\u00d7": r"$\times$"}
    | {"\u2013": "--", "\u2014": "---"}
)
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


@dataclass(frozen=True, repr=False, eq=False)
class PublicationTable:
    """Counts with crude and adjusted odds ratios, ready for a paper. It prints as text, and as HTML in a notebook.

    Attributes
    ----------
    cells : DataFrame
        All text, a row for each level. Edit it in place to change what is written.
    caption : str
    notes : list of str
        What goes under the table.

    Examples
    --------
    >>> from logitkit import infer
    >>> result = infer("ill ~ group", {"group": ["a", "b"], "ill": [10, 30], "n": [50, 50]}, trials="n")
    >>> result.publication_table().cells["Events (%)"].tolist()
    ['10 (20.0)', '30 (60.0)']
    """

    cells: Any
    caption: str
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join([visible(self.caption), *aligned(self._rows(), self._n_names), *map(visible, self.notes)])

    def _repr_html_(self) -> str:
        return without_mathematics(self.to_html())

    def to_markdown(self) -> str:
        """A pipe table, with the caption above it and the notes below."""
        header, *body = ([_markdown(cell) for cell in row] for row in self._rows())
        rule = [":---" if place < self._n_names else "---:" for place in range(len(header))]
        table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
        return "\n\n".join([_markdown(self.caption), table, *map(_markdown, self.notes)]) + "\n"

    def to_latex(self) -> str:
        """A ``table`` environment that needs no package."""
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in self._rows())
        sides = "l" * self._n_names + "r" * (self.cells.shape[1] - self._n_names)
        lines = [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{_latex(self.caption)}}}",
            rf"\begin{{tabular}}{{{sides}}}",
            r"\hline",
            header,
            r"\hline",
            *body,
            r"\hline",
            r"\end{tabular}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {_latex(' '.join(self.notes))}}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def to_html(self) -> str:
        """One ``<table>``, with its caption and notes."""

        def row_of(cells: list[str], tag: str, style: str = "") -> str:
            sides = ("left" if place < self._n_names else "right" for place in range(len(cells)))
            styles = (f"text-align:{side};padding:0.2em 0.6em{style}" for side in sides)
            parts = (f'<{tag} style="{own}">{_html(cell)}</{tag}>' for own, cell in zip(styles, cells, strict=True))
            return f"<tr>{''.join(parts)}</tr>"

        header, *body = self._rows()
        foot = f'<td colspan="{len(header)}" style="text-align:left;font-size:smaller;border-top:1px solid">'
        lines = [
            '<table style="border-collapse:collapse">',
            f"<caption>{_html(self.caption)}</caption>",
            f"<thead>{row_of(header, 'th', ';border-top:1px solid;border-bottom:1px solid')}</thead>",
            "<tbody>",
            *(row_of(cells, "td") for cells in body),
            "</tbody>",
            f"<tfoot><tr>{foot}{'<br>'.join(map(_html, self.notes))}</td></tr></tfoot>",
            "</table>",
        ]
        return "\n".join(lines) + "\n"

    def to_docx(self, path: str | os.PathLike[str] | None = None) -> bytes:
        """A Word document, also written to `path` if one is given. It needs ``pip install logitkit[word]``."""
        try:
            import docx
            from docx.enum.text import WD_ALIGN_PARAGRAPH
            from docx.shared import Pt
        except ImportError as error:
            raise InputError("A Word table needs python-docx. Install it with: pip install 'logitkit[word]'") from error
        document = docx.Document()
        document.styles["Normal"].font.size = Pt(9)
        document.add_paragraph().add_run(_word(self.caption)).bold = True
        table = document.add_table(rows=0, cols=self.cells.shape[1], style="Table Grid")
        for number, texts in enumerate(self._rows()):
            for place, (cell, text) in enumerate(zip(table.add_row().cells, texts, strict=True)):
                paragraph = cell.paragraphs[0]
                paragraph.add_run(_word(text)).bold = number == 0
                paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if place < self._n_names else WD_ALIGN_PARAGRAPH.RIGHT
        for note in self.notes:
            document.add_paragraph(_word(note))
        content = io.BytesIO()
        document.save(content)
        if path is not None:
            Path(path).write_bytes(content.getvalue())
        return content.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table in the form that the name ends with: .md, .tex, .html or .docx."""
        Path(path).write_bytes(self.content_for(path))

    def content_for(self, path: str | os.PathLike[str]) -> bytes:
        """What `save` would write."""
        suffix = check_suffix(path)
        if suffix == ".docx":
            return self.to_docx()
        if suffix == ".html":
            head = f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{_html(self.caption)}</title>\n'
            return (head + self.to_html()).encode()
        return (self.to_markdown() if suffix == ".md" else self.to_latex()).encode()

    @property
    def _n_names(self) -> int:
        return sum(name in _NAME_COLUMNS for name in self.cells.columns)

    def _rows(self) -> list[list[str]]:
        """The header, and then the body with each variable and outcome named only where it starts."""
        body = [[str(cell) for cell in row] for row in self.cells.itertuples(index=False)]
        shown = [row.copy() for row in body]
        for place in range(1, len(body)):
            for column in range(self._n_names - 1):
                if body[place][: column + 1] == body[place - 1][: column + 1]:
                    shown[place][column] = ""
        return [[str(name) for name in self.cells.columns], *shown]


def check_suffix(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"The name {str(path)!r} must end with {', '.join(SUFFIXES)}, which says how to write the table."
        )
    return suffix


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", visible(text)).translate(_MARKDOWN_ENTITIES)


def _latex(text: str) -> str:
    # Two hyphens would be set as a dash, so an empty group goes between them once the signs are escaped.
    return "-{}".join(part.translate(_LATEX) for part in re.split("-(?=-)", visible(text)))


def _html(text: str) -> str:
    return html.escape(visible(text))


def _word(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", visible(text))
