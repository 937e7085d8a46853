"""Follow what is copied, or saved and read back, and number the rows of what is loaded."""

import json
import os
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import parameters

MODEL_METHODS = {"save_model", "load_model"}
_DEEPEST = 3
_MOST_ITEMS = 200
_WORKERS = {"Parallel", "ProcessPoolExecutor", "Pool"}


def after(op: Operation) -> bool:
    if op.kind != "call":
        return False
    if op.library == "copy":
        restore(op, describe(op, op.arg(0)), op.result)
        parameters.note(op)
    elif op.library == "json" and op.name in ("dump", "dumps"):
        if (data := op.data(op.arg(0))) is not None and data.rows is None:
            op.tracer.notes[_as_json(op.arg(0))] = trace.statistic(data.influences)
    elif op.library == "json" and op.name in ("load", "loads"):
        if any(type(key) is tuple and key[0] == "json" for key in op.tracer.notes):
            op.give(op.tracer.notes.get(_as_json(op.result)))
    elif op.name == "dump":
        save(op, op.arg(1, "filename", "file"), op.arg(0, "value", "obj"))
    elif op.name == "dumps":
        save(op, op.result, op.arg(0))
    elif op.name in ("load", "loads"):
        load(op, op.first)
    elif _sends_work_away(op):
        op.blind(
            "work that is sent to other processes is not followed there; "
            "for the audit, use one job or threads"
        )
    return True


def _sends_work_away(op: Operation) -> bool:
    if type(op.receiver).__name__ not in _WORKERS or op.name in ("close", "join", "shutdown"):
        return False
    backend = getattr(op.receiver, "_backend", None)
    is_threaded = getattr(backend, "uses_threads", False)
    return not is_threaded and getattr(op.receiver, "n_jobs", 2) not in (1, None)


def save(op: Operation, place: Any, value: Any) -> bool:
    op.tracer.notes["file", _key(place)] = describe(op, value)
    return True


def load(op: Operation, place: Any, value: Any = None) -> bool:
    """Follow a read, into `value` or else into the result."""
    value = op.result if value is None else value
    key = "file", _key(place)
    if (saved := op.tracer.notes.get(key)) is not None:
        restore(op, saved, value)
    elif trace.is_array(value):
        loaded(op, value)
    return True


def of_model(op: Operation) -> bool:
    return (save if op.name == "save_model" else load)(op, op.first, op.receiver)


def query(op: Operation, sql: str) -> bool:
    """Follow a read from a database. It may order, join and compute, so its rows are new ones."""
    tables = [data for word in re.findall(r"\w+", sql) if (data := saved_at(op, ("sql", word)))]
    if not trace.is_array(op.result) or not tables:
        return load(op, ("sql", sql))
    is_whole = re.fullmatch(r"(?i)\s*(select\s+\*\s+from\s+)?\w+\s*;?\s*", sql)
    if is_whole:
        return op.give(trace.by_name(tables[0], op.result))
    return op.give(trace.derived(op, op.result, tables) if len(op.result) else None)


def saved_at(op: Operation, place: Any) -> Data | None:
    data: Data | None = (op.tracer.notes.get(("file", _key(place))) or [None])[0]
    return data


def loaded(op: Operation, value: Any) -> Data | None:
    """Number a loaded table's rows. The same table, loaded again, has the same rows."""
    shape = trace.shape_of(value)
    if not shape or not shape[0]:
        return None
    rows = value.tocsr()[:: 1 + shape[0] // 20].data if hasattr(value, "tocsr") else None
    sample = trace.as_numpy(value[:: 1 + shape[0] // 20]) if rows is None else rows
    key = "loaded", shape, trace.digest(sample)
    if key not in op.tracer.notes or len(shape) == 1:
        op.tracer.notes[key] = op.source(value, "loaded")
    data: Data = op.tracer.notes[key]
    op.give(data, value)
    return data


def describe(op: Operation, value: Any, depth: int = 0) -> Any:
    """Give what is known of a value and of its parts, for `restore` to lay on a copy."""
    parts = {
        key: part
        for key, item in (_parts_of(value) if depth < _DEEPEST else {}).items()
        if (part := describe(op, item, depth + 1)) is not None
    }
    data = op.data(value) if trace.is_array(value) else op.tag(value)
    return None if data is None and not parts else (data, parts)


def restore(op: Operation, described: Any, value: Any) -> None:
    if described is None:
        return
    data, parts = described
    if data is not None and data.rows is not None and trace.is_array(value):
        if trace.shape_of(value)[data.axis] != len(data.rows):
            data = trace.derived(op, value, [data])
        data = trace.by_name(data, value)
    op.give(data, value)
    if type(value).__name__ == "NpzFile":
        op.give(Data(detail=parts), value)
    for key, item in _parts_of(value).items():
        restore(op, parts.get(key), item)


def _parts_of(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict | list | tuple):
        if len(value) > _MOST_ITEMS:
            return {}
        return dict(value) if isinstance(value, dict) else dict(enumerate(value))
    is_users = not trace.library_of(type(value).__module__)
    return dict(getattr(value, "__dict__", {})) if is_users else {}


def _key(place: Any) -> Hashable:
    if isinstance(place, tuple):
        return place
    if isinstance(place, bytes):
        return hash(place)
    name = place if isinstance(place, str | os.PathLike) else getattr(place, "name", None)
    if not isinstance(name, str | os.PathLike):
        return id(place)
    # numpy adds its suffix on saving.
    return str(Path(name).absolute()).removesuffix(".npy").removesuffix(".npz")


def _as_text(value: Any) -> str:
    return str(value) if trace.library_of(type(value).__module__) else type(value).__name__


def _as_json(value: Any) -> tuple[str, str]:
    return "json", json.dumps(value, default=_as_text, skipkeys=True)


RULES = Rules(after)
