"""Arrange candidates in a tree, so that the steps they have in common are fitted once."""

import copy
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sklearn.pipeline import Pipeline

from cvaudit.engine.anatomy import is_estimator, join, library_of, may_write_input, own_params
from cvaudit.engine.arguments import arguments_for, requests_weights, weight_argument
from cvaudit.engine.candidates import Candidate, value_key
from cvaudit.engine.hidden import Hidden, find_hidden
from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.splits.scheme import Scheme
from cvaudit.wording import suggestion


@dataclass(kw_only=True, eq=False)
class Node:
    """An unfitted step, with the candidates that use it after the same earlier steps.

    `weights_as` is the name under which its fit takes the weights, if it is to get them, and
    `routed` says that they travel by scikit-learn's metadata routing.
    """

    path: str
    step: Any
    role: Literal["transformer", "sampler", "model"]
    writes: bool
    arguments: dict[str, Any]
    weights_as: str | None
    routed: bool
    hidden: list[Hidden]
    candidates: list[int] = field(default_factory=list)
    children: dict[Hashable, "Node"] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Tree:
    candidates: list[Candidate]
    roots: list[Node]

    def nodes(self) -> Iterator[Node]:
        pending = self.roots[::-1]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children.values())


def build_tree(
    candidates: list[Candidate],
    scheme: Scheme,
    train: Array,
    *,
    params: Mapping[str, Any],
    repair: bool,
) -> Tree:
    """Build the tree. `train` is one outer training set, on which hidden splits are judged."""
    roots: dict[Hashable, Node] = {}
    routed_params = set()
    for number, candidate in enumerate(candidates):
        chain = list(_chain(candidate.estimator, "", is_last=True))
        level, sampler = roots, None
        for position, (path, step) in enumerate(chain, start=1):
            is_last = position == len(chain)
            key = (path, is_last, _settings_of(candidate, path))
            if key not in level:
                level[key] = _node(path, step, is_last, sampler, scheme, train, params, repair)
            node = level[key]
            node.candidates.append(number)
            routed_params |= {join(path, name) for name in node.arguments}
            level, sampler = node.children, step if node.role == "sampler" else sampler
    tree = Tree(candidates, list(roots.values()))
    for name in params.keys() - routed_params:
        leaf = name.rpartition("__")[2]
        valid = (join(node.path, leaf) for node in reversed(list(tree.nodes())))
        raise InputError(f"The fit argument {name!r} names no step. {suggestion(name, valid)}")
    return tree


def assemble(template: Any, fitted: Mapping[str, Any], path: str = "") -> Any:
    """Give the candidate's estimator with its fitted steps in place."""
    if path in fitted or not hasattr(template, "steps"):
        return fitted.get(path, template)
    pipeline = copy.copy(template)
    pipeline.steps = [
        (name, assemble(step, fitted, join(path, name))) for name, step in template.steps
    ]
    return pipeline


def _chain(estimator: Any, path: str, *, is_last: bool) -> Iterator[tuple[str, Any]]:
    """Give the steps that run one after another. What cannot be opened is one step."""
    kind = type(estimator)
    is_plain = kind is Pipeline or (library_of(estimator), kind.__name__) == (
        "imblearn",
        "Pipeline",
    )
    if (
        not is_plain
        or own_params(estimator).get("transform_input")
        or not all(
            is_estimator(step) or step in (None, "passthrough") for _, step in estimator.steps
        )
        or (is_last and not is_estimator(estimator.steps[-1][1]))
        or (kind is Pipeline and any(_is_sampler(step) for _, step in estimator.steps))
    ):
        yield path, estimator
        return
    for position, (name, step) in enumerate(estimator.steps, start=1):
        if is_estimator(step):
            ends_here = is_last and position == len(estimator.steps)
            yield from _chain(step, join(path, name), is_last=ends_here)


def _is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample") and not hasattr(step, "transform")


def _settings_of(candidate: Candidate, path: str) -> Hashable:
    """Give what sets this candidate's step at `path` apart from any other's."""

    def concerns_it(name: str) -> bool:
        # Setting a pipeline's `steps`, or the pipeline itself, replaces all that it holds.
        name = (
            name.removesuffix("steps").removesuffix("__")
            if name.split("__")[-1] == "steps"
            else name
        )
        shorter, longer = sorted((name, path), key=len)
        return not shorter or f"{longer}__".startswith(f"{shorter}__")

    params = ((name, value_key(value)) for name, value in candidate.params.items())
    seeds = candidate.seeds.items()
    return frozenset(item for item in (*params, *seeds) if concerns_it(item[0]))


def _node(
    path: str,
    step: Any,
    is_last: bool,
    sampler: Any,
    scheme: Scheme,
    train: Array,
    params: Mapping[str, Any],
    repair: bool,
) -> Node:
    weighted = scheme.data.weights is not None
    if weighted and sampler is not None:
        raise InputError(
            f"{type(sampler).__name__} changes the training rows, so the weights would no longer "
            "line up with them. Use either weights or resampling."
        )
    routed = weighted and requests_weights(step)
    weights_as = (
        "sample_weight" if routed else weight_argument(step) if weighted and is_last else None
    )
    return Node(
        path=path,
        step=step,
        role="model" if is_last else "sampler" if _is_sampler(step) else "transformer",
        writes=may_write_input(step),
        arguments=arguments_for(path, params),
        weights_as=weights_as,
        routed=routed,
        hidden=find_hidden(step, path, scheme, train, resampled=sampler is not None, repair=repair),
    )
