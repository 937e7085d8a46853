"""Carry out `cvaudit check`: from a file and flags to a report."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from cvaudit.auditor.conduct import Setting, conduct
from cvaudit.auditor.final import FinalTest, delivered_model
from cvaudit.auditor.predictions import audit_predictions
from cvaudit.cli import held_out
from cvaudit.cli.default_model import default_model, nearly_unique_text
from cvaudit.cli.objects import load_model, load_setting, names_an_object
from cvaudit.cli.typed import (
    as_baseline,
    as_label,
    as_number,
    as_scoring,
    as_splitter,
    dropped_columns,
)
from cvaudit.config import Config
from cvaudit.engine.request import read_request
from cvaudit.errors import CvauditWarning, FitError, InputError
from cvaudit.records import Location
from cvaudit.report import Report
from cvaudit.splits.plan import scores_new_groups
from cvaudit.splits.spans import SpanOptions
from cvaudit.tables.dates import parse_dates
from cvaudit.tables.read import find_column, idle_options, read_table
from cvaudit.tables.target import looks_like_classes
from cvaudit.wording import counted, listed, option

_SPANS = ("test_size", "step", "gap", "horizon", "window")
_MOST_WARNINGS_SHOWN = 5
_MOST_RARE_CLASSES = 20


def check_table(table: Path, config: Config, flags: dict[str, Any]) -> tuple[Report, list[str]]:
    """Audit the table. Give the report, and the commonest warnings of the model."""
    held_out.refuse_idle_flags(flags)
    flags = flags | {
        "config": config,
        "confidence": config.confidence,
        "place": Location(str(table), 0),
    }
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CvauditWarning)
        frame, test = _read_tables(table, flags)
        notes = [str(each.message) for each in caught if each.category is CvauditWarning]
        caught.clear()
        carry_out = _audit if flags["predictions"] is None else _audit_predictions
        try:
            report = carry_out(frame, test, table.name, notes, flags)
        except SystemExit as error:
            # Its status would pass for a verdict.
            raise FitError(
                f"The model or the scorer called sys.exit({error.code!r}). Make it raise an error."
            ) from error
    messages = Counter(" ".join(str(each.message).split()) for each in caught)
    commonest = messages.most_common(_MOST_WARNINGS_SHOWN)
    return report, [f"While fitting: {text[:300]}" for text, _ in commonest]


def _read_tables(table: Path, flags: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Read the table and any test set. A flag for one format passes over a file of another."""

    def read(path: Path, other: Path | None) -> pd.DataFrame:
        idle = idle_options(path) - idle_options(other or path)
        reading = {"date_order", "decimal", "encoding", "sheet"} - idle
        return read_table(path, **{name: flags[name] for name in reading})

    return read(table, flags["test"]), flags["test"] and read(flags["test"], table)


def _roles(frame: pd.DataFrame, flags: dict[str, Any]) -> dict[str, str]:
    roles = {
        role: find_column(frame, flags[role], role)
        for role in ("target", "groups", "time", "sample_weight")
        if flags[role] is not None
    }
    target = roles["target"]
    for role, name in roles.items():
        if name == target and role != "target":
            raise InputError(f"{option(role, name)} is also the target. Choose another column.")
    if "time" in roles and frame[roles["time"]].dtype.kind == "O":
        # Says why a column that looks like dates was left as text.
        parse_dates(frame[roles["time"]], order=flags["date_order"])
    return roles


def _audit_predictions(
    frame: pd.DataFrame,
    test: pd.DataFrame | None,
    source: str,
    notes: list[str],
    flags: dict[str, Any],
) -> Report:
    roles, train, aside = _roles(frame, flags), frame, []
    if flags["split"] is not None:
        train, test = held_out.split_sides(frame, flags)
        aside.append(find_column(frame, flags["split"], "split"))
    elif test is None:
        train, test = frame[:0], frame
    column = find_column(test, flags["predictions"], "predictions")
    if column == roles["target"]:
        raise InputError(f"{option('predictions', column)} is also the target. Choose another.")
    # Other models' predictions are blank in the training rows, and are no part of any row.
    aside += [column, *(name for name in train.columns if len(train) and train[name].isna().all())]
    dropped = dropped_columns(frame, flags["drop"])
    features = [name for name in frame.columns if name not in (roles["target"], *aside, *dropped)]
    if not features:
        notes.append(
            "The table has no other columns, so the ledger knows this test set by its target "
            "alone. Add the features or an id to tell it from others."
        )
    rows = held_out.rows_of(test, features, roles, aside)
    if left_out := rows.data.n_given - len(rows.data):
        notes.append(f"Left out {counted(left_out, 'test row')} with no target.")
    return audit_predictions(
        test[column],
        held_out.guard_of(rows, flags),
        held_out.rows_of(train, features, roles, aside) if len(train) else None,
        scoring=as_scoring(flags["scoring"]),
        pos_label=as_label(flags["pos_label"], frame[roles["target"]]),
        classify=flags["task"] and flags["task"] == "classification",
        name=flags["name"],
        spans=SpanOptions(**{name: as_number(flags[name]) for name in _SPANS}),
        new_groups=flags["new_groups"],
        config=flags["config"],
        place=flags["place"],
        source=source,
        notes=notes,
    )


def _audit(
    frame: pd.DataFrame,
    test: pd.DataFrame | None,
    source: str,
    notes: list[str],
    flags: dict[str, Any],
) -> Report:
    roles = _roles(frame, flags)
    target, columns = roles["target"], {role: frame[name] for role, name in roles.items()}
    dropped = dropped_columns(frame, flags["drop"])
    aside = [*dropped, roles.get("sample_weight")]
    if flags["model"] is None:
        # A known entity's name is a fair feature of its later rows.
        are_known = {"groups", "time"} <= roles.keys() and not scores_new_groups(
            columns["target"].to_numpy(), columns["groups"].to_numpy(), flags["new_groups"]
        )
        aside += [None if are_known else roles.get("groups"), roles.get("time")]
    X = frame.drop(columns=[target, *(name for name in aside if name is not None)])
    if X.columns.empty:
        raise InputError(
            f"No column is left to predict {target!r} from: the default model leaves out the "
            f"group and time columns, and any dropped. Add features, or pass {option('model')}."
        )
    y = held_out.as_target(columns["target"])
    model = _model(X, y, notes, flags)
    if flags["model"] is not None:
        X = _columns_it_was_fitted_on(model, X)

    request = read_request(
        {
            **flags,
            **{name: as_number(flags[name]) for name in _SPANS},
            **{role: columns.get(role) for role in ("groups", "time", "sample_weight")},
            **{
                name: flags[name] and load_setting(flags[name], name)
                for name in ("param_grid", "simplicity")
            },
            **{name: as_splitter(flags[name], name) for name in ("cv", "inner")},
            "estimator": model,
            "X": X,
            "y": y,
            "scoring": as_scoring(flags["scoring"]),
            "pos_label": as_label(flags["pos_label"], y),
            "params": None,
            "progress": None,
        }
    )
    final = None
    if test is not None:
        guard = held_out.guard_of(held_out.rows_of(test, list(X.columns), roles, []), flags)
        final = FinalTest(guard, delivered_model(model, flags["param_grid"]))
    setting = Setting(
        baseline=as_baseline(flags["baseline"], frame),
        config=flags["config"],
        place=flags["place"],
        claimed=flags["claimed"],
        threshold=flags["threshold"],
        thorough=flags["thorough"],
        context=frame.drop(columns=[target, *X.columns]),
        source=source,
        notes=tuple(notes),
        test=final,
    )
    return conduct(request, setting)


def _model(X: pd.DataFrame, y: pd.Series, notes: list[str], flags: dict[str, Any]) -> Any:
    spec, task = flags["model"], flags["task"]
    if spec is not None:
        if task is not None:
            raise InputError(f"{option('task')} is for the default model. Leave it out.")
        if not names_an_object(spec) and flags["test"] is None:
            notes.append(f"The model comes from {Path(spec).name}, and was refitted.")
        return load_model(spec, "model")

    notes.append(f"No {option('model')} was given, so a standard one stands in for yours.")
    if unusable := nearly_unique_text(X):
        notes.append(f"It learns little from {listed(map(repr, unusable))}: few values repeat.")
    if task is not None:
        return default_model(X, classify=task == "classification")
    classify, distinct = looks_like_classes(y), y.nunique()
    if classify and distinct > max(y.count() / 2, _MOST_RARE_CLASSES):
        raise InputError(
            f"The target {y.name!r} is text with {distinct:,} different values in {y.count():,} "
            "rows: too many for classes. If it should be numbers, remove the text among them; "
            f"otherwise choose another {option('target')}."
        )
    if classify and distinct > 2 and y.dtype.kind in "iuf":
        notes.append(
            f"The target's {distinct} values were taken as classes. "
            f"{option('task', 'regression')} takes them as numbers."
        )
    return default_model(X, classify=classify)


def _columns_it_was_fitted_on(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """A saved model's recipe includes its columns."""
    names = list(getattr(model, "feature_names_in_", ()))
    return X[names] if names and set(names) <= set(X.columns) else X
