"""Read a finished tape: which rows its values hold, and which nodes cut, fit and predict."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import numpy as np

from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.replay.orders import Order, Rows, Target
from cvaudit.replay.tape import Node, Ref, Tape, refs_in
from cvaudit.rewrite import Site
from cvaudit.trace import Data, Model, Prediction, Score, Step, Trial, same_rows

_MOST_APPENDED = 2_000


class Graph:
    def __init__(self, tape: Tape, resolve: Callable[[Array], Array]) -> None:
        self.tape, self._resolve = tape, resolve
        self._resolved: dict[int, tuple[Array, Array]] = {}
        self._steps: dict[Ref, set[Step]] = {}
        self._listed: dict[Ref, Rows] = {}
        for node in tape.nodes:
            if node.name in ("extend", "append") and len(node.operands) == 2 and node.outputs:
                self._follow_list(node)

    def _follow_list(self, node: Node) -> None:
        """Give a list that gathers predictions or labels the rows of what it was given."""
        (before, added), after = node.operands, node.outputs[0].ref
        if type(added) is Ref and (rows := self.data(added).rows) is not None:
            old = self._listed[before].ids if before in self._listed else rows[:0]
            count = len(old) + len(rows)
            is_cheap = node.name == "extend" or count <= _MOST_APPENDED
            if is_cheap and self.tape.values[after].shape == (count,):
                self._listed[after] = Rows(np.concatenate([old, self.resolved(rows)]))

    def resolved(self, rows: Array) -> Array:
        if id(rows) not in self._resolved:
            self._resolved[id(rows)] = rows, self._resolve(rows)
        return self._resolved[id(rows)][1]

    def data(self, ref: Ref) -> Data:
        return self.tape.values[ref].data or Data()

    def site(self, node: Node) -> Site:
        return self.tape.remarks[node.number].site

    def maker(self, ref: Ref) -> Node | None:
        number = self.tape.values[ref].maker
        return None if number is None else self.tape.nodes[number]

    def rows(self, ref: Ref) -> Rows | None:
        """Give the rows of an array, frame or list. A GroupBy or a model is none of those."""
        value, data = self.tape.values[ref], self.data(ref)
        if ref in self._listed:
            return self._listed[ref]
        if data.rows is None or data.axis < 0:
            return None
        is_table = value.shape[data.axis : data.axis + 1] == (len(data.rows),) or value.is_lazy
        return Rows(self.resolved(data.rows), data.axis) if is_table else None

    def tables(self, node: Node, depth: int = 3) -> Iterator[Ref]:
        """Give a node's operands that have rows, or else those that its first one wraps."""
        own = [ref for ref in node.inputs if self.rows(ref) is not None]
        yield from own
        for ref in node.inputs if depth and not own else ():
            if not self.tape.values[ref].shape and (maker := self.maker(ref)) is not None:
                yield from self.tables(maker, depth - 1)

    def ids_behind(self, node: Node) -> Array:
        found = [rows.ids for ref in self.tables(node) if (rows := self.rows(ref)) is not None]
        return found[0] if found else np.zeros(0, int)

    def all_ids_behind(self, node: Node) -> Array:
        found = [rows.ids for ref in self.tables(node) if (rows := self.rows(ref)) is not None]
        return np.concatenate([np.zeros(0, int), *found])

    def leaves(self, nodes: Iterable[Node]) -> set[Ref]:
        return {ref for node in nodes for ref in node.inputs if self.maker(ref) is None}

    def steps_in(self, refs: Iterable[Ref]) -> set[Step]:
        """Give the steps that shaped these values."""
        found: set[Step] = set()
        for ref in refs:
            if ref not in self._steps:
                self._steps[ref] = {each.step for each in self.data(ref).influences}
            found |= self._steps[ref]
        return found

    def missing(self, site: Site, what: str, by: Node | None = None) -> NotApplicable:
        """Say why something that the tracer saw is not on the tape."""
        if (gap := self.tape.gaps.get(site)) is not None:
            return NotApplicable(f"line {site.line} cannot be replayed, as {gap}")
        if self.tape.is_full:
            return NotApplicable("the run outgrew the cap on its recording")
        return NotApplicable(
            f"{what} at line {site.line} reaches {f'line {by.line}' if by else 'the score'} "
            "through Python control flow, or a call, that a replay cannot redo"
        )

    def target(self, score: Score) -> Target:
        if score not in self.tape.scored_by:
            raise self.missing(score.site, "what is computed")
        node, rows = self.tape.nodes[self.tape.scored_by[score]], self.resolved(score.rows)
        if score.is_cross_validated:
            if score.fold_values is None or node.splits is None:
                raise NotApplicable(f"{node.name} gives no single score to compare with")
            is_search = node.kind == "method"
            how: Literal["search", "folds"] = "search" if is_search else "folds"
            return Target(node=node.number, how=how, rows=rows, fold_values=score.fold_values)
        operands = [*node.operands[node.kind == "function" :], *node.keywords.values()]
        refs = [each for each in operands if type(each) is Ref]
        guess = next(filter(self._is_predicted, refs), None)
        if guess is None and node.kind == "method" and node.name in ("score", "__call__"):
            return Target(node=node.number, how="own", rows=rows)
        guess = guess or max(refs, key=lambda ref: len(self.data(ref).influences), default=None)
        others = [each for each in operands if each is not guess]
        if guess is None or not others:
            raise self.missing(score.site, "what is predicted")
        if is_pooled := len(self.trials_by_split(score)) > 1:
            # Each split's part is picked out by position.
            if (own := self.rows(guess)) is None:
                raise self.missing(score.site, "what is predicted")
            rows = own.ids
        return Target(
            node=node.number,
            how="pair",
            rows=rows,
            truth=others[0],
            guess=guess,
            is_pooled=is_pooled,
        )

    def _is_predicted(self, ref: Ref) -> bool:
        maker = self.maker(ref) if ref in self._listed else None
        return bool(self.data(maker.operands[1] if maker else ref).whole.predictions)

    def trials_by_split(self, score: Score) -> list[list[Trial]]:
        """Models whose predictions are blended on the same rows belong to one split."""
        if score.is_cross_validated:
            return [[trial] for trial in score.trials]
        found: dict[bytes, list[Trial]] = {}
        for trial in score.trials:
            found.setdefault(np.sort(self.resolved(trial.rows)).tobytes(), []).append(trial)
        return list(found.values())

    def orders(self, score: Score) -> list[Order]:
        """Describe each split of a score as it was written."""
        target = self.target(score)
        nodes = self.tape.slice_of([target.node])
        predicted = {node.number: made for node in nodes if (made := self.predicted(node))}
        return [
            self._order(target, trials, fold, predicted)
            for fold, trials in enumerate(self.trials_by_split(score))
        ]

    def predicted(self, node: Node) -> set[Prediction]:
        made = (self.data(each.ref).whole.predictions for each in node.outputs)
        return {each for found in made for each in found if each.site is self.site(node)}

    def _order(
        self, target: Target, trials: list[Trial], fold: int, predicted: dict[int, set[Prediction]]
    ) -> Order:
        models = {trial.model for trial in trials}
        if any(model.rows is None for model in models):
            raise NotApplicable("the model was not fitted in sight")
        sites = {model.site for model in models}
        foreign = {
            number
            for number, made in predicted.items()
            if all(each.model not in models and each.model.site in sites for each in made)
        }
        nodes = self.tape.slice_of([target.node], stops=foreign)
        fits = {n.number for n in nodes if self.site(n) in sites and n.number not in foreign}
        for ref in self.leaves(node for node in nodes if node.number not in foreign):
            whole = self.data(ref).whole
            made = [each.model.site for each in whole.predictions]
            made += [each.step.site for each in whole.influences if each.step.kind == "model"]
            for site in sites.intersection(made):
                raise self.missing(site, "the model that is fitted")
        test = np.unique(self.resolved(trials[0].rows))
        order = Order(
            target=target,
            train=np.unique(np.concatenate([self._trained(model) for model in models])),
            test=test,
            nodes=[node.number for node in nodes],
            fits=fits,
            foreign=foreign,
            fold=self._fold(fits, test) if target.how == "pair" else fold,
        )
        trained, tested = len(self._trained(trials[0].model)), len(trials[0].rows)
        if len(order.train) < trained and np.isin(test, order.train).any():
            order.share = tested / (trained + tested)
        self._find_cuts(order, nodes, np.sort(self.resolved(trials[0].rows)))
        return order

    def _trained(self, model: Model) -> Array:
        assert model.rows is not None
        return self.resolved(model.rows)

    def _fold(self, fits: set[int], test: Array) -> int:
        """Find a split among those of `cross_val_predict`."""
        for node in map(self.tape.nodes.__getitem__, fits):
            for fold, (_, positions) in enumerate(node.splits or ()):
                if same_rows(np.unique(self.ids_behind(node)[positions]), test):
                    return fold
        return 0

    def _find_cuts(self, order: Order, nodes: list[Node], scored: Array) -> None:
        """Mark where a table with both sides is first cut down to one."""
        only_train = np.setdiff1d(order.train, order.test)
        only_test = np.setdiff1d(order.test, order.train)
        sides = [order.train]
        for node in nodes:
            source = next((r for ref in refs_in(node.operands) if (r := self.rows(ref))), None)
            for ref, _, changed in node.outputs if source is not None else ():
                rows = self.rows(ref)
                assert source is not None
                if rows is None or changed is not None or len(rows.ids) >= len(source.ids):
                    continue
                tested = order.test[np.isin(order.test, source.ids)]
                trained = order.train[np.isin(order.train, source.ids)]
                if not (len(tested) and len(trained)) or node.name == "fit_resample":
                    continue
                if same_rows(np.sort(rows.ids), scored) or (
                    len(only_train) and _holds(rows.ids, tested, only_train)
                ):
                    order.cuts[ref] = "test"
                elif _holds(rows.ids, trained, only_test) and (
                    len(only_test) or len(rows.ids) + len(scored) <= len(source.ids)
                ):
                    order.cuts[ref] = "train"
                    sides.append(rows.ids)
        # Rows that training set aside later, such as outliers, were still its own to learn from.
        order.train = np.unique(np.concatenate(sides))


def _holds(ids: Array, side: Array, other_side: Array) -> bool:
    return bool(np.isin(side, ids).all() and not np.isin(ids, other_side).any())
