"""One self-contained HTML page from a template that extends `base.html`."""

import base64
import io
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from logitkit.text import shorten, visible


def render_page(template: str, *, title: str, **context: Any) -> str:
    """Fill in a template of `logitkit/report/templates`. Every value is escaped."""
    environment = Environment(
        loader=PackageLoader("logitkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Plain text has its control characters spelled out; markup from a macro is a subclass and is left alone.
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.filters["shorten"] = shorten
    return environment.get_template(template).render(title=title, version=version("logitkit"), **context)


def chart(draw: Callable[[Axes], object], size: tuple[float, float]) -> str:
    """What `draw(ax)` draws, at a size in inches, as the `src` of an image."""
    with matplotlib.style.context("default"), warnings.catch_warnings():
        # The browser draws the text, so a glyph or a script that Matplotlib's own fonts lack is no fault.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=size)
        draw(figure.subplots())
        # One pass of measuring. A figure with a layout engine of its own is drawn twice whenever it is saved.
        TightLayoutEngine(pad=0.4).execute(figure)
        return _svg_uri(figure)


def _svg_uri(figure: Figure) -> str:
    """A figure as the `src` of an image. An SVG inside `<img>` is sharp in print, and can run and load nothing."""
    svg = io.BytesIO()
    # The salt makes the same chart the same bytes.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "logitkit"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
