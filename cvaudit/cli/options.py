"""The flags of `cvaudit check`, and its exit status."""

import sys
from pathlib import Path
from typing import Any

import click

from cvaudit import config
from cvaudit.cli.output import Outputs
from cvaudit.cli.shared import settings_in, shared_flags
from cvaudit.cli.status import EXIT_STATUS, ending_in_order, exit_on_error
from cvaudit.errors import Interrupted

_FILE = click.Path(path_type=Path)
_EPILOG = """\b
A SPAN is like 12h, 7D, 3M, 1Q or 1Y, or a number when time is numeric.
Exit status: 0 passed, 1 findings, 2 bad input, 3 the model crashed, 4 inconclusive."""


@click.command(epilog=_EPILOG, context_settings={"max_content_width": 100})
@click.argument("table", type=_FILE)
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option("--groups", metavar="COL", help="Each row's entity, such as a patient.")
@click.option("--time", metavar="COL", help="Each row's time. Splits then run forward.")
@click.option("--drop", multiple=True, metavar="COL", help="Keep from the model; repeat or a,b.")
@click.option("--model", metavar="SPEC", help="FILE.py:NAME, MODULE:NAME or a joblib file.")
@click.option("--test", type=_FILE, metavar="TABLE", help="A test set to score once, and count.")
@click.option("--predictions", metavar="COL", help="Score these instead of a model.")
@click.option("--split", metavar="COL", help="With --predictions: train or test, for each row.")
@click.option("--test-value", metavar="VALUE", help="What marks the test rows in --split.")
@click.option("--name", metavar="TEXT", help="The model behind --predictions, for the budget.")
@click.option(
    "--max-looks", type=int, metavar="N", help="Models a test set may serve.  [default: 1]"
)
@click.option("--strict", is_flag=True, help="Refuse a model beyond --max-looks.")
@click.option("--ladder", type=float, metavar="STEP", help="Show only the best test score so far.")
@click.option(
    "--task", type=click.Choice(["classification", "regression"]), help="If there is no --model."
)
@click.option("--param-grid", "--grid", metavar="GRID", help="JSON, FILE.json or FILE.py:NAME.")
@click.option(
    "--rule", type=click.Choice(["best", "one_se"]), default="best", help="How to choose."
)
@click.option("--simplicity", metavar="ORDERS", help='For one_se, as in {"C": "lower"}.')
@click.option("--scoring", metavar="NAME", help="A scikit-learn scorer, or FILE.py:NAME.")
@click.option("--pos-label", metavar="LABEL", help="The positive class.")
@click.option("--threshold", type=float, metavar="P", help="For precision, recall and F1.")
@click.option("--baseline", metavar="COL|SPEC", help="A column of predictions, or a model.")
@click.option("--sample-weight", "--weights", metavar="COL", help="Each row's weight.")
@click.option("--cv", default="5", metavar="N|SPEC", help="Folds, or a splitter.  [default: 5]")
@click.option("--inner", metavar="N|SPEC", help="Folds, or a splitter, for tuning.")
@click.option("--repeats", type=int, default=1, metavar="N", help="Redraw the folds this often.")
@click.option("--new-groups/--no-new-groups", default=None, help="With time, hold out groups too.")
@click.option("--test-size", metavar="SPAN", help="The length of each scored period.")
@click.option("--step", metavar="SPAN", help="From one period's start to the next.")
@click.option("--gap", metavar="SPAN", help="Left out between training and scoring.")
@click.option("--horizon", metavar="SPAN", help="The time that a label covers.")
@click.option("--window", metavar="SPAN", help="How far back training reaches.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For 01/02/2020.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark.")
@click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1252.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--claimed", type=float, metavar="SCORE", help="Explain somebody's score.")
@click.option("--thorough", is_flag=True, help="Add curves and a permutation test; far slower.")
@click.option("--n-jobs", type=int, metavar="N", help="Workers; -1 for every core.")
@click.option("--random-state", "--seed", type=int, default=0, metavar="N", help="The seed.")
@shared_flags
def check(table: Path, exit_zero: bool, **flags: Any) -> None:
    """Audit a model on a CSV, TSV, Excel or Parquet TABLE.

    Without --model, a standard scikit-learn model stands in for yours.
    """
    with exit_on_error(), ending_in_order():
        configured = config.load().overridden(**settings_in(flags))
        outputs = Outputs.from_flags(flags, inputs=[table, flags["test"]])
        outputs.load_formats()
        from cvaudit.cli.checking import check_table

        try:
            report, remarks = check_table(table, configured, flags)
        except Interrupted as interrupted:
            outputs.deliver(interrupted.report, to=sys.stdout)
            raise
        outputs.deliver(report, to=sys.stdout, remarks=remarks)
    sys.exit(0 if exit_zero else EXIT_STATUS[report.verdict])
