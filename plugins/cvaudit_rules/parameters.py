"""Follow what was learned from rows and then handed to an estimator as a parameter."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import CONTAINERS, Data, Influence, Operation, Origin, Tags
from cvaudit_rules import anatomy

# Splits and seeds shape no feature, and the mix of classes tells nothing of any one row.
_IDLE = {"cv", "random_state", "class_weight", "scale_pos_weight", "priors", "class_prior"}
_IDLE |= {"contamination", "nu", "sampling_strategy"}
_COLUMNS = "columns of "
_MOST_PARTS = 50


def note(op: Operation) -> None:
    """Remember what a later fit could not tell by identity: strings, small numbers, copies."""
    if op.kind != "call" or not anatomy.is_estimator(op.result):
        return
    if op.name in ("clone", "copy", "deepcopy"):
        pairs = zip(
            _parameters(op.receiver if op.first is None else op.first),
            _parameters(op.result),
            strict=False,
        )
        for original, copied in pairs:
            _remember(op, *copied, _influences(op, *original))
    elif op.name == "set_params" or isinstance(op.function, type):
        given = {id(value) for value in op.values if trace.is_interned(value)}
        for part, name, value in _parameters(op.result) if given else ():
            if id(value) in given and not isinstance(value, bool):
                _remember(op, part, name, value, op.influences(value))


def learned_in(
    op: Operation, estimator: Any, label: frozenset[Origin] = frozenset()
) -> frozenset[Influence]:
    """Give what shaped the parameters. Names and positions choose columns; the rest are values."""
    found: set[Influence] = set()
    for part, name, value in _parameters(estimator):
        influences = _influences(op, part, name, value)
        if name.startswith(_COLUMNS):
            found |= trace.selecting(influences, op.site)
        elif influences and not _is_tuned(value, influences):
            # A statistic of the label alone, such as a base score, is the same for every row.
            own = {each for each in influences if not (each.read and each.read <= label)}
            if name == "categories":
                own = {each for each in own if not _lists_every_value(op, each, value)}
            chose = {each for each in own if each.step.kind != "transformer"}
            is_names = isinstance(value, str) or _holds(value, "Ui")
            chosen = trace.selecting(chose if is_names else (), op.site)
            found |= chosen or trace.Lineage(influences=frozenset(own)).applied(op.site).influences
    return frozenset(found)


def _lists_every_value(op: Operation, influence: Influence, categories: Any) -> bool:
    """Whether a count of one column only put its categories in order, and left none out."""
    if len(influence.read) != 1:
        return False
    [origin] = influence.read
    table = op.tracer.sources.of(origin.source).table()
    if table is None or origin.name not in table:
        return False
    values = np.ravel(table[origin.name].dropna())
    return any(set(values) <= set(each) for each in categories)


def _is_tuned(value: Any, influences: frozenset[Influence]) -> bool:
    """Whether it is a candidate that won, which is judged as a choice among scores."""
    steps = [each.step for each in influences]
    if any(step.name.endswith("SearchCV") for step in steps):
        return True
    if any(step.kind == "score" for step in steps):
        return not _holds(value, "U")
    return any(step.kind == "model" for step in steps) and not _holds(value, "Ui")


def _holds(value: Any, kinds: str) -> bool:
    """Whether it is a collection of names ("U"), or of positions or flags ("i")."""
    if not isinstance(value, CONTAINERS) and len(trace.shape_of(value)) != 1:
        return False
    first = next(iter(value), None)
    if isinstance(value, dict):
        # A vocabulary numbers its words, while a mapping to anything else encodes them.
        return isinstance(first, str) and isinstance(value[first], int | np.integer)
    if isinstance(first, int | np.integer | np.bool_):
        return "i" in kinds and not isinstance(value, tuple)
    return isinstance(first, str) or _holds(first, kinds)


def _parameters(estimator: Any, depth: int = 0) -> Iterator[tuple[Any, str, Any]]:
    """Give each parameter with its name and its owner, which may be any estimator inside."""
    state = getattr(estimator, "__dict__", {}) if depth < 8 else {}
    is_users = not trace.library_of(type(estimator).__module__)
    for name in trace.parameters_of(type(estimator).__init__) if is_users else list(state):
        value = state.get(name)
        if value is None or name in _IDLE or "_" in (name[0], name[-1]):
            continue
        parts = list(_estimators_in(value))
        for part in parts:
            yield from _parameters(part, depth + 1)
        if name == "transformers" and not is_users:
            entries = (each for each in value if isinstance(each, tuple | list))
            yield from ((estimator, f"{_COLUMNS}{each[0]}", each[-1]) for each in entries)
        elif name in ("kw_args", "kwargs") and isinstance(value, dict):
            yield from ((estimator, key, item) for key, item in value.items())
        elif not parts:
            yield estimator, name, value


def _estimators_in(value: Any, depth: int = 0) -> Iterator[Any]:
    if anatomy.is_estimator(value):
        yield value
    elif isinstance(value, list | tuple | dict) and depth < 3:
        for item in islice(value.values() if isinstance(value, dict) else value, _MOST_PARTS):
            yield from _estimators_in(item, depth + 1)


def _influences(op: Operation, part: Any, name: str, value: Any) -> frozenset[Influence]:
    noted = _notes(op).get(part)
    if noted is not None and name in noted.detail and noted.detail[name][0] is value:
        return frozenset(noted.detail[name][1])
    if trace.is_interned(value) or callable(value):
        return frozenset()
    data = op.data(value) if isinstance(value, CONTAINERS) else op.tag(value)
    return frozenset() if data is None else data.influences


def _remember(
    op: Operation, part: Any, name: str, value: Any, influences: frozenset[Influence]
) -> None:
    noted = _notes(op).get(part)
    if influences or noted is not None:
        known = {} if noted is None else noted.detail
        _notes(op).set(part, Data(detail=known | {name: (value, influences)}))


def _notes(op: Operation) -> Tags:
    if "parameters" not in op.tracer.notes:
        op.tracer.notes["parameters"] = Tags()
    notes: Tags = op.tracer.notes["parameters"]
    return notes
