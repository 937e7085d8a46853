"""Say why a step failed, in terms of the user's data."""

from typing import Any

import numpy as np
import pandas as pd

from cvaudit.records import Split
from cvaudit.tables.containers import as_frame
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import cause_of, counted


class Unscorable(ValueError):
    """The model was fitted, but gave no score. The message is a whole sentence."""


def explain(error: Exception, step: Any, data: Dataset, split: Split) -> str:
    """Give the failure with its cause and, for the common ones, a remedy."""
    name, message = type(step).__name__, str(error)
    remedy = ""
    if "unknown categor" in message:
        column = _column_with_new_category(message, data, split)
        remedy = (
            f"{'A column' if column is None else f'Column {column!r}'} has a category that the "
            "training rows lack, as new data will too. Give the encoder handle_unknown='ignore' "
            "(an OrdinalEncoder: 'use_encoded_value')."
        )
    elif hasattr(step, "fit_resample") and "n_neighbors" in message and data.classes is not None:
        sizes = np.bincount(data.target[split.train], minlength=len(data.classes))
        rarest = int(np.where(sizes > 0, sizes, sizes.max()).argmin())
        remedy = (
            f"{name} needs more rows of each class than it has neighbours, but these training "
            f"rows hold {counted(sizes[rarest], 'row')} of class {data.class_label(rarest)!r}. "
            "Lower k_neighbors, or use RandomOverSampler."
        )
    elif "could not convert string" in message:
        remedy = "It takes numbers only: encode the text columns in the pipeline, or drop them."
    elif "early stopping" in message:
        remedy = "Turn early stopping off, and tune the number of rounds in the grid instead."
    cause = cause_of(error)
    cause = cause if len(cause) <= 400 else f"{cause[:400]}..."
    cause = message if isinstance(error, Unscorable) else f"{name} raised {cause}"
    return f"{cause.rstrip('.')}. {remedy}".rstrip()


def _column_with_new_category(message: str, data: Dataset, split: Split) -> Any:
    # The encoder counts among its own columns, which are not the table's.
    table = as_frame(data.X)
    if table is None:
        return None
    quoted = message.partition("[")[2].rpartition("]")[0]
    suspects = []
    for name, column in table.items():
        new = column.iloc[split.test][~column.iloc[split.test].isin(column.iloc[split.train])]
        new_values = pd.unique(new.astype(str))
        if len(new_values) and all(str(value) in quoted for value in new_values):
            suspects.append((sum(len(str(value)) for value in new_values), name))
    return max(suspects, key=lambda suspect: suspect[0])[1] if suspects else None
