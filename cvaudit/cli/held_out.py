"""Read the test set that `--test`, or `--predictions` and `--split`, give."""

import re
from typing import Any

import pandas as pd

from cvaudit.errors import InputError
from cvaudit.holdout.guard import Guard
from cvaudit.holdout.rows import Rows, read_rows
from cvaudit.ledger import Ledger
from cvaudit.tables.read import find_column
from cvaudit.wording import listed, option

_TEST = re.compile(r"(is.?)?(test(ing)?|hold.?out|held.?out)(.?set)?", re.IGNORECASE)
_OF_A_MODEL = (
    "model",
    "param_grid",
    "simplicity",
    "inner",
    "baseline",
    "threshold",
    "thorough",
    "claimed",
)
_NEEDS = {
    "split": ("predictions",),
    "name": ("predictions",),
    "test_value": ("split",),
    "max_looks": ("test", "predictions"),
    "strict": ("test", "predictions"),
    "ladder": ("test",),
}


def refuse_idle_flags(flags: dict[str, Any]) -> None:
    """Raise for a flag that would do nothing, as its user expects something of it."""
    given = {name for name, value in flags.items() if value is not None and value is not False}
    for name, needed in _NEEDS.items():
        if name in given and given.isdisjoint(needed):
            others = listed(map(option, needed), last="or")
            raise InputError(f"{option(name)} needs {others}. Pass that too, or leave it out.")
    if "predictions" in given and (idle := [n for n in (*_OF_A_MODEL, "ladder") if n in given]):
        raise InputError(
            f"{option('predictions')} fits no model, so {listed(map(option, idle))} cannot "
            "apply. Leave out one or the other."
        )
    if {"split", "test"} <= given:
        raise InputError(f"{option('split')} and {option('test')} both give a test set. Keep one.")


def rows_of(
    frame: pd.DataFrame, features: list[str], roles: dict[str, str], aside: list[str]
) -> Rows:
    """Give a table's rows. The columns `aside` are no part of them at all."""
    if missing := [name for name in (*roles.values(), *features) if name not in frame.columns]:
        raise InputError(
            f"The test table lacks {listed(map(repr, dict.fromkeys(missing)))}. It needs the "
            f"target and the same columns as the training table, less any in {option('drop')}."
        )
    columns = {role: frame[name] for role, name in roles.items()}
    context = frame.drop(columns=[roles["target"], *features, *aside], errors="ignore")
    return read_rows(frame[features], as_target(columns.pop("target")), context=context, **columns)


def as_target(y: pd.Series) -> pd.Series:
    if y.dtype.kind == "f" and y.hasnans and (y.dropna() % 1 == 0).all() and y.abs().max() < 2**53:
        # Blank cells make floats of whole numbers, and so "1.0" of class 1.
        return y.astype("Int64")
    return y


def guard_of(rows: Rows, flags: dict[str, Any]) -> Guard:
    return Guard(
        rows=rows,
        ledger=Ledger(),
        max_looks=flags["config"].looks_allowed(flags["max_looks"]),
        strict=flags["strict"],
        ladder=flags["ladder"],
        confidence=flags["confidence"],
    )


def split_sides(frame: pd.DataFrame, flags: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the training rows and the test rows. Validation rows steer a model, so they train."""
    name = find_column(frame, flags["split"], "split")
    if blanks := int(frame[name].isna().sum()):
        raise InputError(f"Column {name!r} is blank in {blanks:,} rows. Give every row a side.")
    sides = frame[name].astype(str).str.strip().str.casefold()
    values = sorted(sides.unique())
    if flags["test_value"] is not None:
        marks = [flags["test_value"].strip().casefold()]
    else:
        marks = ["true", "1", "yes"] if _TEST.fullmatch(name) else []
        marks += filter(_TEST.fullmatch, values)
    is_test = sides.isin(marks)
    if not is_test.any():
        raise InputError(
            f"It is not clear which rows are the test set: column {name!r} holds "
            f"{listed(map(repr, values))}. Say which with {option('test_value')}."
        )
    return frame[~is_test], frame[is_test]
