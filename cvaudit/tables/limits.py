"""The largest table that is read from a file, or audited."""

import math
from typing import Any

from scipy import sparse

from cvaudit.errors import InputError

MOST_BYTES = 32 * 10**9
MOST_CELLS = 2 * 10**9
MOST_COLUMNS = 10**6


def check_bytes(source: str, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MOST_BYTES / 1e9:g} GB. Audit a sample of "
            "its rows, keeping each group or period whole."
        )


def check_shape(source: str, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Check that "
            "each observation is a row, or pass a sparse matrix to cvaudit.audit."
        )
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{source} has at least {rows:,} rows of {columns:,} columns, and the limit is "
            f"{MOST_CELLS:,} cells. Audit a sample of its rows, keeping each group or period whole."
        )


def check_dense(X: Any) -> None:
    """The checks lay a dense X out as floats, so it has the limits of a file."""
    shape: tuple[Any, ...] = getattr(X, "shape", ())
    if len(shape) > 1 and isinstance(shape[0], int) and not sparse.issparse(X):
        check_shape("X", shape[0], math.prod(shape[1:]))
