"""The tracer: hand each operation to its library's rules, and keep what they find."""

from __future__ import annotations

from collections import deque
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from cvaudit.errors import PluginError
from cvaudit.records import Array
from cvaudit.registry import plugins
from cvaudit.rewrite import current_calls, is_repeating, watch_every_turn
from cvaudit.rewrite.sites import Site
from cvaudit.trace import choosing, containers, gathering, judging, recovery, repetitions, unknown
from cvaudit.trace.control import Control
from cvaudit.trace.lineage import Data, Step
from cvaudit.trace.operation import Operation, Rules
from cvaudit.trace.scores import Choice, Prediction, Score
from cvaudit.trace.sources import Source, Sources
from cvaudit.trace.syntax import Surroundings, surroundings
from cvaudit.trace.tags import Tags
from cvaudit.trace.training_loops import TrainingLoops
from cvaudit.trace.values import CONTAINERS, digest, is_array, is_pandas, names_of

_PLAIN = frozenset({int, float, str, bool, type(None), range, slice, bytes, complex})
_NUMBERS = frozenset({int, float, np.float64, np.float32, np.int64})
_KEPT_CELLS = 8_000_000
_LARGE = 50_000
# A callback does the same for every row or group, so its first runs tell all.
_CALLBACK_RUNS = 40
_MOST_RETURNS = 5_000
_MOST_PREDICTIONS = 50
_MOST_UNPACKED = 500
_SAME_SCALARS = 200


class Tracer:
    """Watches one run. What it saw is in `scores`, `choices` and `blind_spots`."""

    def __init__(self) -> None:
        self.sources = Sources()
        self.tags = Tags()
        self.control = Control()
        self.training = TrainingLoops()
        self.scores: list[Score] = []
        self.predictions: deque[Prediction] = deque(maxlen=_MOST_PREDICTIONS)
        self.numbers: dict[float, dict[Any, set[Score]]] = {}
        self.choices: list[Choice] = []
        self.blind_spots: dict[tuple[Site | None, str], None] = {}
        self.clock = count()
        self.steps: WeakValueDictionary[Any, Step] = WeakValueDictionary()
        self.handed_out: deque[Data] = deque(maxlen=6)
        self.notes: dict[Any, Any] = {}
        self.parameters: dict[Any, tuple[str, ...]] = {}
        self._around: dict[Site, Surroundings] = {}
        self._rules: dict[str, Rules | None] = {}
        self._kept: dict[tuple[int, Any], Array] = {}
        self._kept_cells = 0
        self._routines: dict[Site, tuple[Any, int]] = {}

    def before(self, site: Site, operands: list[Any], keywords: dict[str, Any]) -> Any:
        if self.tags.iterators:
            self.tags.sweep_iterators()
        if self.training.skips(site):
            return None
        if self._are_plain(operands) and self._are_plain(list(keywords.values())):
            return None
        op = Operation.of(self, site, operands, keywords)
        op.scores_before = len(self.scores)
        rules = self._rules_for(op.library)
        if rules and rules.before:
            rules.before(op)
        if op.library == "builtins" and not op.concerned and "key" not in keywords:
            return None
        return op if op.library or not self._are_plain(op.values) else None

    def after(
        self, site: Site, operands: list[Any], keywords: dict[str, Any], result: Any, note: Any
    ) -> bool:
        if self.training.skips(site):
            return False
        self.training.ran(site)
        around = self.around(site)
        op = note or Operation.of(self, site, operands, keywords)
        op.result, op.keywords = result, keywords
        self.control.begin(site, around)
        rules, known = self._rules_for(op.library), len(self.scores)
        if not (rules and rules.after(op)) and not containers.follow(op):
            unknown.follow(op)
        if site.kind == "call" and type(result) is pd.DataFrame and self.tags.get(result) is None:
            # Numbered now, before a change in place hides how it came.
            op.data(result)
        self.control.assigned(site, around)
        if op.library and self.tags.get(result) is None:
            self.training.note(result, None)
        if is_repeating() and repetitions.is_lasting(op, self.scores[known:]):
            watch_every_turn()
        if not op.concerned:
            return False
        judging.note_root(op)
        given = op.given if op.given is not None else self.tags.get(result)
        if given is None:
            return True
        if given.rows is None and type(result) in _NUMBERS:
            if self._is_routine(site, given):
                return False
            choosing.remember_number(op, given)
        if not op.is_table(given):
            self.training.note(result, given)
        if around.is_unpacked and given.rows is None and given.influences and _is_short(result):
            self.control.unpack(site, result, given)
        items = self.control.yields.get(around.yielded_by) if around.yielded_by else None
        if items is not None and len(items) < _MOST_RETURNS:
            items.append((None if is_array(result) else result, given))
        if around.condition is not None:
            self.control.tested(site, around, given.influences)
        if given.rows is not None and len(given.rows) >= _LARGE:
            self.tags.sweep()
        return self._report_to_caller(op, given)

    def lost(self, site: Site | None, reason: str) -> None:
        self.blind_spots[site, reason] = None

    def release(self) -> None:
        """Let go of the user's objects."""
        self.tags.clear()
        self.notes.clear()
        self.handed_out.clear()
        self.control = Control()

    def around(self, site: Site) -> Surroundings:
        if site not in self._around:
            self._around[site] = surroundings(site)
        return self._around[site]

    def calls(self) -> list[Operation]:
        """The followed calls that are now in progress, outermost first."""
        return [note for _, _, note in current_calls() if isinstance(note, Operation)]

    def label(self, op: Operation, value: Any, data: Data) -> Data:
        """Tag a value, with the labels that it has now."""
        if is_pandas(value):
            has_rows = data.rows is not None
            names = names_of(value) if value.ndim == 2 else None if has_rows else value.index
            data = data.but(row_labels=value.index, names=names)
        elif (names := names_of(value)) is not None:
            data = data.but(names=names, row_labels=None)
        elif isinstance(value, np.ndarray | pd.Index):
            data = data.but(names=None, row_labels=None)
        self.tags.set(value, data)
        op.concerned = True
        return data

    def current(self, op: Operation, value: Any, data: Data) -> Data:
        """Catch up with a pandas object that was changed in place out of sight."""
        is_same = value.index is data.row_labels and (
            value.ndim == 1 or value.columns is data.names
        )
        if is_same or data.rows is None:
            return data
        return self.label(op, value, recovery.realigned(op, value, data))

    def recovered(self, op: Operation, value: Any) -> Data | None:
        data = recovery.handed_out(op, value) or self.training.weights_like(value)
        return None if data is None else self.label(op, value, data)

    def viewed(self, op: Operation, value: Array) -> Data | None:
        data = recovery.item_of(value, self.tags.get(value.base))
        return None if data is None else self.label(op, value, data)

    def recognise(self, source: Source) -> None:
        recovery.link_to_earlier(self.sources, source)

    def gathered(self, op: Operation, container: Any, own: Data | None) -> Data | None:
        return gathering.gathered(op, container, own)

    def keep(self, values: Array, *, always: bool = False) -> Array | None:
        """Store labels or predictions once, however often they are scored, within a budget."""
        key = digest(values), values.shape
        if key not in self._kept:
            if self._kept_cells + values.size > _KEPT_CELLS and not always:
                return None
            self._kept[key] = values
            self._kept_cells += values.size
        return self._kept[key]

    def _is_routine(self, site: Site, given: Data) -> bool:
        """Whether a loop keeps giving numbers that tell nothing new, so that it can run plain."""
        influences, count = self._routines.get(site, (None, 0))
        count = count + 1 if influences == given.influences else 0
        self._routines[site] = given.influences, count
        return count > _SAME_SCALARS and len(given.influences) < 50 and site.kind != "call"

    def _are_plain(self, values: list[Any]) -> bool:
        known = self.tags.known
        if self.control.unpacked and any(type(value) is float for value in values):
            return False
        return all(
            (type(value) in _PLAIN or type(value).__name__ == "builtin_function_or_method")
            and id(value) not in known
            for value in values
        )

    def _rules_for(self, library: str) -> Rules | None:
        if library not in self._rules:
            self._rules[library] = None
            try:
                self._rules[library] = plugins().first_answer("cvaudit_trace", library=library)[1]
            except PluginError as error:
                self.lost(None, str(error))
        return self._rules[library]

    def _report_to_caller(self, op: Operation, given: Data) -> bool:
        """Tell a library call, such as `apply`, what the user's callback gives it."""
        callers = [call for call in self.calls() if call is not op]
        caller = next((call for call in reversed(callers) if call.library), None)
        if caller is None:
            return True
        # Any part of a sort key may decide the order, as in `(row.score, -row.size)`.
        is_returned = op.around.is_returned or (
            "key" in caller.keywords and given.rows is None and op.kind != "call"
        )
        if is_returned and callers[-1] is caller and len(caller.returns) < _MOST_RETURNS:
            caller.returns.append(given)
        if not isinstance(caller.memo, recovery.Callbacks) or caller.memo.is_tireless:
            return True
        caller.memo.last = given
        runs = caller.memo.runs
        runs[op.site] += 1
        is_column = isinstance(op.result, pd.Series) and not caller.memo.by_group
        return runs[op.site] <= _CALLBACK_RUNS or is_column or isinstance(op.result, CONTAINERS)


def _is_short(value: Any) -> bool:
    return is_array(value) and value.shape[1:] == () and len(value) <= _MOST_UNPACKED
