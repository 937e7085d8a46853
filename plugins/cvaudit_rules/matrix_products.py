"""Follow matrix products, and the hand-written models that they make."""

from typing import Any

from cvaudit import trace
from cvaudit.trace import Data, Operation


def follow_product(op: Operation, left: Any, right: Any = None) -> bool:
    """Follow a matrix product: rows that are summed over are learned from."""
    first, second = op.data(left), op.data(right)
    datas = [data for data in (first, second) if data is not None]
    shape = trace.shape_of(op.result)
    is_batched = min(len(trace.shape_of(left)), len(trace.shape_of(right))) > 2
    if op.name == "einsum":
        inputs, _, output = op.args[0].replace(" ", "").partition("->")
        is_batched = all(each[:1] == output[:1] for each in inputs.split(","))
    if first is not None and (is_batched or op.name == "outer"):
        # Each row only meets itself.
        return op.give(first.uniform(trace.join(data.whole for data in datas)))
    if second is not None and second.axis < 0 and (first is None or not op.is_table(first)):
        first, second = second, first
    outer = first if first and first.rows is not None and first.axis <= 0 else None
    is_one_row = outer is not None and outer.axis < 0
    is_matrix = len(trace.shape_of(left)) >= 2
    if outer is None or not (is_one_row or (is_matrix and shape[:1] == (len(outer.ids),))):
        if (made := trace.judged_among(op, [left, right])) is not None:
            return op.give(trace.value_of(made))
        tables = [data for data in datas if data.rows is not None]
        if not tables:
            return op.give(trace.combine(op, [left, right], op.result))
        main = max(tables, key=op.is_table)
        others = [data for data in datas if data is not main]
        for other in others:
            if other.rows is not None:
                trace.offset(op, main.ids, other.rows)
        if any(trace.scores_in(data) for data in others) and main.whole.origins:
            # A gradient: the residuals of these rows teach the next weights.
            label = frozenset().union(*(i.read for d in others for i in d.influences))
            others = [Data(columns=(trace.Lineage(label),))]
            op.tracer.training.took_a_step()
            return op.give(trace.learn(op, main, trace.GRADIENT, mixes=True, beside=others))
        return op.give(trace.learn(op, main, "matrix product", mixes=True, beside=others))

    if second is not None and second.axis == 0 and _are_of_one_table(op, outer, second):
        # Weights for each row of another table, as in a kernel smoother.
        second = trace.learn(op, second, "weighted rows", mixes=True)
    weights = second.whole if second is not None else trace.NOTHING
    own = outer.whole
    taught = [
        each
        for each in weights.influences - own.influences
        if each.step.kind in ("statistic", "model") and _labels_in(each, own)
    ]
    mixed = trace.join([own.vague(), weights._replace(origins=frozenset()).applied(op.site)])
    result = outer.uniform(mixed)
    if not taught or own.predictions or not own.origins:
        return op.give(result)
    label = frozenset().union(*(_labels_in(each, own) for each in taught))
    predicted = frozenset([trace.by_hand(op, result, taught, label)])
    return op.give(outer.uniform(trace.Lineage(predictions=predicted)).but(shared=frozenset()))


def _are_of_one_table(op: Operation, first: Data, second: Data) -> bool:
    if first.rows is None or second.rows is None or not len(first.rows) * len(second.rows):
        return False
    sources = op.tracer.sources
    one, other = (sources.of(int(sources.resolve(d.ids[:1])[0])) for d in (first, second))
    return one is other or (len(second.columns) == 1 and one.count == other.count)


def _labels_in(learned: trace.Influence, features: trace.Lineage) -> frozenset[trace.Origin]:
    """Give the columns that weights were learned from, beyond the features themselves."""
    if learned.step.kind == "model":
        return learned.read
    reaches = {origin[:2]: origin.reach for origin in features.origins}
    if learned.step.name != "weighted rows" and not any(o[:2] in reaches for o in learned.read):
        return frozenset()
    return frozenset(o for o in learned.read if o[:2] not in reaches or o.reach > reaches[o[:2]])
