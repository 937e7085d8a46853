"""`cvaudit ledger`: list the test sets, show one, or forget one."""

import os
import sys

import click

from cvaudit.cli.output import console_on
from cvaudit.cli.status import exit_on_error

_LOOKS_IN_A_LIST = 5
_NUMBER = click.IntRange(1, 2**31 - 1)


@click.group(invoke_without_command=True)
@click.pass_context
def ledger(context: click.Context) -> None:
    """List the test sets, their looks, and what each can still promise.

    The ledger is in .cvaudit/ at the project's root, unless CVAUDIT_LEDGER or the configuration
    names a path or a PostgreSQL URL.
    """
    if context.invoked_subcommand is None:
        _print(None)


@ledger.command()
@click.argument("number", type=_NUMBER)
def show(number: int) -> None:
    """Show every look at one test set."""
    _print(number)


@ledger.command()
@click.argument("number", type=_NUMBER)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(number: int, yes: bool) -> None:
    """Delete one test set's looks. That does not make its rows fresh again."""
    from cvaudit.ledger import Ledger

    with exit_on_error():
        book = Ledger()
        [history] = book.histories(number)
    question = f"Test set {number}: {history.statement} Forget it for good?"
    if not yes and not click.confirm(question):
        return
    with exit_on_error():
        book.forget(number)
    click.echo(f"Forgot test set {number}.")


def _print(number: int | None) -> None:
    from rich.console import Group

    from cvaudit.ledger import Ledger
    from cvaudit.report.terminal import history_parts
    from cvaudit.text import printable
    from cvaudit.wording import counted

    with exit_on_error():
        book, console = Ledger(), console_on(sys.stdout)
        if book.is_off:
            how = "CVAUDIT_LEDGER=off" if os.environ.get("CVAUDIT_LEDGER") else "in pyproject.toml"
            click.echo(f"The ledger is off ({how}), so no looks are recorded.")
            return
        histories = book.histories(number)
        if number is None:
            size = counted(len(histories), "test set") if histories else "no test sets"
            click.echo(printable(f"The ledger at {book.name} has {size}."))
        for history in histories:
            if number is None:
                console.print()
            most = _LOOKS_IN_A_LIST if number is None else len(history.scores)
            console.print(Group(*history_parts(history, most)))
