"""`cvaudit explain`: print one kind's page of the manual."""

import re
from importlib.resources import files

import click

from cvaudit.cli.status import exit_on_error
from cvaudit.errors import InputError
from cvaudit.kinds import KINDS
from cvaudit.wording import suggestion


def pages() -> dict[str, str]:
    """Give each kind's page, as Markdown."""
    manual = files("cvaudit.cli").joinpath("leaks.md").read_text(encoding="utf-8")
    _, *sections = re.split(r"^(?=## )", manual, flags=re.MULTILINE)
    return {section.split()[1]: section.strip() for section in sections}


@click.command()
@click.argument("kind", required=False)
def explain(kind: str | None) -> None:
    """Show a KIND of leak: an example, its fix and why it matters. With none, list the kinds."""
    if kind is None:
        for name, page in pages().items():
            gist = " ".join(page.split("\n\n")[1].split())
            click.echo(f"{name:<19}{gist}")
        return
    with exit_on_error():
        name = re.sub(r"[\s_]", "-", kind.strip().casefold())
        if name not in KINDS:
            raise InputError(f"There is no page for the kind {kind!r}. {suggestion(name, KINDS)}")
        click.echo(pages()[name])
