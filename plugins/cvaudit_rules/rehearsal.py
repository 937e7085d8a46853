"""Find out which rows a random call will draw, without drawing on its random state."""

import contextlib
import copy
import io
import random
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)


@contextlib.contextmanager
def unnoticed() -> Iterator[None]:
    """Leave the global random streams as they were, and let nothing be printed."""
    ours, pythons = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        with (
            warnings.catch_warnings(),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            warnings.simplefilter("ignore")
            yield
    finally:
        np.random.set_state(ours)  # noqa: NPY002
        random.setstate(pythons)


def rehearse(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Make a call as it is about to be made, on copies of its generators. None if it fails."""
    with unnoticed():
        try:
            return function(*map(spare, args), **{k: spare(v) for k, v in keywords.items()})
        except Exception:
            return None


def rehearse_method(owner: Any, name: str, /, *args: Any, **keywords: Any) -> Any:
    """Rehearse a method on a stand-in for its receiver. None if the stand-in lacks it."""
    method = getattr(owner, name, None)
    return None if method is None else rehearse(method, *args, **keywords)


def spare(value: Any) -> Any:
    return copy.deepcopy(value) if isinstance(value, _GENERATORS) else value
