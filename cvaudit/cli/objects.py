"""Load the models, grids and splitters that flags name."""

import importlib
import json
import re
import runpy
import sys
from functools import cache
from pathlib import Path
from typing import Any

import joblib

from cvaudit.errors import FitError, InputError
from cvaudit.wording import cause_of, listed, option, suggestion

_OBJECT = re.compile(r"(?P<place>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_]\w*)")


def names_an_object(spec: str) -> bool:
    return _OBJECT.fullmatch(spec) is not None


def load_object(spec: str, flag: str) -> Any:
    """Give the object that FILE.py:NAME or MODULE:NAME names."""
    match = _OBJECT.fullmatch(spec)
    if match is None:
        raise InputError(
            f"{option(flag, spec)} names no object. Write FILE.py:NAME or MODULE:NAME."
        )
    namespace = _namespace(match["place"])
    if match["name"] not in namespace:
        public = [name for name in namespace if not name.startswith("_")]
        hint = suggestion(match["name"], public) if public else "Define it there."
        raise InputError(f"{match['place']} has no {match['name']!r}. {hint}")
    return namespace[match["name"]]


def load_model(spec: str, flag: str) -> Any:
    """Give an estimator: a named one, what a named class or function makes, or a saved one."""
    if names_an_object(spec):
        model = load_object(spec, flag)
        if callable(model) and (isinstance(model, type) or not hasattr(model, "fit")):
            try:
                return model()
            except Exception as error:
                raise FitError(f"Calling {spec} raised {cause_of(error)}") from error
        return model
    if spec.endswith(".py"):
        models = [
            name
            for name, value in _namespace(spec).items()
            if hasattr(value, "fit") and not isinstance(value, type)
        ]
        raise InputError(
            f"Say which object of {spec} is the model, as in "
            f"{option(flag, f'{spec}:' + (models or ['NAME'])[-1])}."
            + (f" It has {listed(models)}." if len(models) > 1 else "")
        )
    _require_file(spec)
    _make_importable(Path.cwd())
    try:
        return joblib.load(spec)
    except Exception as error:
        raise InputError(
            f"{spec} cannot be loaded as a joblib file ({cause_of(error)}). Save the model with "
            "joblib.dump, and run cvaudit where its classes can be imported."
        ) from error


def load_setting(spec: str, flag: str) -> Any:
    """Give a grid or the like: JSON as typed, a JSON file, or a named object."""
    if names_an_object(spec):
        return load_object(spec, flag)
    try:
        return json.loads(_require_file(spec).read_bytes() if spec.endswith(".json") else spec)
    except ValueError as error:
        raise InputError(
            f"{option(flag)} is not valid JSON ({error}). Write it like "
            '{"C": [0.1, 1], "max_depth": [3, null]}, or name an object as FILE.py:NAME.'
        ) from None


def _require_file(name: str) -> Path:
    path = Path(name)
    if not path.is_file():
        beside = [str(other) for other in path.parent.glob(f"*{path.suffix}")]
        hint = suggestion(name, beside) if beside else "Check the path."
        raise InputError(f"There is no file {name}. {hint}")
    return path


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


@cache
def _namespace(place: str) -> dict[str, Any]:
    is_file = place.endswith(".py")
    _make_importable(Path.cwd())
    if is_file:
        _make_importable(_require_file(place).resolve().parent)
    arguments, sys.argv = sys.argv, [place]
    try:
        # Under a name that cannot be imported, the file's classes travel to workers by value.
        return runpy.run_path(place) if is_file else vars(importlib.import_module(place))
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise InputError(
                f"There is no module {place}. Install it, or name a file as FILE.py:NAME."
            ) from None
        raise FitError(f"Loading {place} raised {cause_of(error)}") from error
    finally:
        sys.argv = arguments
