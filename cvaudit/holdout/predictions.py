"""Present bare predictions as a fitted model, so that any scorer can read them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer, get_scorer_names

from cvaudit.engine.metrics import FACTS
from cvaudit.errors import InputError
from cvaudit.holdout.rows import Rows
from cvaudit.records import Array
from cvaudit.tables.containers import count_rows
from cvaudit.tables.dataset import Dataset
from cvaudit.tables.target import looks_like_classes
from cvaudit.wording import counted


class GivenPredictions:
    """Has the methods that its predictions can answer, whatever rows they are asked about."""

    def __init__(self, usual_scoring: str, classes: Array | None = None, **outputs: Array) -> None:
        self.usual_scoring, self.classes_ = usual_scoring, classes
        for method, output in outputs.items():
            setattr(self, method, lambda X, output=output: output)


def read_predictions(
    given: Any, rows: Rows, scoring: Any, pos_label: Any, classify: bool | None = None
) -> tuple[GivenPredictions, Dataset]:
    """Take predictions as numbers, as classes, or as a probability or score of each class."""
    values = _lined_up(given, rows.data)
    is_numeric = values.dtype.kind in "biuf"
    is_whole = values.dtype.kind != "f" or bool((values == np.floor(values)).all())
    if classify is None:
        classify = _classifies(values, pd.Series(rows.data.labels), scoring, is_whole=is_whole)
    if not classify:
        if not is_numeric or values.ndim > 1:
            raise InputError("The target is numeric, so give one predicted number for each row.")
        return GivenPredictions("r2", predict=values.astype(float)), rows.for_task(classify=False)

    has_numbers = rows.data.labels.dtype.kind in "biuf"
    distinct = pd.Series(pd.unique(values.ravel()))
    is_known = bool(distinct.isin(pd.unique(rows.data.labels)).all())
    wants_labels = _made(scoring) is None or _made(scoring)._response_method == "predict"
    if values.ndim == 1 and (
        is_known or not is_numeric or (is_whole and has_numbers and wants_labels)
    ):
        data = rows.for_task(classify=True, more_labels=distinct, pos_label=pos_label)
        assert data.classes is not None
        classes = np.sort(data.classes)
        outputs = {"predict": values}
        if not wants_labels:
            outputs["predict_proba"] = (values[:, np.newaxis] == classes).astype(float)
        return GivenPredictions("accuracy", classes, **outputs), data

    data = rows.for_task(classify=True, pos_label=pos_label)
    assert data.classes is not None
    classes, are_shares = np.sort(data.classes), bool(((values >= 0) & (values <= 1)).all())
    if values.ndim == 1 and len(classes) == 2:
        # They are for the positive class, and a model's columns are in sorted order.
        other = 1 - values if are_shares else -values
        values = np.column_stack([other, values])[:, np.argsort(data.classes)]
    if values.shape[1:] != classes.shape:
        raise InputError(
            f"The target has {len(classes)} classes. Give the predicted class of each row, or a "
            "column of probabilities for each class, in sorted order."
        )
    outputs = {"predict_proba" if are_shares else "decision_function": values}
    usual = "roc_auc" if len(classes) == 2 else "accuracy"
    return GivenPredictions(usual, classes, predict=classes[values.argmax(axis=1)], **outputs), data


def _lined_up(given: Any, data: Dataset) -> Array:
    if isinstance(given, str) or not hasattr(given, "__len__") or count_rows(given) != data.n_given:
        raise InputError(
            f"The test set has {data.n_given:,} rows. Pass a prediction for each, in their order."
        )
    is_indexed = isinstance(given, pd.Series | pd.DataFrame) and isinstance(data.y, pd.Series)
    # An index that merely counts rows, as that of a new Series does, makes no claim.
    is_labelled = is_indexed and not given.index.equals(pd.RangeIndex(len(given)))
    if is_labelled and not given.index[data.kept].equals(data.y.index):
        raise InputError(
            "The indexes of the predictions and the test rows disagree. Pass "
            "predictions.loc[y.index] to pair them by label, or predictions.to_numpy()."
        )
    values: Array = np.asarray(given)[data.kept]
    values = values[:, 0] if values.shape[1:] == (1,) else values
    is_missing = pd.isna(values) | (np.isinf(values) if values.dtype.kind == "f" else False)
    if missing := int(is_missing.reshape(len(values), -1).any(axis=1).sum()):
        raise InputError(
            f"The prediction is missing or infinite for {counted(missing, 'test row')}. Leaving "
            "them out could flatter the model, so give every row one."
        )
    return np.array(values.tolist()) if values.dtype == object else values


def _made(scoring: Any) -> Any:
    """Give the scikit-learn scorer that `scoring` names or is, if any."""
    if isinstance(scoring, str):
        return get_scorer(scoring) if scoring in get_scorer_names() else None
    return scoring if hasattr(scoring, "_score_func") else None


def _classifies(values: Array, y: pd.Series, scoring: Any, *, is_whole: bool) -> bool:
    function = getattr(_made(scoring), "_score_func", None)
    if facts := FACTS.get(getattr(function, "__name__", "")):
        return facts.of == "classes"
    if values.ndim > 1 or y.dtype.kind not in "biuf" or y.isin([y.min(), y.max()]).all():
        return True
    repeats = y.nunique() <= len(y) / 2 and bool(pd.Series(values).isin(y).all())
    return is_whole and (looks_like_classes(y) or repeats)
