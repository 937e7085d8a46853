"""Find the `# cvaudit: ignore[kind] reason` comments in code, and the statement of each line."""

import re
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

_WAIVER = re.compile(
    r"#\s*cvaudit\s*:\s*ignore\b\s*(?:\[(?P<kinds>[^\]]*)\])?(?P<reason>.*?)"
    r"(?=#\s*(?:noqa|nosec|(?:cvaudit|type|pyright|pylint|pragma|fmt|ruff)\s*:)|$)"
)
_MAGIC = re.compile(r"\s*([\w, ]+=\s*)?[%!?]")
_LAYOUT = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT)


class Comment(NamedTuple):
    line: int
    kinds: tuple[str, ...]
    reason: str


class Code(NamedTuple):
    comments: tuple[Comment, ...]
    statements: tuple[range, ...]

    def statement_at(self, line: int) -> range:
        """Give the lines of the statement, or of its header if it has a block."""
        return next((lines for lines in self.statements if line in lines), range(line, line + 1))


@lru_cache(maxsize=256)
def read_code(lines: tuple[str, ...]) -> Code:
    comments, statements, first = [], [], None
    for token in _tokens(lines):
        line = token.start[0]
        if token.type == tokenize.COMMENT:
            comments += [_comment(line, match) for match in _WAIVER.finditer(token.string)]
        elif token.type == tokenize.NEWLINE:
            statements.append(range(first or line, line + 1))
            first = None
        elif token.type not in _LAYOUT:
            first = first or line
    return Code(tuple(comments), tuple(statements))


def _comment(line: int, match: re.Match[str]) -> Comment:
    kinds = filter(None, map(str.strip, (match["kinds"] or "").split(",")))
    return Comment(line, tuple(kinds), match["reason"].lstrip("#:-\u2013\u2014 \t").rstrip())


def _tokens(lines: Sequence[str]) -> list[tokenize.TokenInfo]:
    def of(lines: Sequence[str]) -> Iterator[tokenize.TokenInfo]:
        return tokenize.generate_tokens((f"{line.rstrip()}\n" for line in lines).__next__)

    with suppress(tokenize.TokenError, SyntaxError):
        return list(of(lines))
    # A notebook's magics are not Python, and may leave a quote or a bracket open.
    tokens: list[tokenize.TokenInfo] = []
    with suppress(tokenize.TokenError, SyntaxError):
        tokens.extend(of(["" if _MAGIC.match(line) else line for line in lines]))
    return tokens
