"""Mark on a split's order the nodes that a repair changes, or say why the tape cannot redo it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from cvaudit.errors import NotApplicable
from cvaudit.replay.graph import Graph
from cvaudit.replay.orders import Lag, Order
from cvaudit.replay.tape import Formula, Node, Ref, downstream, refs_in
from cvaudit.rewrite import Site
from cvaudit.trace import Data, Step, same_rows
from cvaudit.trace.lineage import Lineage, RowStep

_COUNTS = {"len", "shape", "size", "count", "height", "value_counts"}


def mark_learners(graph: Graph, order: Order, steps: Collection[Step]) -> None:
    """Have these steps learn from the split's training rows."""
    nodes = [graph.tape.nodes[number] for number in order.nodes if number not in order.foreign]
    sites, verdicts = {step.site for step in steps}, dict[Step, bool]()

    def leaky(found: Collection[Step]) -> Iterator[Step]:
        for step in found:
            if step.site in sites:
                if step not in verdicts:
                    verdicts[step] = bool(np.isin(graph.resolved(step.rows), order.test).any())
                if verdicts[step]:
                    yield step

    own: dict[int, int | None] = {}
    for node in nodes:
        is_inside = Formula in map(type, (*node.operands, *node.keywords.values())) and (
            set(leaky(graph.steps_in(each.ref for each in node.outputs)))
            - graph.steps_in(refs_in(node.operands))
        )
        if (graph.site(node) in sites or is_inside) and node.kind != "unpack":
            ids = graph.all_ids_behind(node)
            if not len(ids) or np.isin(ids, order.test).any():
                is_apart = len(ids) and not np.isin(ids, order.train).any()
                own[node.number] = _twin(graph, node, nodes, order) if is_apart else None
    reached = downstream(nodes, own)
    for node in nodes:
        unreached = [] if node.number in reached else [each.ref for each in node.outputs]
        fixed = graph.steps_in([*graph.leaves([node]), *unreached])
        for step in leaky(fixed | {each.step for each in graph.tape.remarks[node.number].baked}):
            raise graph.missing(step.site, f"what {step.name} learns", by=node)
    if order.target.node not in reached:
        for step in leaky(steps):
            raise graph.missing(step.site, f"what {step.name} learns")
    order.learners |= dict.fromkeys(_counts_beside(graph, nodes, own, reached)) | own


def _twin(graph: Graph, node: Node, nodes: Sequence[Node], order: Order) -> int:
    """Find where the program learns the same thing of the same columns, from training rows."""

    def lesson(each: Node) -> tuple[object, ...]:
        steps = graph.steps_in(output.ref for output in each.outputs)
        table = graph.data(next(graph.tables(each), Ref(0)))
        columns = [{origin.column for origin in column.origins} for column in table.columns]
        return {step.name for step in steps if step.site is graph.site(each)}, columns

    own = lesson(node)
    for other in sorted(nodes, key=lambda each: abs(each.number - node.number)):
        if other.name.partition("_")[0] == node.name.partition("_")[0] and other is not node:
            ids = graph.ids_behind(other)
            if len(ids) and np.isin(ids, order.train).all() and lesson(other) == own:
                return other.number
    raise NotApplicable(
        f"{node.name} at line {node.line} learns from no training row, and nothing learns the same "
        "from those"
    )


def _counts_beside(
    graph: Graph, nodes: Sequence[Node], learners: Collection[int], reached: set[int]
) -> Iterator[int]:
    """Find the counts that a learned sum is divided by, as in `X.sum(0) / len(X)`."""
    taught = [graph.ids_behind(graph.tape.nodes[number]) for number in learners]
    for node in nodes:
        if node.number in reached and node.kind in ("operator", "augment"):
            waiting = list(node.inputs)
            while waiting:
                ref = waiting.pop()
                maker = graph.maker(ref)
                if maker is None or maker.number in reached or graph.rows(ref) is not None:
                    continue
                if maker.name not in _COUNTS:
                    waiting += maker.inputs
                elif any(same_rows(graph.ids_behind(maker), each) for each in taught):
                    yield maker.number


def mark_draws(graph: Graph, order: Order, steps: Collection[RowStep]) -> None:
    """Have these steps, which resample or filter, let the evaluation rows through."""
    nodes, sites = [graph.tape.nodes[n] for n in order.nodes], {step.site for step in steps}

    def own(ref: Ref) -> set[RowStep]:
        return {step for step in graph.data(ref).row_steps if step.site in sites}

    for ref in graph.leaves(nodes):
        for step in own(ref) if len(graph.tape.values[ref].shape) > 1 else ():
            raise graph.missing(step.site, f"what {step.name} draws")
    for node in nodes:
        source = next((ref for ref in refs_in(node.operands) if graph.rows(ref)), None)
        for ref, _, _ in node.outputs if source is not None else ():
            assert source is not None
            before, after = graph.rows(source), graph.rows(ref)
            if before is None or after is None or not own(ref) - own(source):
                continue
            is_taken = np.isin(after.ids, before.ids).all() and not same_rows(before.ids, after.ids)
            if node.name == "fit_resample" or (is_taken and ref not in order.cuts):
                order.draws.add(node.number)


def mark_lagged(graph: Graph, order: Order, name: str, feature: Lineage, periods: int) -> None:
    """Lag a feature where the program last writes it into a frame."""
    nodes, sites = [graph.tape.nodes[number] for number in order.nodes], _windows_in(feature)
    by_name: dict[str, list[Node]] = {}
    for node in nodes:
        for key, column in _columns_written(graph, node):
            if _windows_in(column) == sites and _reads(column) == _reads(feature):
                by_name.setdefault(key, []).append(node)
    # The model may have been given an array, which has lost the name.
    name = next(iter(by_name)) if len(by_name) == 1 else name

    def slides(node: Node) -> bool:
        made = graph.steps_in(each.ref for each in node.outputs) - graph.steps_in(node.inputs)
        return any(step.kind == "window" and step.site in sites for step in made)

    writes = by_name.get(name, [])
    numbers = {node.number for node in writes}
    last = [node for node in writes if len(downstream(nodes, [node.number]) & numbers) == 1]
    ids = [rows.ids for node in last if (rows := graph.rows(node.outputs[0].ref))]
    if not ids or not np.isin(np.union1d(order.train, order.test), np.concatenate(ids)).all():
        raise NotApplicable("no statement writes the whole column")
    windows = [node for node in nodes if slides(node)]
    if not windows or any(node.keywords.get("freq") for node in windows):
        raise NotApplicable("its window does not count in rows")
    for node in last:
        lag = Lag(name, periods, [each.number for each in windows])
        order.lagged.setdefault(node.number, []).append(lag)


def _columns_written(graph: Graph, node: Node) -> Iterator[tuple[str, Lineage]]:
    is_stored = node.kind == "store" and not node.name and type(node.operands[1]) is str
    names = node.operands[1:2] if is_stored else node.keywords if node.name == "assign" else ()
    for name in names:
        if (data := graph.data(node.outputs[0].ref)).names is not None:
            yield name, data.named([name])[0]


def _windows_in(column: Lineage) -> set[Site]:
    return {each.step.site for each in column.influences if each.step.kind == "window"}


def _reads(column: Lineage) -> set[tuple[object, int]]:
    """Training and evaluation rows may come from two files, with the same columns."""
    return {(origin.column, origin.reach) for origin in column.origins}


def mark_dropped(graph: Graph, order: Order, culprits: Callable[[Data], list[int] | None]) -> None:
    """Take columns from the model, at the last place where they can be told from the others."""

    def drop(node: Node) -> bool:
        is_found = False
        for ref in node.inputs:
            shape, data = graph.tape.values[ref].shape, graph.data(ref)
            is_table = graph.rows(ref) is not None and len(shape) == 2
            positions = culprits(data) if is_table and len(data.columns) == shape[1] else None
            if positions:
                order.dropped.setdefault(node.number, {})[ref] = positions
                is_found = True
            elif positions is None and len(shape) != 1 and (maker := graph.maker(ref)):
                if maker.number not in found:
                    found[maker.number] = False
                    found[maker.number] = drop(maker)
                is_found |= found[maker.number]
        return is_found

    found: dict[int, bool] = {}
    users = [
        node
        for node in map(graph.tape.nodes.__getitem__, order.nodes)
        if node.number not in order.foreign
        and (
            node.number in order.fits
            or graph.predicted(node)
            or (node.number == order.target.node and order.target.how != "pair")
        )
    ]
    if not users or not all(map(drop, users)):
        raise NotApplicable("the column cannot be told from the others where the model gets them")
