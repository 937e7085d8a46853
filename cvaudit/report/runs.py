"""Put a traced run into words: its scores, and each finding's way from leak to score."""

from __future__ import annotations

import linecache
import math
from dataclasses import replace
from typing import TYPE_CHECKING

from cvaudit.records.finding import Finding, Location, Stop
from cvaudit.report import phrases
from cvaudit.report.judgement import VOID
from cvaudit.wording import counted

if TYPE_CHECKING:
    from cvaudit.records.run import FollowedScore, RunSummary

_STANDINGS = {
    "final": "held out",
    "tuning": "steered a choice",
    "development": "held out, not final",
    "training": "training score",
}
_LONGEST_LINE = 200


def stops(finding: Finding, run: RunSummary | None = None) -> list[Stop]:
    """Give a finding's path, made to hold both the line at fault and the line that scored."""
    path = list(finding.path)
    known = {stop.location for stop in path}
    at, scored_at = finding.location, finding.scored_at
    if at and at not in known:
        what = "computes the score" if at == scored_at else "the finding is about this line"
        path.insert(0, Stop(at, what, _source(at, run)))
    if scored_at and scored_at not in known and scored_at != at:
        path.append(Stop(scored_at, "computes the score", _source(scored_at, run)))
    elif len(path) > 1 and path[-1].location == scored_at and "scor" not in path[-1].what:
        # One call may split, fit and score, and its stop names only the first.
        path[-1] = replace(path[-1], what=f"{path[-1].what}, and the score is computed")
    return path


def shown_stops(finding: Finding, run: RunSummary | None, most: int) -> list[Stop | None]:
    """Give a path's first and last stops. None stands for those left out between them."""
    path = stops(finding, run)
    return [*path] if len(path) <= most else [*path[: most - 1], None, path[-1]]


def shown_scores(run: RunSummary, most: int) -> list[FollowedScore]:
    """Give up to `most` scores in their order: the quoted one, and then the latest held out."""
    quoted = run.quoted
    worth = [(s is quoted, s.standing != "training", n) for n, s in enumerate(run.scores)]
    return [run.scores[n] for n in sorted(n for *_, n in sorted(worth)[-most:])]


def has_interval(score: FollowedScore) -> bool:
    estimate = score.estimate
    return estimate is not None and (math.isfinite(estimate.low) or math.isfinite(estimate.high))


def figure(score: FollowedScore) -> str:
    """Write a score with its metric, and its interval if it has one."""
    if score.estimate is None:
        return f"{score.metric}, with no single number"
    if has_interval(score):
        return f"{score.metric} {phrases.brief(score.estimate)}"
    return f"{score.metric} {score.estimate.spoken()[0]}"


def standing(score: FollowedScore) -> str:
    """Say what a score is good for."""
    if score.voided and score.standing != "training":
        return VOID
    return _STANDINGS[score.standing] + (", as a baseline" if score.is_baseline else "")


def basis(score: FollowedScore) -> str:
    """Say which model was scored, and on how much."""
    model = score.model + (f" (best of {score.candidates:,})" if score.candidates > 1 else "")
    splits = f" in {counted(score.splits, 'split')}" if score.splits > 1 else ""
    return f"{model}, {counted(score.rows, 'row')}{splits}"


def score_lines(run: RunSummary) -> list[str]:
    """Give each score in one line."""
    return [f"{s.location}: {figure(s)}; {standing(s)}; {basis(s)}" for s in run.scores]


def _source(at: Location, run: RunSummary | None) -> str:
    """Find a line that no stop holds. The file is trusted only if its scoring lines are intact."""
    if run is None:
        return ""
    scored = {score.location: score.source for score in run.scores}
    if at in scored or at.cell is not None:
        return scored.get(at, "")
    linecache.checkcache(at.file)
    is_intact = all(_read(each) == text for each, text in scored.items() if each.file == at.file)
    return _read(at) if is_intact else ""


def _read(at: Location) -> str:
    return linecache.getline(at.file, at.line).strip()[:_LONGEST_LINE]
