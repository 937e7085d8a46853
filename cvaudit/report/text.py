"""Make any text safe to show."""

import re

# Controls, lone surrogates, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal or a browser would act on.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shortened(text: str, most: int) -> str:
    """Cut text to `most` characters, marking the cut."""
    return text if len(text) <= most else text[: most - 1] + "…"


def capitalised(text: str) -> str:
    """Raise the first letter and, unlike `str.capitalize`, leave "MSE" alone."""
    return text[:1].upper() + text[1:]
