"""The Procedure: a request checked against its data, with nothing fitted yet."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from cvaudit.engine.anatomy import tag, takes_pairwise_input
from cvaudit.engine.arguments import separate_weights
from cvaudit.engine.candidates import build_candidates, require_few_scores
from cvaudit.engine.request import Request, searchs_own_splitter
from cvaudit.engine.runner import Runner
from cvaudit.engine.scorers import build_scorer, stated_pos_label
from cvaudit.engine.scoring import Scorer
from cvaudit.engine.simplicity import Simplicity, order_candidates, require_order
from cvaudit.engine.tree import Fitting, Tree, build_tree
from cvaudit.errors import InputError
from cvaudit.splits.given import is_count
from cvaudit.splits.plan import Plan, plan_outer, with_inner
from cvaudit.splits.soundness import refuse_undefined
from cvaudit.tables.dataset import Dataset, build_dataset
from cvaudit.wording import listed, option


@dataclass(frozen=True, kw_only=True, eq=False)
class Procedure:
    """What to fit, on which splits, and how to choose.

    `scorer` gives the estimate. `choosing` are the scorers of the inner loop, by their names in
    `cv_results_`, and the first one ranks the candidates. `inner` is what the inner splits were
    drawn from, or None for the default.
    """

    request: Request
    plan: Plan
    tree: Tree
    fitting: Fitting
    scorer: Scorer
    choosing: dict[str, Scorer]
    simplicity: Simplicity
    rule: Literal["best", "one_se", "refit"]
    inner: Any

    @property
    def data(self) -> Dataset:
        return self.plan.scheme.data

    @property
    def is_tuned(self) -> bool:
        return bool(self.plan.inner)

    def runner(self, tree: Tree) -> Runner:
        request = self.request
        return Runner(tree, self.plan.scheme, n_jobs=request.n_jobs, progress=request.progress)


def prepare(request: Request, *, repair: bool) -> Procedure:
    """Check all that can be checked before fitting.

    With `repair`, inner splits that the estimator would make without regard to groups or time
    are replaced by sound ones. Without it the estimator stays as written.
    """
    candidates = build_candidates(request.estimator, request.settings, request.seed)
    estimators = [each.estimator for each in candidates]
    params, weights = separate_weights(request.params, request.sample_weight)
    scorings = request.search.scorings if request.search else {"score": request.scoring}
    stated = (stated_pos_label(each) for each in (request.scoring, *scorings.values()))
    pos_labels = {label for label in (request.pos_label, *stated) if label is not None}
    if len(pos_labels) > 1:
        raise InputError(
            f"The positive class is given as {listed(map(repr, pos_labels))}. Keep one."
        )
    pos_label = next(iter(pos_labels), None)
    data = build_dataset(
        request.X,
        request.y,
        classify=_classifies(estimators),
        groups=request.groups,
        time=request.time,
        sample_weight=weights,
        pos_label=pos_label,
        pairwise=_is_pairwise(estimators),
    )
    choosing = {
        name: build_scorer(scoring, estimators, data, pos_label=pos_label)
        for name, scoring in scorings.items()
    }
    scorer = next(iter(choosing.values()))
    if request.search and request.scoring is not None:
        scorer = build_scorer(request.scoring, estimators, data, pos_label=pos_label)
    simplicity = order_candidates(candidates, request.simplicity)

    plan = outer_plan(request, data)
    inner = _inner(request, data, repair=repair)
    # A grid of one has nothing to choose, but its inner score can still be wanted.
    tuned = len(candidates) > 1 or request.scores_any_grid
    plan = completed(plan, [scorer, *choosing.values()], inner, tuned=tuned)
    require_few_scores(len(candidates), len(plan.outer) + sum(map(len, plan.inner)))
    if request.rule == "one_se":
        _require_one_se(simplicity, plan)
    own_rule = request.search and request.search.refit and request.rule == "best"
    fitting = Fitting(
        scheme=plan.scheme,
        train=plan.outer[-1].train,
        params=params,
        weighted=weights is not None,
        repair=repair,
        sweep=all(each.methods for each in (scorer, *choosing.values())),
    )
    return Procedure(
        request=request,
        plan=plan,
        tree=build_tree(candidates, fitting),
        fitting=fitting,
        scorer=scorer,
        choosing=choosing,
        simplicity=simplicity,
        rule="refit" if own_rule and len(candidates) > 1 else request.rule,
        inner=inner,
    )


def outer_plan(request: Request, data: Dataset) -> Plan:
    return plan_outer(
        data,
        request.cv,
        repeats=request.repeats,
        spans=request.spans,
        new_groups=request.new_groups,
        seed=request.seed,
        inner=request.given_inner,
    )


def completed(plan: Plan, scorers: list[Scorer], inner: Any, *, tuned: bool) -> Plan:
    """Give outer splits their inner ones if `tuned`, and refuse any that cannot be scored."""
    neediest = max(scorers, key=lambda each: (each.needs_every_class, each.fewest_rows))

    def scorable(plan: Plan) -> Plan:
        refuse_undefined(
            plan,
            neediest.metric.label,
            needs_every_class=neediest.needs_every_class,
            fewest_rows=neediest.fewest_rows,
        )
        return plan

    plan = scorable(replace(plan, inner=()))
    if not tuned:
        return plan
    return scorable(with_inner(plan, inner, needs_every_class=neediest.needs_every_class))


def _inner(request: Request, data: Dataset, *, repair: bool) -> Any:
    if request.inner is not None or request.search is None:
        return request.inner
    is_structured = data.groups is not None or data.time is not None
    if repair and is_structured and is_count(request.search.cv):
        return request.search.cv
    return searchs_own_splitter(request, data.labels)


def _classifies(estimators: list[Any]) -> bool | None:
    kinds = {tag(each, "estimator_type") for each in estimators} & {"classifier", "regressor"}
    if len(kinds) > 1:
        raise InputError("The grid mixes classifiers and regressors. Keep one kind.")
    if kinds:
        return kinds == {"classifier"}
    return True if hasattr(estimators[0], "predict_proba") else None


def _is_pairwise(estimators: list[Any]) -> bool:
    answers = {takes_pairwise_input(each) for each in estimators}
    if len(answers) > 1:
        raise InputError(
            "Some candidates take a precomputed kernel or distances, and others take features. "
            "One X cannot be both: search them separately."
        )
    return answers.pop()


def _require_one_se(simplicity: Simplicity, plan: Plan) -> None:
    require_order(simplicity)
    if min(map(len, plan.inner)) // plan.inner_repeats < 2:
        raise InputError(
            "The 1-SE rule needs a standard error, which one inner split cannot give. "
            f"Use two or more inner splits, or {option('rule', 'best')}."
        )
