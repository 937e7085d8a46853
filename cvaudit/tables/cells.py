"""What the readers of a column share: marks for no value, trimming, and a quick sample."""

from functools import cache
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cvaudit.records import Array

Cells: TypeAlias = pa.ChunkedArray
# A column before pandas holds it. Text is in Arrow, and numbers in NumPy, whose arrays cost
# far less apiece in a wide table.
Column: TypeAlias = Cells | Array
# Above this, floats cannot tell neighbouring whole numbers apart.
EXACT_LIMIT = 2**53

# Missing in any column: pandas' own list less "None", which is a common category.
MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null"}
    | {"NaN", "-NaN", "nan", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
# Missing only among numbers or dates. Among words, each may be a category.
NO_VALUE = MISSING.union(
    {"None", "none", "Null", "na", "N/a", "n.a.", "NAN", "NaT", "?", ".", "..", "-", "--", r"\N"},
    {"k.A.", "k. A.", "n.v.", "n.d.", "N.D.", "n/d", "N/D", "s/d", "n.b.", "n.v.t."},
    {"missing", "Missing", "MISSING", "unknown", "Unknown", "UNKNOWN"},
    {"\N{EN DASH}", "\N{EM DASH}"},
    {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"},
)
_PADDING = " \0\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"


def spread(values: pd.Series, size: int = 100) -> list[object]:
    """Give about `size` values that are not missing, from all along the column."""
    sample = values.iloc[:: max(1, len(values) // size)].dropna()
    if len(sample) < size // 4:
        known = values.dropna()
        sample = known.iloc[:: max(1, len(known) // size)]
    return sample.tolist()


def without(cells: Cells, marks: frozenset[str]) -> Cells:
    """Empty the cells that hold one of the marks."""
    marked = pc.is_in(cells, _as_array(marks))
    return pc.if_else(marked, None, cells) if pc.any(marked).as_py() else cells


@cache
def _as_array(marks: frozenset[str]) -> pa.Array:
    return pa.array(marks)


def trimmed(cells: Cells) -> Cells:
    return pc.utf8_trim_whitespace(pc.utf8_trim(cells, _PADDING))


def release_memory() -> None:
    """Arrow and the C library would keep freed memory for themselves while models are fitted."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def holds(cells: Cells, pattern: str) -> bool:
    """Say whether the regular expression is found in any cell."""
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())
