"""Users' text, made fit to show."""

import re

# Control characters, line separators, lone surrogates, and the marks that reverse the direction of what follows.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(value: object) -> str:
    r"""Spell out the characters that a terminal or a page would act on.

    >>> print(visible("caf\u00e9\x1b[2J\n"))
    café\x1b[2J\n
    """
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def shorten(value: object, width: int = 60) -> str:
    """Cut the middle out of a long label.

    >>> shorten("a very long column name", 11)
    'a ver… name'
    """
    text = visible(value)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"
