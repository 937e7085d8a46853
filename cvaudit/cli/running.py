"""`cvaudit run`. Its own output goes to standard error, so the program keeps standard output."""

import gc
import sys
from typing import Any

import click

from cvaudit.cli.output import Outputs, standard_error_kept
from cvaudit.cli.shared import settings_in, shared_flags
from cvaudit.cli.status import EXIT_STATUS, INTERRUPTED, USER_CODE_CRASHED, exit_on_error
from cvaudit.errors import Interrupted

_EPILOG = """\b
Options come before the program; everything after it is the program's own.
Exit status: 0 passed, 1 findings, 2 bad input, 3 the program failed, 4 inconclusive."""


@click.command(
    epilog=_EPILOG, context_settings={"max_content_width": 100, "allow_interspersed_args": False}
)
@click.option("-m", "as_module", is_flag=True, help="PROGRAM is a module, as for python -m.")
@shared_flags
@click.argument("program")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def run(
    program: str, args: tuple[str, ...], as_module: bool, exit_zero: bool, **flags: Any
) -> None:
    """Run a script or a notebook as it is, and name each leak at its line."""
    with exit_on_error():
        from cvaudit.runner.door import run_file
        from cvaudit.runner.options import RunOptions

        options = RunOptions.configured(**settings_in(flags))
        outputs = Outputs.from_flags(flags, inputs=[None if as_module else program])
        try:
            with standard_error_kept():
                report = run_file(program, list(args), options, as_module=as_module)
        except Interrupted as interrupted:
            outputs.deliver(interrupted.report, to=sys.stderr)
            raise
        outputs.deliver(report, to=sys.stderr)
    # One pass finalises what the program left. Python would make several more as it exits.
    gc.collect()
    gc.freeze()
    assert report.run is not None
    if report.run.ending != "finished":
        sys.exit(INTERRUPTED if report.run.ending == "interrupted" else USER_CODE_CRASHED)
    sys.exit(0 if exit_zero else EXIT_STATUS[report.verdict])
