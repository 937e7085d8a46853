"""The command line. Nothing heavy is imported until a command runs."""

import click

from cvaudit.cli.explaining import explain
from cvaudit.cli.ledger import ledger
from cvaudit.cli.listing import plugins
from cvaudit.cli.options import check
from cvaudit.cli.running import run


@click.group(
    commands=[run, check, ledger, explain, plugins],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="cvaudit")
def main() -> None:
    """Find out whether a model's validation score can be trusted."""
