"""Find out which rows a call will draw, without drawing on its random state."""

import contextlib
import copy
import random
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from cvaudit import trace

_GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
_LONGEST_OPTION = 50
_streams_in_use = threading.RLock()
_thread = threading.local()


def rehearse(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Make a call as it is about to be made, on copies of its generators.

    Gives None if it fails, or if it would run the user's code once more.
    """
    if calls_back([*args, *keywords.values()]):
        return None
    try:
        return function(*map(spare, args), **{k: spare(v) for k, v in keywords.items()})
    except Exception:
        return None


def rehearse_method(owner: Any, name: str, /, *args: Any, **keywords: Any) -> Any:
    """Rehearse a method on a stand-in for its receiver. None if the stand-in lacks it."""
    method = getattr(owner, name, None)
    return None if method is None else rehearse(method, *args, **keywords)


def spare(value: Any) -> Any:
    if value is np.random or value is np.random.mtrand._rand:
        return spare_seed(None)
    return copy.deepcopy(value) if isinstance(value, _GENERATORS) else value


def spare_seed(random_state: Any) -> Any:
    """Give a `random_state` that draws what this one will. None stands for numpy's global one."""
    if random_state is not None:
        return spare(random_state)
    state: Any = np.random.get_state(legacy=False)  # noqa: NPY002
    # Making a generator takes many times as long as setting its state.
    if (own := vars(_thread).get(state["bit_generator"])) is None:
        own = vars(_thread)[state["bit_generator"]] = copy.deepcopy(np.random.mtrand._rand)
    own.set_state(state)
    return own


def calls_back(value: Any) -> bool:
    """Whether this is the user's function or estimator, or a short collection with one."""
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return len(value) <= _LONGEST_OPTION and any(map(calls_back, parts))
    if isinstance(value, partial):
        return calls_back([value.func, *value.args, *value.keywords.values()])
    if not callable(value) and not hasattr(type(value), "fit"):
        return False
    return not trace.library_of(getattr(value, "__module__", None))


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Discard what this thread prints, and nothing of another's."""
    with (
        _streams_in_use,
        contextlib.redirect_stdout(_OthersOnly(sys.stdout)),
        contextlib.redirect_stderr(_OthersOnly(sys.stderr)),
    ):
        yield


class _OthersOnly:
    def __init__(self, stream: Any) -> None:
        self._stream, self._muted = stream, threading.get_ident()

    def write(self, text: str) -> Any:
        return len(text) if threading.get_ident() == self._muted else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
