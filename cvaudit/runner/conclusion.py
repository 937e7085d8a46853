"""Turn what the tracer saw into a report."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cvaudit.bounds import without_guarantee
from cvaudit.errors import Interrupted, LedgerError
from cvaudit.measure.harm import all_unmeasured
from cvaudit.records import Finding, History
from cvaudit.records.run import RunEnding, RunSummary
from cvaudit.report import Report
from cvaudit.rewrite import Unit
from cvaudit.runner.advice import without_flags
from cvaudit.runner.estimates import Entry, entries_of, is_look
from cvaudit.runner.findings import Findings, find
from cvaudit.runner.options import RunOptions
from cvaudit.runner.places import location
from cvaudit.trace.tracer import Tracer
from cvaudit.verdict import configured_checks, disabled_notes, is_off
from cvaudit.waivers import Tally, waive
from cvaudit.wording import command_line_wording, listed

if TYPE_CHECKING:
    from cvaudit.replay.tape import Tape

_MOST_BLIND_SPOTS = 30
_ALWAYS_UNSEEN = (
    "What was done to the data before the program loaded it, unless it left an exact trace.",
    "Whether each column will be known when a prediction is needed.",
)


@dataclass(frozen=True)
class Program:
    """`units` are the code that ran. Without them, waivers are read from the findings' files."""

    name: str
    ending: RunEnding = "finished"
    seconds: float = 0.0
    units: tuple[Unit, ...] = ()
    waivers_used: Tally | None = None


def conclude(
    tracer: Tracer, program: Program, options: RunOptions, tape: Tape | None = None
) -> Report:
    """Report on a run. With its watcher's `tape`, the leaks are measured too."""
    with warnings.catch_warnings(), configured_checks(options.config):
        # The program has already shown its own, and ours would only repeat them.
        warnings.simplefilter("ignore")
        with command_line_wording():
            found = find(tracer)
        entries = entries_of(found, options.confidence)
        examination = without_flags(found.examination())
        reuse, histories, notes = _looks(entries, found, options)
        findings = [*examination.findings, *(each for each in reuse if not is_off(each.kind))]
    findings, of_waivers, _ = waive(
        findings, options.config, traced=program.units, inner=program.waivers_used
    )
    examination = replace(examination, findings=findings)
    verdict = examination.verdict(options.fail_on)
    is_seen = any(
        each.validation.is_held_out and all(o.train is not None for o in each.validation.splits)
        for each in found.examined
    )
    if verdict == "passed" and (not is_seen or program.ending != "finished"):
        verdict = "inconclusive"
    measurement, is_interrupted = None, False
    has_leaks = any(each.severity != "info" for each in findings)
    if tape is not None and options.measure and has_leaks and program.ending != "interrupted":
        try:
            from cvaudit.runner.measuring import measure_run

            findings, measurement = measure_run(
                findings, found, entries, tape, program.seconds, options.config.measure_seconds
            )
        except KeyboardInterrupt:
            findings, is_interrupted = all_unmeasured(findings, "measuring was interrupted"), True
    report = Report(
        verdict=verdict,
        # The marks hold on to the user's table, which a report must not.
        findings=[replace(each, marks=None) for each in findings],
        measurement=measurement,
        checks=examination.checks,
        notes=(*notes, *disabled_notes(options.config), *of_waivers),
        blind_spots=_blind_spots(tracer, found),
        histories=tuple(histories),
        evaluations={e.estimate: own for e in entries if e.estimate and (own := e.evaluation())},
        run=RunSummary(
            program=program.name,
            ending=program.ending,
            seconds=program.seconds,
            scores=tuple(entry.followed() for entry in entries),
        ),
    )
    if is_interrupted:
        raise Interrupted(report)
    return report


def _looks(
    entries: list[Entry], found: Findings, options: RunOptions
) -> tuple[list[Finding], list[History], list[str]]:
    if not options.records_looks or not any(map(is_look, entries)):
        return [], [], []
    from cvaudit.runner.looks import record_looks

    try:
        return (*record_looks(entries, found, options.ledger, options.max_models), [])
    except LedgerError as error:
        reason = "The ledger could not be used, so earlier looks at these rows are unknown."
        for entry in filter(is_look, entries):
            entry.estimate = entry.estimate and without_guarantee(entry.estimate, reason)
        return [], [], [f"{reason} {error}"]


def _blind_spots(tracer: Tracer, found: Findings) -> tuple[str, ...]:
    spots = []
    for site, reason in tracer.blind_spots:
        at = location(site) if site else None
        spots.append(f"{at}: {reason}." if at else f"{reason[0].upper()}{reason[1:].rstrip('.')}.")
    if not found.examined:
        spots.append("No score was seen, so nothing was checked.")
    if lines := [str(each.flow.scored_at.location) for each in found.unscreened]:
        spots.append(
            f"The rows behind {listed(dict.fromkeys(lines))} were not screened for entities, "
            "dates, copies or telltale columns: no table was at hand for them."
        )
    if any(
        source.sampled is not None and len(source.sampled) < source.count
        for source in tracer.sources.all
    ):
        spots.append(
            "A large table was screened for entities, dates, copies and telltale columns on "
            "evenly spaced blocks of its rows, not on all of them."
        )
    if len(spots) > _MOST_BLIND_SPOTS:
        spots[_MOST_BLIND_SPOTS:] = [f"{len(spots) - _MOST_BLIND_SPOTS:,} more of the same."]
    return (*spots, *_ALWAYS_UNSEEN)
