"""One self-contained HTML page from a template that extends `base.html`."""

import base64
import io
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from logitkit.text import shorten, visible

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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


def chart_uri(figure: "Figure") -> str:
    """A figure as the `src` of an image. An SVG inside `<img>` is sharp in print, and can run and load nothing."""
    import matplotlib

    svg = io.BytesIO()
    # The browser draws the text, so it has every script's glyphs. The salt makes the same chart the same bytes.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "logitkit"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
