"""Fonts for the characters that Matplotlib's default one lacks, such as Chinese, Japanese and Korean."""

from functools import cache

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

# Matplotlib's own font of placeholders. Named outright, it draws a box for the script, and warns of nothing.
_LAST_RESORT = "Last Resort"


def add_fallback_fonts(ax: Axes) -> None:
    """Give each text on the axes the installed fonts that it needs, after those that it has."""
    texts = [ax.title, *ax.texts, *(legend.findobj(Text) if (legend := ax.get_legend()) else ())]
    for axis in (ax.xaxis, ax.yaxis):
        texts += [axis.label, *(tick.label1 for tick in (*axis.majorTicks, *axis.minorTicks))]
    for text in texts:
        if isinstance(text, Text) and not text.get_text().isascii():
            text.set_fontfamily(_families(tuple(text.get_fontfamily()), text.get_text()))


def _families(chosen: tuple[str, ...], text: str) -> list[str]:
    missing = {ord(character) for character in text if character != "\n"}
    families = list(chosen)
    for family in (*chosen, *_installed()):
        if covered := missing & _characters(family):
            missing -= covered
            families += [] if family in families else [family]
        if not missing:
            return families
    return families + sorted({font.name for font in fontManager.ttflist if font.name.startswith(_LAST_RESORT)})


def _installed() -> list[str]:
    """The upright families of regular weight, the sans-serif ones first."""
    names = {font.name for font in fontManager.ttflist if font.style == "normal" and font.weight == 400}
    usable = (name for name in names if "LastResort" not in name.replace(" ", ""))
    return sorted(usable, key=lambda name: ("Sans" not in name, name))


@cache
def _characters(family: str) -> frozenset[int]:
    try:
        return frozenset(get_font(findfont(FontProperties(family=[family]))).get_charmap())
    except RuntimeError:  # FreeType cannot open every font that is installed, such as colour bitmaps.
        return frozenset()
