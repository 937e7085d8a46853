"""Check a target and number its classes."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_numeric_dtype

from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.wording import listed, option, suggestion

# Past this, whole numbers are more likely a count or a price than class labels.
_MOST_NUMBERED_CLASSES = 10


def plain(y: pd.Series) -> pd.Series:
    """Give a target without gaps in the plain dtype that its values have."""
    if isinstance(y.dtype, np.dtype):
        return y.infer_objects()
    if is_numeric_dtype(y.dtype):
        return pd.Series(y.to_numpy(), index=y.index, name=y.name).infer_objects()
    return y


def looks_like_classes(y: pd.Series) -> bool:
    """Guess the task, for when no estimator states it."""
    present = plain(y.dropna())
    if not is_numeric_dtype(present):
        return True
    distinct = present.nunique()
    few = distinct <= 2 or distinct <= min(_MOST_NUMBERED_CLASSES, len(present) / 5)
    return few and bool((present.astype(float) % 1 == 0).all())


def numeric_target(y: pd.Series) -> Array:
    try:
        values = y.to_numpy(dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            f"The model is a regressor, but the target holds values such as {y.iloc[0]!r}. "
            "Use a classifier, or convert the target to numbers."
        ) from None
    if np.isinf(values).any():
        raise InputError(
            f"The target is infinite in {np.isinf(values).sum():,} of its rows. "
            "Correct those values, or set them to NaN to leave the rows out."
        )
    if values.min() == values.max():
        raise InputError(
            f"The target is {values[0]:g} in every row, so there is nothing to predict. "
            "Check that it is the right column."
        )
    return values


def class_target(y: pd.Series, pos_label: Any) -> tuple[Array, Array]:
    """Give each row's class number, and the labels. Of two classes the positive one is last."""
    if is_float_dtype(y) and (y % 1 != 0).any():
        raise InputError(
            f"The model is a classifier, but the target holds values such as "
            f"{y[y % 1 != 0].iloc[0]}. Use a regressor, or turn the target into classes."
        )
    codes, seen = pd.factorize(np.asarray(y))
    try:
        order = np.argsort(seen)
    except TypeError:
        raise InputError(
            f"The target mixes types of label: {listed(map(repr, seen))}. Convert them to one type."
        ) from None
    labels = seen[order].tolist()
    if len(labels) == 1:
        raise InputError(
            f"The target has only one class, {labels[0]!r}, so there is nothing to predict. "
            "Check that it is the right column, and that no filter removed the other classes."
        )
    if pos_label is not None:
        if len(labels) > 2:
            raise InputError(
                f"{option('pos_label', pos_label)} needs two classes, but the target has "
                f"{len(labels)}. Leave it out."
            )
        if pos_label not in labels:
            raise InputError(
                f"{option('pos_label', pos_label)} is not one of the target's classes. "
                f"{suggestion(pos_label, labels)}"
            )
        if pos_label == labels[0]:
            order = order[::-1]
    return np.argsort(order)[codes], seen[order]
