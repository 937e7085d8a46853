"""Make any text safe to show."""

import codecs
import io
import re
from typing import TextIO

# Controls, lone surrogates, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
_IN_ASCII = {"²": "2", "…": "...", "\N{GREEK SMALL LETTER SIGMA}": "s"}


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal or a browser would act on.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spelling_out(stream: TextIO) -> TextIO:
    r"""Make a stream write R2 for R², and \xe9 for a user's é, if its encoding lacks them."""
    if isinstance(stream, io.TextIOWrapper):
        codecs.register_error("cvaudit", _in_ascii)
        stream.reconfigure(errors="cvaudit")
    return stream


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _IN_ASCII.get(character, ascii(character)[1:-1]), error.start + 1


def shortened(text: str, most: int) -> str:
    """Cut text to `most` characters, marking the cut."""
    return text if len(text) <= most else text[: most - 1] + "…"


def capitalised(text: str) -> str:
    """Raise the first letter and, unlike `str.capitalize`, leave "MSE" alone."""
    return text[:1].upper() + text[1:]
