"""Turn what was typed after a flag of `check` into the value that it stands for."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from cvaudit.cli.objects import load_model, load_object, names_an_object
from cvaudit.tables.read import find_column


def dropped_columns(frame: pd.DataFrame, typed: Iterable[str]) -> list[str]:
    lists = ([each] if each in frame.columns else each.split(",") for each in typed)
    return [find_column(frame, name, "drop") for names in lists for name in names]


def as_number(typed: str | None) -> Any:
    """Give the number that was typed, or else the text."""
    try:
        number = float(typed or "")
    except ValueError:
        return typed
    return int(number) if number.is_integer() else number


def as_splitter(typed: str | None, flag: str) -> Any:
    if typed is None:
        return None
    if typed.lstrip("-").isdecimal():
        return int(typed)
    return load_object(typed, flag)


def as_scoring(typed: str | None) -> Any:
    return load_object(typed, "scoring") if typed and names_an_object(typed) else typed


def as_label(typed: str | None, y: pd.Series) -> Any:
    """Give the class that was typed, in the target's own type."""
    if typed is None:
        return None
    labels = y.dropna().drop_duplicates().tolist()
    if typed in labels:
        return typed
    spelled = [label for label in labels if str(label).casefold() == typed.strip().casefold()]
    return spelled[0] if len(spelled) == 1 else as_number(typed)


def as_baseline(typed: str | None, frame: pd.DataFrame) -> Any:
    if typed is None:
        return None
    if typed not in frame.columns and (names_an_object(typed) or Path(typed).is_file()):
        return load_model(typed, "baseline")
    return frame[find_column(frame, typed, "baseline")]
