"""The flags that `run` and `check` have in common."""

from collections.abc import Callable
from typing import Any

import click

from cvaudit.config import FAILING_SEVERITIES

FILE_FLAGS = {"json": "JSON", "html": "HTML", "sarif": "SARIF", "markdown": "a Markdown summary"}

# A flag that is not given is None, and leaves the choice to the configuration.
_FLAGS = (
    click.option(
        "--measure/--no-measure", default=None, help="Work out what each leak adds.  [default: on]"
    ),
    click.option("--confidence", type=float, help="Of the intervals.  [default: 0.95]"),
    click.option(
        "--fail-on",
        type=click.Choice(FAILING_SEVERITIES),
        help="The mildest finding that fails.  [default: warning]",
    ),
    *(
        click.option(f"--{name}", type=click.Path(), metavar="FILE", help=f"Write {what}.")
        for name, what in FILE_FLAGS.items()
    ),
    click.option(
        "--report", multiple=True, metavar="FORMAT=FILE", help="Write any format; repeat for more."
    ),
    click.option("--exit-zero", is_flag=True, help="Exit 0 whatever the verdict, but for a crash."),
)


def shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def settings_in(flags: dict[str, Any]) -> dict[str, Any]:
    """Pick the flags that overrule the configuration."""
    return {name: flags[name] for name in ("fail_on", "confidence", "measure")}
