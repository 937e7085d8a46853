"""Arrange candidates in a tree, so that the steps they have in common are fitted once."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from cvaudit.engine import traits
from cvaudit.engine.anatomy import is_estimator, join, library_of, own_params
from cvaudit.engine.arguments import arguments_for, requests_weights, weight_argument
from cvaudit.engine.candidates import Candidate, value_key
from cvaudit.engine.families import Family, Node, gather
from cvaudit.engine.hidden import find_hidden
from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.splits.scheme import Scheme
from cvaudit.wording import suggestion


@dataclass(frozen=True, kw_only=True, eq=False)
class Tree:
    """The candidates' steps.

    `is_checked` says that no fit needs to validate parameters again, and `ignores_label_names`
    that every step learns the same from numbered classes as from named ones.
    """

    candidates: list[Candidate]
    roots: list[Family]
    nodes: list[Node]
    is_checked: bool
    ignores_label_names: bool

    def shares(self, count: int) -> list[frozenset[int]]:
        """Cut the candidates into at most `count` parts, without cutting through a family."""
        families = self.roots
        while len(families) == len(families[0].nodes) == 1 and families[0].nodes[0].children:
            families = families[0].nodes[0].children
        dealt = (families[start::count] for start in range(min(count, len(families))))
        return [
            frozenset(each for family in hand for node in family.nodes for each in node.candidates)
            for hand in dealt
        ]


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitting:
    """How the steps are to be fitted.

    Attributes
    ----------
    train
        One outer training set, on which hidden splits are judged.
    params, weighted
        The fit arguments, and whether the model also gets the dataset's weights.
    repair
        Whether steps that ignore the groups or time get sound splits; None leaves all alone.
    sweep
        False where a scorer may look at the fitted steps, which must then be real.
    """

    scheme: Scheme
    train: Array
    params: Mapping[str, Any]
    weighted: bool
    repair: bool | None
    sweep: bool


def build_tree(candidates: list[Candidate], fitting: Fitting) -> Tree:
    below: defaultdict[Node | None, dict[Hashable, Node]] = defaultdict(dict)
    nodes, given = [], {name.rpartition("__")[2] for name in fitting.params}
    given |= {"sample_weight"} if fitting.weighted else set()
    for number, candidate in enumerate(candidates):
        chain = list(_chain(candidate.estimator, "", given, is_last=True))
        node, sampler = None, None
        for position, (path, step) in enumerate(chain, start=1):
            siblings, is_last = below[node], position == len(chain)
            key = (path, is_last, _settings_of(candidate, path))
            if key not in siblings:
                siblings[key] = _node(path, step, fitting, is_last=is_last, sampler=sampler)
                nodes.append(siblings[key])
            node = siblings[key]
            node.candidates.append(number)
            sampler = step if node.role == "sampler" else sampler
    for node in nodes:
        node.children = gather(below[node].values(), sweep=fitting.sweep)

    delivered = {join(node.path, name) for node in nodes for name in node.arguments}
    for name in fitting.params.keys() - delivered:
        valid = (join(node.path, name.rpartition("__")[2]) for node in reversed(nodes))
        raise InputError(f"The fit argument {name!r} names no step. {suggestion(name, valid)}")
    classes = fitting.scheme.data.classes
    has_named_classes = classes is not None and classes.dtype.kind not in "iufb"
    return Tree(
        candidates=candidates,
        roots=gather(below[None].values(), sweep=fitting.sweep),
        nodes=nodes,
        is_checked=fitting.sweep
        and all(
            node.is_valid and not (node.writes or traits.sets_own_parameters(node.step))
            for node in nodes
        ),
        ignores_label_names=has_named_classes
        and all(traits.ignores_label_names(node.step) for node in nodes),
    )


def assemble(template: Any, fitted: Mapping[str, Any], path: str = "") -> Any:
    """Give the candidate's estimator with its fitted steps in place."""
    if path in fitted or not hasattr(template, "steps"):
        return fitted.get(path, template)
    pipeline = copy.copy(template)
    pipeline.steps = [
        (name, assemble(step, fitted, join(path, name))) for name, step in template.steps
    ]
    return pipeline


def _chain(
    estimator: Any, path: str, given: set[str], *, is_last: bool
) -> Iterator[tuple[str, Any]]:
    """Give the steps that run one after another. What cannot be opened is one step.

    `given` names the fit arguments, which a pipeline may have been told to transform.
    """
    if not _can_open(estimator, given, is_last=is_last):
        yield path, estimator
        return
    for position, (name, step) in enumerate(estimator.steps, start=1):
        if is_estimator(step):
            ends_here = is_last and position == len(estimator.steps)
            yield from _chain(step, join(path, name), given, is_last=ends_here)


def _can_open(estimator: Any, given: set[str], *, is_last: bool) -> bool:
    resamples = (library_of(estimator), type(estimator).__name__) == ("imblearn", "Pipeline")
    if not (resamples or type(estimator) is Pipeline):
        return False
    steps = [step for _, step in estimator.steps]
    return (
        given.isdisjoint(own_params(estimator).get("transform_input") or ())
        and (
            estimator.memory is None
            or isinstance(estimator.memory, str)
            or hasattr(estimator.memory, "cache")
        )
        and len(dict(estimator.steps)) == len(steps)
        and all(is_estimator(step) or step in (None, "passthrough") for step in steps)
        and (is_estimator(steps[-1]) or not is_last)
        and ((resamples and is_last) or not any(map(_is_sampler, steps)))
        and not (resamples and any(isinstance(step, Pipeline) for step in steps[:-1]))
    )


def _is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample") and not hasattr(step, "transform")


def _settings_of(candidate: Candidate, path: str) -> Hashable:
    """Give what sets this candidate's step at `path` apart from any other's."""

    def concerns_it(name: str) -> bool:
        holder, _, leaf = name.rpartition("__")
        # Setting a pipeline's `steps`, or the pipeline itself, replaces all that it holds.
        shorter, longer = sorted((holder if leaf == "steps" else name, path), key=len)
        return not shorter or f"{longer}__".startswith(f"{shorter}__")

    params = ((name, value_key(value)) for name, value in candidate.params.items())
    return frozenset(item for item in (*params, *candidate.seeds.items()) if concerns_it(item[0]))


def _node(path: str, step: Any, fitting: Fitting, *, is_last: bool, sampler: Any) -> Node:
    if fitting.weighted and sampler is not None:
        raise InputError(
            f"{type(sampler).__name__} changes the training rows, so the weights would no longer "
            "line up with them. Use either weights or resampling."
        )
    routed = fitting.weighted and requests_weights(step)
    weights_as = "sample_weight" if routed else None
    if fitting.weighted and is_last and not routed:
        weights_as = weight_argument(step)
    hidden = []
    if fitting.repair is not None:
        hidden = find_hidden(
            step,
            path,
            fitting.scheme,
            fitting.train,
            resampled=sampler is not None,
            repair=fitting.repair,
        )
    return Node(
        path=path,
        step=step,
        role="model" if is_last else "sampler" if _is_sampler(step) else "transformer",
        writes=traits.may_write_input(step),
        is_valid=traits.has_valid_parameters(step),
        is_flat=traits.is_flat(step),
        takes_an_array=is_last and fitting.sweep and traits.ignores_column_names(step),
        arguments=arguments_for(path, fitting.params),
        weights_as=weights_as,
        routed=routed,
        hidden=hidden,
    )
