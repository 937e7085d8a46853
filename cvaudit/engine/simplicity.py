"""Order candidates from simplest to most complex, as far as that is known."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from cvaudit.engine.anatomy import parts
from cvaudit.engine.candidates import Candidate, spoken_value, value_key
from cvaudit.errors import InputError, PluginError
from cvaudit.registry import plugins
from cvaudit.wording import cause_of, listed, option, suggestion

_SIGNS = {"lower": 1, "higher": -1}
_ABSENT = object()


@dataclass(frozen=True)
class Simplicity:
    """Where each candidate stands.

    Attributes
    ----------
    names
        The varied parameters, the most decisive first.
    ranks
        For each candidate, the rank of each of its parameters that has an order. Lower is simpler.
    unordered
        For each candidate, the values of its other parameters. Only candidates that agree on
        these can be compared.
    """

    names: list[str]
    ranks: list[dict[str, float]]
    unordered: list[dict[str, Hashable]]

    @property
    def applies(self) -> bool:
        return any(self.ranks)

    def key(self, candidate: int) -> tuple[float, ...]:
        return tuple(self.ranks[candidate].get(name, 0) for name in self.names)


def order_candidates(candidates: list[Candidate], given: Any) -> Simplicity:
    """Rank by the user's orders in `given`, then by what the plugins know."""
    names = list(dict.fromkeys(name for each in candidates for name in each.params))
    given = [given] if isinstance(given, str) else given
    orders = dict(given) if isinstance(given, Mapping) else dict.fromkeys(given or ())
    for name in orders.keys() - names:
        raise InputError(
            f"{option('simplicity')} names {name!r}, which the grid does not vary. "
            + (suggestion(name, names) if names else "Pass a grid.")
        )
    owners = [{path: part for path, part, _ in parts(each.estimator)} for each in candidates]
    paths = list(dict.fromkeys(path for each in owners for path in each))

    def place_in_pipeline(name: str) -> float:
        if name in paths:
            return paths.index(name) - 0.5
        path = name.rpartition("__")[0]
        return paths.index(path) if path in paths else len(paths)

    names = [
        *orders,
        *sorted((name for name in names if name not in orders), key=place_in_pipeline),
    ]
    ranks: list[dict[str, float]] = [{} for _ in candidates]
    unordered: list[dict[str, Hashable]] = [{} for _ in candidates]
    varied = []
    for name in names:
        path, _, leaf = name.rpartition("__")
        values = {
            number: each.params[name] if name in each.params else _setting(owners[number], name)
            for number, each in enumerate(candidates)
        }
        if len({_identity(value) for value in values.values()}) < 2:
            continue
        varied.append(name)
        # One name can mean different things in the steps that a grid swaps.
        by_class = defaultdict(list)
        for number, value in values.items():
            if value is not _ABSENT:
                by_class[type(owners[number].get(path))].append(number)
        for numbers in by_class.values():
            present = [values[number] for number in numbers]
            known: list[float] | None
            if orders.get(name) is not None:
                known = _users_ranks(name, orders[name], present)
            else:
                known = _plugins_ranks(owners[numbers[0]].get(path), leaf, present)
            for place, number in enumerate(numbers):
                if known is None:
                    unordered[number][name] = _identity(values[number])
                else:
                    ranks[number][name] = known[place]
    return Simplicity(varied, ranks, unordered)


def require_order(simplicity: Simplicity) -> None:
    """Raise unless the 1-SE rule has something to go by."""
    if not simplicity.names:
        raise InputError(
            "The 1-SE rule chooses among candidates, but there is only one. "
            f"Pass {option('param_grid')}, or {option('rule', 'best')}."
        )
    if not simplicity.applies:
        example = option("simplicity", {simplicity.names[0]: "lower"})
        raise InputError(
            "The 1-SE rule needs to know which candidates are simpler, but no order is known for "
            f"{listed(simplicity.names)}. Give one, as in {example}, "
            f"or pass {option('rule', 'best')}."
        )


def _setting(owners: dict[str, Any], name: str) -> Any:
    """Give the value of a parameter that this candidate's part of the grid leaves alone."""
    path, _, leaf = name.rpartition("__")
    if not hasattr(owners.get(path), "get_params"):
        return _ABSENT
    return owners[path].get_params(deep=True).get(leaf, _ABSENT)


def _identity(value: Any) -> Hashable:
    # Each candidate has its own copy of the steps that the grid leaves alone.
    return spoken_value(value) if hasattr(value, "get_params") else value_key(value)


def _plugins_ranks(owner: Any, parameter: str, values: list[Any]) -> list[float] | None:
    if owner is None:
        return None
    plugin, ranks = plugins().first_answer(
        "cvaudit_simplicity", estimator=owner, parameter=parameter, values=values
    )
    if ranks is not None and len(ranks) != len(values):
        raise PluginError(
            f"The plugin {plugin!r} gave {len(ranks)} ranks for {len(values)} values of "
            f"{parameter}. Update or uninstall it."
        )
    return None if ranks is None else list(ranks)


def _users_ranks(name: str, order: Any, values: list[Any]) -> list[float]:
    try:
        if isinstance(order, str):
            return [_SIGNS[order] * float("inf" if value is None else value) for value in values]
        if callable(order):
            return [float(order(value)) for value in values]
        listing = [spoken_value(value) for value in order]
        return [listing.index(spoken_value(value)) for value in values]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{option('simplicity')} cannot order the values of {name!r} ({cause_of(error)}). "
            "Give 'lower' or 'higher' for the simpler numbers, a list of all its values with the "
            "simplest first, or a function that gives lower numbers for simpler values."
        ) from error
