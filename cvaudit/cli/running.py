"""`cvaudit run`. Its own output goes to standard error, so that the program keeps standard output."""

import sys
from pathlib import Path
from typing import Any

import click

from cvaudit.cli.status import EXIT_STATUS, INTERRUPTED, USER_CODE_CRASHED, exit_on_error

_FILE = click.Path(path_type=Path, resolve_path=True)
_EPILOG = """\b
Options come before the program; everything after it is the program's own.
Exit status: 0 passed, 1 findings, 2 bad input, 3 the program crashed, 4 inconclusive."""


@click.command(
    epilog=_EPILOG, context_settings={"max_content_width": 100, "allow_interspersed_args": False}
)
@click.option("-m", "as_module", is_flag=True, help="PROGRAM is a module, as for python -m.")
@click.option("--json", "json_path", type=_FILE, metavar="FILE", help="Write the report as JSON.")
@click.option("--html", "html_path", type=_FILE, metavar="FILE", help="Write the report as HTML.")
@click.option("--measure/--no-measure", default=True, help="Work out what each leak adds.")
@click.option("--confidence", type=float, default=0.95, show_default=True, help="Of the intervals.")
@click.option(
    "--fail-on",
    type=click.Choice(["warning", "error"]),
    default="warning",
    help="The mildest finding that fails.",
)
@click.option("--exit-zero", is_flag=True, help="Exit 0 whatever the verdict, unless it crashed.")
@click.argument("program")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def run(
    program: str,
    args: tuple[str, ...],
    as_module: bool,
    json_path: Path | None,
    html_path: Path | None,
    exit_zero: bool,
    **settings: Any,
) -> None:
    """Run a script or a notebook as it is, and name each leak at its line."""
    from cvaudit.runner.door import run_file
    from cvaudit.runner.options import RunOptions

    with exit_on_error():
        report = run_file(program, list(args), RunOptions(**settings), as_module=as_module)
        if json_path:
            report.to_json(json_path)
        if html_path:
            report.to_html(html_path)
        from rich.console import Console

        Console(stderr=True).print(report)
    assert report.run is not None
    if report.run.ending != "finished":
        sys.exit(USER_CODE_CRASHED if report.run.ending == "crashed" else INTERRUPTED)
    sys.exit(0 if exit_zero else EXIT_STATUS[report.verdict])
