"""What the readers of numbers and of dates share: marks for no value, and a quick sample."""

import pandas as pd

# Missing in any column: pandas' own list less "None", which is a common category.
MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null"}
    | {"NaN", "-NaN", "nan", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
# Missing only among numbers or dates. Among words, each may be a category.
NO_VALUE = MISSING.union(
    {"None", "none", "Null", "na", "N/a", "n.a.", "NAN", "NaT", "?", ".", "..", "-", "--", r"\N"},
    {"\N{EN DASH}", "\N{EM DASH}"},
    {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"},
)


def spread(values: pd.Series, size: int = 100) -> list[object]:
    """Give about `size` values that are not missing, from all along the column."""
    sample = values.iloc[:: max(1, len(values) // size)].dropna()
    if len(sample) < size // 4:
        known = values.dropna()
        sample = known.iloc[:: max(1, len(known) // size)]
    return sample.tolist()


def as_text(values: pd.Series) -> pd.Series:
    """Give values in the installed pandas' own type for text, with NaN where missing."""
    return values.astype(str).where(values.notna())
