"""Put operands on the tape: as references to earlier results, or else as copies."""

from __future__ import annotations

import ast
import copy
import io
import marshal
import sys
from collections.abc import Iterator
from dataclasses import replace
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from cvaudit.replay import formulas
from cvaudit.replay.identities import SCALARS, Identities, is_plain
from cvaudit.replay.tape import Formula, Packed, Pickled, Ref, Tape, Value
from cvaudit.trace import Data, Influence, Operation, is_array, is_pandas, library_of, shape_of

MOST_BYTES = 500_000_000
_LONGEST_PACKED = 5_000
_SHORT = 200
_DEEPEST = 8
_GENERATORS = (np.random.Generator, np.random.RandomState)
_FUNCTIONS = (FunctionType, BuiltinFunctionType, MethodType, np.ufunc, type)


class Unrecordable(Exception):
    """An operand cannot go on the tape. The message is a clause that says why."""


class Operands:
    """Encodes one operation's operands. `baked` gathers what was learned for its constants."""

    def __init__(self, op: Operation, tape: Tape, known: Identities, is_pure: Any) -> None:
        self.op, self.tape, self.known, self._is_pure = op, tape, known, is_pure
        self.baked: set[Influence] = set()
        self.arrays: list[tuple[Any, Ref]] = []
        self.has_formula = False

    def encode(self, value: Any, expression: Any = None, depth: int = 0) -> Any:
        kind = type(value)
        if (ref := self.known.find(value, expression)) is not None:
            self.arrays.append((value, ref))
            return ref
        if issubclass(kind, SCALARS) or value is Ellipsis:
            self._bake(value)
            # An enum of the user's would bring their module along.
            return value if library_of(kind.__module__) else self.leaf(value)
        if depth > _DEEPEST:
            raise Unrecordable("its arguments are nested too deeply")
        if kind is slice:
            ends = [getattr(expression, end, None) for end in ("lower", "upper", "step")]
            return self._packed(slice, [value.start, value.stop, value.step], ends, depth)
        if kind in (list, tuple, set, frozenset, dict):
            return self._container(value, expression, depth)
        if kind is FunctionType and not library_of(value.__module__):
            return self.formula(value, depth)
        if kind.__name__ == "LazyFrame":
            raise Unrecordable("its lazy frame would read the file again")
        if issubclass(kind, Iterator):
            raise Unrecordable("it reads from an iterator, which cannot be copied")
        if issubclass(kind, (*_FUNCTIONS, ModuleType)) and not self._may_run(value):
            raise Unrecordable(f"it calls {value.__name__}, which is not known to be pure")
        if not library_of(kind.__module__) and not hasattr(kind, "fit"):
            raise Unrecordable(f"it is given a {kind.__name__}, whose code is never run again")
        return self.leaf(value)

    def leaf(self, value: Any) -> Ref:
        """Copy a value that no recorded operation made."""
        size = _size_of(value)
        if self.tape.size + size > MOST_BYTES:
            raise Unrecordable(f"the recording would exceed its cap of {MOST_BYTES // 10**6} MB")
        content: Any
        if is_pandas(value):
            content = value.copy()
        elif type(value) is np.ndarray:
            content = value.copy(order="K")
        elif is_array(value):
            content = copy.deepcopy(value)
        else:
            content = Pickled(_pickled(value))
            size = len(content.content)
        self.tape.size += size
        ref = Ref(len(self.tape.values))
        data = self.op.tracer.tags.get(value)
        self.tape.values.append(Value(None, shape_of(value), bare(data), content))
        # A generator moves on with each draw, so it is copied anew for each call.
        if not isinstance(value, _GENERATORS):
            self.known.learn(value, ref)
        self.arrays.append((value, ref))
        return ref

    def formula(self, function: FunctionType, depth: int = 0) -> Formula:
        parts = formulas.parts_of(function)
        if parts is None or not all(self._is_pure(_call(self.op, name)) for name in parts[3]):
            raise Unrecordable(f"it calls {function.__name__}, which does more than compute")
        code, read, others, _ = parts
        self.has_formula = True
        encoded = [self.encode(v, ast.Name(name), depth + 2) for name, v in read.items()]
        encoded += [self.encode(each, None, depth + 2) for each in others]
        return Formula(marshal.dumps(code), tuple(read), tuple(encoded))

    def _container(self, value: Any, expression: Any, depth: int) -> Any:
        data = self.op.tracer.tags.get(value)
        is_table = len(value) > _SHORT or (data is not None and data.rows is not None)
        if is_table and value and is_plain(value) and not self._holds_results(value):
            return self.leaf(value)
        if len(value) > _LONGEST_PACKED:
            raise Unrecordable(f"it is given a list of over {_LONGEST_PACKED:,} objects")
        is_dict = type(value) is dict
        items = [each for pair in value.items() for each in pair] if is_dict else list(value)
        written = getattr(expression, "elts", ())
        packed = self._packed(type(value), items, written, depth)
        own = packed.parts[1::2] if is_dict else packed.parts
        if not written and not (own and all(type(part) in (Ref, Packed) for part in own)):
            self._bake(value)
        return packed

    def _holds_results(self, value: Any) -> bool:
        return type(value) is list and self.known.find(value[-1]) is not None

    def _packed(self, kind: type, items: list[Any], written: Any, depth: int) -> Packed:
        written = written if len(written) == len(items) else [None] * len(items)
        pairs = zip(items, written, strict=True)
        return Packed(kind, tuple(self.encode(item, each, depth + 1) for item, each in pairs))

    def _bake(self, value: Any) -> None:
        concerned = self.op.concerned
        if value is not None and (data := self.op.tag(value)) is not None:
            self.baked |= data.influences
        self.op.concerned = concerned

    def _may_run(self, value: Any) -> bool:
        """Whether a function, class or module that is handed to a call is itself pure."""
        if isinstance(value, ModuleType):
            module, name = value.__name__, "abs"
        else:
            owner = getattr(value, "__self__", None)
            module = getattr(value, "__module__", None) or type(owner or value).__module__
            name = value.__name__
            if isinstance(owner, str | dict):
                return True
        if isinstance(value, type) and (module == "builtins" or hasattr(value, "fit")):
            return True
        return bool(library_of(module) and self._is_pure(_call(self.op, name, module)))


def bare(data: Data | None) -> Data | None:
    """Leave out what could keep the user's objects alive."""
    return data and data.but(detail=None, row_labels=None)


def _call(op: Operation, name: str, module: str = "pandas") -> Operation:
    """Describe a call by its name alone, to ask whether it is pure."""
    library = library_of(module)
    return replace(op, name=name, module=module, library=library, receiver=None, keywords={})


def _size_of(value: Any) -> int:
    if not is_array(value):
        return 0
    if hasattr(value, "nnz"):
        return 12 * int(value.nnz)
    return int(value.nbytes) if type(value) is np.ndarray else 8 * int(np.prod(value.shape))


_PICKLING_HOOKS = "__getstate__", "__reduce__", "__reduce_ex__", "__getnewargs__"


class _ByValue(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles the user's classes whole: importing their module would run it again."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.registered: list[ModuleType] = []

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType) and not library_of(obj.__module__):
            module = sys.modules.get(obj.__module__)
            if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                self.registered.append(module)
        if not isinstance(obj, type) and not library_of(type(obj).__module__):
            hooks = (getattr(type(obj), name, None) for name in _PICKLING_HOOKS)
            if not all(library_of(getattr(hook, "__module__", None)) for hook in hooks):
                raise TypeError("copying it would run the user's code")
        return super().reducer_override(obj)


def _pickled(value: Any) -> bytes:
    file = io.BytesIO()
    pickler = _ByValue(file)
    try:
        pickler.dump(value)
    except Exception as error:
        raise Unrecordable(f"its {type(value).__name__} cannot be copied") from error
    finally:
        for module in pickler.registered:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()
