"""A standard model for a mixed table, for when the user names none."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

from cvaudit.cli.blockwise import BLOCK_CELLS, BlockwiseTransformer
from cvaudit.records import Array

_FEWEST_ROWS_FOR_TREES = 300
_MOST_CATEGORIES = 200
_WORDS_IN_FREE_TEXT = 4
_MOST_WORDS = 20_000
_MOST_NAMED = 200


def default_model(X: pd.DataFrame, *, classify: bool) -> Pipeline:
    """Give boosted trees, or a linear model where rows are few, columns many or text is free.

    Only the kinds of column and the table's shape decide, so no row's target steers the choice.
    """
    numbers, dates, texts, categories = [], [], [], []
    for name, dtype in zip(X.columns, X.dtypes, strict=True):
        if dtype.kind in "biuf":
            numbers.append(name)
        elif dtype.kind == "M":
            dates.append(name)
        elif _is_free_text(X[name]):
            texts.append(name)
        else:
            categories.append(name)
    as_numbers, as_text = FunctionTransformer(_finite_numbers), FunctionTransformer(_text)
    calendar = FunctionTransformer(_calendar)

    if texts or len(X) < max(_FEWEST_ROWS_FOR_TREES, X.shape[1]):
        filling = [SimpleImputer(keep_empty_features=True), StandardScaler()]
        # A limit that no training set can reach would only keep the encoder from being swept.
        most = _MOST_CATEGORIES if len(X) > _MOST_CATEGORIES else None
        encoder = OneHotEncoder(handle_unknown="ignore", max_categories=most)
        words = TfidfVectorizer(sublinear_tf=True, max_features=_MOST_WORDS)
        branches = [
            ("categories", make_pipeline(as_text, encoder), categories),
            ("dates", make_pipeline(calendar, *filling), dates),
            ("numbers", make_pipeline(as_numbers, *filling), numbers),
            *((f"text{n}", make_pipeline(as_text, words), name) for n, name in enumerate(texts)),
        ]
        model = LogisticRegression(max_iter=1000) if classify else Ridge()
        is_dense = not texts and len(categories) * _MOST_CATEGORIES <= len(numbers)
    else:
        encoder = OrdinalEncoder(
            handle_unknown="use_encoded_value",
            unknown_value=np.nan,
            max_categories=_MOST_CATEGORIES,
        )
        branches = [
            ("categories", make_pipeline(as_text, encoder), categories),
            ("dates", calendar, dates),
            ("numbers", as_numbers, numbers),
        ]
        boosting = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
        # Early stopping would hold out random rows, blind to groups and time.
        model = boosting(
            categorical_features=list(range(len(categories))) or None,
            max_depth=4,
            early_stopping=False,
        )
        is_dense = True
    in_blocks = is_dense and X.size > BLOCK_CELLS
    prepare = (BlockwiseTransformer if in_blocks else ColumnTransformer)(
        [
            (name, step, _selector(X, columns, by_position=in_blocks))
            for name, step, columns in branches
            if columns != []
        ]
    )
    return Pipeline([("prepare", prepare), ("model", model)])


def nearly_unique_text(X: pd.DataFrame) -> list[str]:
    """Name the columns that are taken for categories, but have a new one in most rows."""
    text = [name for name, dtype in zip(X.columns, X.dtypes, strict=True) if dtype.kind == "O"]
    return [name for name in text if X[name].nunique() > len(X) / 2 and not _is_free_text(X[name])]


def _selector(
    X: pd.DataFrame, columns: Sequence[str], *, by_position: bool
) -> Sequence[str] | Array:
    # scikit-learn looks up each name by scanning them all, which takes minutes for 50,000.
    if isinstance(columns, list) and (by_position or len(columns) > _MOST_NAMED):
        return X.columns.get_indexer_for(pd.Index(columns))
    return columns


def _is_free_text(column: pd.Series) -> bool:
    examples = list(map(str, column.dropna().head(500).tolist()))
    if len(set(examples)) <= len(examples) / 2:
        return False
    words = sum(len(re.findall(r"\w\w+", text)) for text in examples)
    return words >= _WORDS_IN_FREE_TEXT * len(examples)


# The engine counts on these three not to write into their input.
def _finite_numbers(columns: pd.DataFrame) -> Array:
    values = columns.to_numpy(dtype=float, na_value=np.nan, copy=True)
    values[np.isinf(values)] = np.nan
    # A column with no value in these rows cannot be binned.
    values[:, np.isnan(values).all(axis=0)] = 0
    return values


def _text(columns: pd.DataFrame | pd.Series) -> Array:
    values = columns.to_numpy(dtype=object)
    return np.asarray(np.frompyfunc(str, 1, 1)(np.where(pd.isna(values), "", values)))


def _calendar(columns: pd.DataFrame) -> Array:
    parts = []
    for _, column in columns.items():
        days = (column.dt.tz_localize(None) - pd.Timestamp(0)).dt.days
        parts += [days, column.dt.month, column.dt.day_of_week, column.dt.hour]
    return _finite_numbers(pd.concat(parts, axis=1))
