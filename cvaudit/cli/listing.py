"""`cvaudit plugins`: list the plugins that are installed."""

import click

from cvaudit.cli.status import exit_on_error
from cvaudit.text import printable


@click.command()
def plugins() -> None:
    """List each plugin with its distribution and hooks, and any that would not load."""
    from cvaudit import registry

    with exit_on_error():
        rows = [("Plugin", "Distribution", "Hooks")]
        for each in registry.plugins().installed:
            hooks = f"BROKEN: {each.error}" if each.error else ", ".join(each.hooks) or "none"
            rows.append((each.name, each.distribution, hooks))
        first, second = (max(len(row[at]) for row in rows) for at in (0, 1))
        for name, distribution, hooks in rows:
            click.echo(printable(f"{name:<{first}}  {distribution:<{second}}  {hooks}"))
