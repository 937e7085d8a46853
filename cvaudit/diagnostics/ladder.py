"""Line up versions of a model from simplest to most complex, along one parameter."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sklearn.preprocessing import PolynomialFeatures

from cvaudit.diagnostics.refits import model_node
from cvaudit.engine.anatomy import join, own_params, parts
from cvaudit.engine.candidates import build_candidates, spoken_value
from cvaudit.engine.loops import Run
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.simplicity import order_candidates
from cvaudit.report.scale import spread
from cvaudit.splits.given import is_count

_MOST_RUNGS = 12
# With more columns than this, a higher degree could fill the memory.
_FEW_COLUMNS = 3


class Ladder(NamedTuple):
    """The settings, simplest first. `chosen` is the position of the model itself."""

    parameter: str | None
    settings: list[dict[str, Any]]
    chosen: int

    def value(self, rung: int) -> str:
        if self.parameter is None:
            return "the model"
        return spoken_value(self.settings[rung][self.parameter])

    def name(self, rung: int) -> str:
        return f"{(self.parameter or '').rpartition('__')[2]}={self.value(rung)}"

    def at_chosen(self) -> str:
        """Give the words that open a sentence about the model itself."""
        return "For this model" if self.parameter is None else f"At {self.name(self.chosen)}"


def ladder_of(run: Run) -> Ladder:
    """Vary the grid's most decisive ordered parameter, or else a usual one, holding the rest."""
    procedure, overall = run.procedure, run.overall
    request = procedure.request
    chosen = overall.choices.get(procedure.rule, overall.choices["best"]) if overall else 0
    params = procedure.tree.candidates[chosen].params
    for name, own, others in (*_of_the_grid(procedure, chosen), *_usual(procedure, chosen)):
        values = list({spoken_value(value): value for value in (own, *others)}.values())
        settings = [{**params, name: value} for value in values]
        given = request.simplicity
        order = {name: given[name]} if isinstance(given, Mapping) and name in given else None
        ranks = order_candidates(
            build_candidates(request.estimator, settings, request.seed), order
        ).ranks
        if all(name in each for each in ranks):
            ordered = sorted(range(len(values)), key=[each[name] for each in ranks].__getitem__)
            kept = {0, *(ordered[place] for place in spread(len(ordered), _MOST_RUNGS))}
            rungs = [number for number in ordered if number in kept]
            return Ladder(name, [settings[number] for number in rungs], rungs.index(0))
    return Ladder(None, [params], 0)


def _of_the_grid(procedure: Procedure, chosen: int) -> Iterator[tuple[str, Any, list[Any]]]:
    candidates, simplicity = procedure.tree.candidates, procedure.simplicity
    own = candidates[chosen].params
    alike = [
        each.params
        for each, unordered in zip(candidates, simplicity.unordered, strict=True)
        if unordered == simplicity.unordered[chosen]
    ]
    for name in simplicity.names:
        if name in own and name in simplicity.ranks[chosen]:
            yield name, own[name], [params[name] for params in alike if name in params]


def _usual(procedure: Procedure, chosen: int) -> Iterator[tuple[str, Any, list[Any]]]:
    for path, part, _ in parts(procedure.tree.candidates[chosen].estimator):
        if type(part) is PolynomialFeatures and is_count(part.degree):
            shape: tuple[int, ...] = getattr(procedure.data.X, "shape", ())
            further = 3 if len(shape) == 2 and shape[1] <= _FEW_COLUMNS else 0
            yield join(path, "degree"), part.degree, [*range(1, part.degree + further + 1)]
    node = model_node(procedure.tree, chosen)
    params = own_params(node.step)
    for name, fewest in (("n_neighbors", 1), ("max_leaf_nodes", 2), ("num_leaves", 2)):
        if is_count(params.get(name)):
            yield join(node.path, name), params[name], [fewest * 2**n for n in range(6)]
    if "max_depth" in params:
        yield join(node.path, "max_depth"), params["max_depth"], [1, 2, 3, 5, 8]
    # Each goes only a little way towards no penalty, where solvers crawl.
    for name, direction in (("C", 1), ("alpha", -1)):
        if isinstance(own := params.get(name), int | float) and 0 < own < math.inf:
            yield join(node.path, name), own, [own * 10.0 ** (direction * n) for n in range(-3, 2)]
            break
