"""Work out which choices were real ones, and which scores they steered."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations, islice

from cvaudit.engine.metrics import FACTS
from cvaudit.records.flow import Selection
from cvaudit.runner.places import stop
from cvaudit.runner.row_sets import RowSet
from cvaudit.runner.validations import Scoreboard, Validation
from cvaudit.trace.scores import Choice, Score

_MOST_PAIRS = 2_000


@dataclass(eq=False)
class Steering:
    """A choice among held-out `scores`, and the reported score that it flatters, if any."""

    choice: Choice
    scores: list[Score]
    rows: RowSet
    fresh: Score | None = None
    flattered: Score | None = None


def steerings_of(choices: list[Choice], board: Scoreboard) -> list[Steering]:
    summaries = [each for each in choices if each.extreme]
    found: dict[object, Steering] = {}
    for choice in choices:
        scores = [s for s in choice.scores if board.held_out(s) and not _is_no_candidate(s)]
        if choice.extreme == "mean" or not scores or not _has_rivals(scores, choice, board):
            continue
        if choice.extreme and _is_end_of_range(choice, scores, summaries):
            continue
        rows = board.sets.union(map(board.tested, scores))
        known = found.setdefault((choice.site, rows), Steering(choice, [], rows))
        known.scores = list(dict.fromkeys([*known.scores, *scores]))
        known.choice = Choice(choice.site, choice.order, known.scores, choice.what)
    steerings = list(found.values())
    for each in steerings:
        touched, is_folded = board.touched(each.scores), _is_cross_validation(each, board)
        # Rows that were scored beside the candidates, as each came up, count as well.
        begun = min(score.order for score in each.scores)
        fresh = board.fresh_scores(touched, begun)
        if not is_folded and _is_scored_again(each, board):
            begun = each.choice.order
        each.fresh = next((s for s in fresh if s.order > begun or is_folded), None)
    proofs = [each.fresh for each in steerings if each.fresh is not None]
    for each in steerings:
        if each.fresh is None and not _is_last_of_many(each, steerings, board):
            each.flattered = _flattered(each, board, proofs)
    return steerings


def selections_of(
    validation: Validation, steerings: list[Steering], board: Scoreboard
) -> tuple[Selection, ...]:
    found: dict[object, Selection] = {}
    for each in steerings:
        score = each.flattered or (each.scores[-1] if each.fresh is not None else None)
        if score is not None and board.validation_of.get(score) is validation:
            what = each.choice.what or _what(each.scores, board)
            is_split_once = len({outcome.test for outcome in validation.splits}) == 1
            selection = Selection(
                what=what,
                at=stop(each.choice.site, f"chooses the {what}"),
                candidates=max(
                    _count_candidates(each.scores), *(s.candidates for s in each.scores)
                ),
                seen=board.sets.shared(each.rows, board.tested(score)),
                by_cross_validation=_is_cross_validation(each, board)
                and not is_split_once
                and what != "threshold",
                has_fresh_score=each.fresh is not None,
            )
            known = found.get(each.rows)
            if known is None or known.has_fresh_score:
                found[each.rows] = selection
    return tuple({(each.at, each.has_fresh_score): each for each in found.values()}.values())


def _is_scored_again(steering: Steering, board: Scoreboard) -> bool:
    """Whether the program goes back to the steering rows for a score once it has chosen."""
    return any(
        score.order > steering.choice.order
        and score.is_reported
        and board.tested(score) is steering.rows
        for score in board.outcomes
    )


def _is_last_of_many(last: Steering, steerings: list[Steering], board: Scoreboard) -> bool:
    """Whether a walk forward chose at each step for the next, and has now run out of rows."""
    alike = [each for each in steerings if each.choice.site is last.choice.site]
    is_walk = len(alike) > 2 and all(each.fresh is not None for each in alike if each is not last)
    return is_walk and last.choice.what != "stopping round" and not _is_scored_again(last, board)


def _is_no_candidate(score: Score) -> bool:
    return score.is_resampled or all(trial.model.is_baseline for trial in score.trials)


def _has_rivals(scores: list[Score], choice: Choice, board: Scoreboard) -> bool:
    """Whether different candidates were judged alike. Folds, metrics and targets are no rivals."""
    if any(score.candidates > 1 for score in scores):
        # The peak of a ROC curve is the KS statistic, which picks nothing.
        return not choice.extreme or any(not s.metric.endswith("curve") for s in scores)
    by_rows: dict[object, set[int]] = {}
    for score in scores:
        by_rows.setdefault((_metric(score), board.tested(score)), set()).add(score.guess_digest)
    if any(len(digests) > 1 for digests in by_rows.values()):
        return True
    return any(
        _metric(a) == _metric(b)
        and a.trials[0].model is not b.trials[0].model
        and board.sets.shared(board.tested(a), board.tested(b)) >= len(board.tested(a)) / 20
        and board.tested(a) is not board.tested(b)
        for a, b in islice(combinations(scores, 2), _MOST_PAIRS)
    )


def _metric(score: Score) -> object:
    label = frozenset(origin.column for trial in score.trials[:1] for origin in trial.label)
    return score.metric, label


def _is_end_of_range(choice: Choice, scores: list[Score], summaries: list[Choice]) -> bool:
    """Whether a bare maximum describes the spread, beside a mean or a minimum."""
    facts, sign = FACTS.get(scores[0].metric), scores[0].options.get("sign", 1)
    if facts is not None and sign > 0 and (choice.extreme == "min") != facts.is_loss:
        return True
    own = set(scores)
    return any(each.extreme != choice.extreme and own <= set(each.scores) for each in summaries)


def _is_cross_validation(steering: Steering, board: Scoreboard) -> bool:
    tests = list({each.test: None for s in steering.scores for each in board.outcomes[s]})
    if any(score.is_cross_validated for score in steering.scores):
        return len(tests) > 1
    by_settings = {trial.model.settings for score in steering.scores for trial in score.trials}
    is_partition = len(tests) > 1 and not board.sets.shared(tests[0], tests[1])
    return is_partition or (len(tests) > 1 and len(steering.scores) >= 2 * len(by_settings) > 2)


def _flattered(steering: Steering, board: Scoreboard, proofs: list[Score]) -> Score | None:
    """Give the last reported score on the rows that steered, unless a nested one is beside it."""
    begun, own = min(score.order for score in steering.scores), set(steering.scores)
    others = [s for s in board.outcomes if s.is_reported and board.held_out(s)]
    nested = [
        score
        for score in others
        if score not in own
        and (score in proofs or all(trial.model.is_tuned for trial in score.trials))
    ]
    flattered = [
        score
        for score in others
        if score.order >= begun
        and score in board.validation_of
        and not (score in nested and score.is_cross_validated)
        and not _is_no_candidate(score)
        and _rests_on(score, steering.rows, board)
    ]
    if _is_cross_validation(steering, board) and nested:
        flattered = [
            s for s in flattered if s not in own and len(s.trials) == 1 and s not in proofs
        ]
    return flattered[-1] if flattered else None


def _rests_on(score: Score, rows: RowSet, board: Scoreboard) -> bool:
    """Whether these are most of the rows of the score, or of one of the splits that it pools."""
    parts = [board.tested(score)]
    parts += [] if score.is_cross_validated else [each.test for each in board.outcomes[score][:50]]
    return any(board.sets.shared(rows, part) >= len(part) / 2 for part in parts)


def _count_candidates(scores: list[Score]) -> int:
    settings = {score.trials[0].model.settings for score in scores}
    return len(settings) if len(settings) > 1 else len(scores)


def _what(scores: list[Score], board: Scoreboard) -> str:
    models = [score.trials[0].model for score in scores]
    if len(set(models)) == 1 and not scores[0].is_cross_validated:
        return "threshold" if scores[0].metric or len(scores) > 1 else "stopping round"
    if len({model.name for model in models}) > 1:
        return "model"
    is_same_recipe = len({model.settings for model in models}) == 1
    is_resplit = len({board.tested(score) for score in scores}) == len(scores) > 1
    return "split" if is_resplit and is_same_recipe else "parameters"
