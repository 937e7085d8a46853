"""Make any text safe to show."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from typing import TextIO

# Controls, lone surrogates, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
_IN_ASCII = {"²": "2", "…": "...", "\N{GREEK SMALL LETTER SIGMA}": "s"}
# Users' names come in quotes, and a backtick of theirs marks nothing.
_QUOTED_OR_CODE = re.compile(
    r"""(?<!\w)(['"])(?:\\.|(?!\1)[^\\])*\1|(?<![^\s(])`(?P<code>[^`]+)`(?![^\s.,;:)'])"""
)


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal or a browser would act on.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def code_apart(sentence: str) -> Iterator[tuple[str, str]]:
    """Split one of cvaudit's sentences into pairs of words and the code that follows them.

    >>> list(code_apart("Fit `scaler` on 'a `b`'."))
    [('Fit ', 'scaler'), (" on 'a `b`'.", '')]
    """
    done = 0
    for match in _QUOTED_OR_CODE.finditer(sentence):
        if match["code"]:
            yield sentence[done : match.start()], match["code"]
            done = match.end()
    yield sentence[done:], ""


def encodable(text: str, encoding: str | None = None) -> str:
    r"""Spell out what an encoding lacks, by default that of standard output.

    >>> print(encodable("R² of café", "ascii"))
    R2 of caf\xe9
    """
    encoding = encoding or getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "cvaudit").decode(encoding)


def spelling_out(stream: TextIO) -> TextIO:
    """Make all that is written to a stream `encodable`."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="cvaudit")
    return stream


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _IN_ASCII.get(character, ascii(character)[1:-1]), error.start + 1


codecs.register_error("cvaudit", _in_ascii)


def shortened(text: str, most: int) -> str:
    """Cut text to `most` characters, marking the cut."""
    return text if len(text) <= most else text[: most - 1] + "…"


def capitalised(text: str) -> str:
    """Raise the first letter and, unlike `str.capitalize`, leave "MSE" alone."""
    return text[:1].upper() + text[1:]
