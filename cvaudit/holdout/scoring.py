"""Score a fitted model on the test rows, ready for the ledger."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from cvaudit.engine.anatomy import tag
from cvaudit.engine.failures import Unscorable
from cvaudit.engine.scorers import build_scorer
from cvaudit.errors import FitError, InputError
from cvaudit.holdout.predictions import GivenPredictions
from cvaudit.holdout.rows import Rows
from cvaudit.records import Array, HeldOut, Metric, Split
from cvaudit.tables.containers import fresh, take
from cvaudit.tables.dataset import Dataset
from cvaudit.tables.target import looks_like_classes
from cvaudit.wording import cause_of, option


@dataclass(frozen=True, eq=False)
class Scored:
    """A score that has not been shown, or recorded, yet."""

    data: Dataset
    metric: Metric
    held_out: HeldOut
    predictions: Array


def dataset_for(model: Any, rows: Rows, pos_label: Any) -> Dataset:
    """Read the target as this model means it."""
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise InputError(
            f"Pass a fitted model with a predict method, not {type(model).__name__}. "
            "For an array of predictions, use score_predictions."
        )
    kind, classes = tag(model, "estimator_type"), getattr(model, "classes_", None)
    classify = kind == "classifier" or classes is not None
    if not classify and kind != "regressor":
        classify = looks_like_classes(pd.Series(rows.data.labels))
    known = () if classes is None else classes
    return rows.for_task(classify=classify, more_labels=known, pos_label=pos_label)


def score_model(model: Any, data: Dataset, scoring: Any, pos_label: Any) -> Scored:
    scorer = build_scorer(scoring, [model], data, pos_label=pos_label)
    rows = np.arange(len(data))
    if scorer.needs_every_class and data.classes is not None:
        for number in set(range(len(data.classes))) - set(np.unique(data.target).tolist()):
            raise InputError(
                f"No test row has class {data.class_label(number)!r}, so {scorer.metric.label} is "
                f"undefined. Add such rows, or pass {option('scoring', 'accuracy')}."
            )
    X = _in_its_column_order(model, data.X)
    try:
        method = scorer.method_of(model) if scorer.methods else "predict"
        # A model may write into its input, which has yet to be fingerprinted.
        needs_rows = not isinstance(model, GivenPredictions)
        output = np.asarray(getattr(model, method)(fresh(X) if needs_rows else None))
        response = scorer.response(output, method, model, data) if scorer.methods else None
        if response is None:
            score = scorer.of_model(model, fresh(X), data, rows)
        else:
            score = scorer.of_response(response, data, rows)
    except NotFittedError as error:
        raise InputError(
            f"{type(model).__name__} is not fitted. Fit it on the training rows first."
        ) from error
    except Unscorable as error:
        raise FitError(f"The test rows could not be scored. {error}") from error
    except Exception as error:
        raise FitError(f"The model failed on the test rows: {cause_of(error)}") from error
    held_out = scorer.held_out(score, response, data, Split(rows[:0], rows))
    if response is None:
        # The user's own scorer takes the model, so each resample has to be predicted again.
        def rescore(chosen: Array) -> float:
            try:
                return scorer.of_model(model, take(X, chosen), data, chosen)
            except Unscorable:
                return np.nan

        held_out = replace(
            held_out, rescore=rescore, truth=None if data.classes is None else data.target
        )
    predictions = output if response is None or method == "predict" else response
    return Scored(data, scorer.metric, held_out, predictions)


def _in_its_column_order(model: Any, X: Any) -> Any:
    """A fitted model knows its columns, and a test table may have more, or another order."""
    names = list(getattr(model, "feature_names_in_", ()))
    has_all = names and set(names) <= set(getattr(X, "columns", ()))
    return X[names] if has_all and names != list(X.columns) else X
