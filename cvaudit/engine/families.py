"""Gather sibling steps into families that one sweep can answer for."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from cvaudit.engine.hidden import Hidden
from cvaudit.records import Batch, Fitted, Sweep
from cvaudit.registry import plugins
from cvaudit.settings import settings_key
from cvaudit.tables.containers import fresh


@dataclass(kw_only=True, eq=False)
class Node:
    """An unfitted step, with the candidates that use it after the same earlier steps.

    `weights_as` is the name under which its fit takes the weights, if it is to get them, and
    `routed` says that they travel by scikit-learn's metadata routing. The flags are
    explained in `traits`.
    """

    path: str
    step: Any
    role: Literal["transformer", "sampler", "model"]
    writes: bool
    is_valid: bool
    is_flat: bool
    takes_an_array: bool
    arguments: dict[str, Any]
    weights_as: str | None
    routed: bool
    hidden: list[Hidden]
    candidates: list[int] = field(default_factory=list)
    children: list["Family"] = field(default_factory=list)

    @property
    def redraws(self) -> dict[str, Any]:
        """The `cv` to draw anew for each training set, by the path of the part that takes it."""
        return {each.record.path: each.redraw_from for each in self.hidden if each.redraw_from}


@dataclass(frozen=True, eq=False)
class Family:
    nodes: list[Node]
    sweep: Sweep | None = None
    plugin: str = ""


def gather(siblings: Iterable[Node], *, sweep: bool) -> list[Family]:
    families: dict[Hashable, Family] = {}
    for node in siblings:
        plugin, offer = "", None
        if sweep and _may_be_swept(node):
            plugin, offer = plugins().first_answer("cvaudit_sweep", estimator=node.step)
        key: Hashable = node
        if offer is not None:
            key = (node.path, node.role, offer, settings_key(node.step, without=offer.parameters))
        families.setdefault(key, Family([], offer, plugin)).nodes.append(node)
    return list(families.values())


def fit_transform(step: Any, X: Any, y: Any, **arguments: Any) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, y, **arguments)
    return step.fit(X, y, **arguments).transform(X)


def batch_of(nodes: list[Node], X: Any, y: Any, weights: Any, memo: dict[Any, Any]) -> Batch:
    def fit_part(transformer: Any, X: Any) -> Fitted:
        _, offer = plugins().first_answer("cvaudit_sweep", estimator=transformer)
        part = replace(shell, steps=[transformer], X=X, sample_weight=None, is_last=False)
        for answer in offer.run(part) if offer else ():
            return Fitted(*answer)
        model = clone(transformer)
        return Fitted(0, model, fit_transform(model, X, fresh(y) if shell.may_write else y))

    shell = Batch(
        steps=[node.step for node in nodes],
        X=None,
        y=y,
        sample_weight=None if weights is None else np.asarray(weights, dtype=float),
        is_last=nodes[0].role == "model",
        may_write=any(node.writes for node in nodes),
        memo=memo,
        fit_part=fit_part,
    )
    # The function refers to the shell, and a cycle that held X would keep it until collected.
    return replace(shell, X=X)


def _may_be_swept(node: Node) -> bool:
    plain_arguments = {*node.arguments, node.weights_as} <= {None, "sample_weight"}
    return node.is_valid and plain_arguments and not (node.routed or node.redraws)
