"""The exit status of every command."""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import click

from cvaudit.errors import CvauditError, FitError, ReuseError
from cvaudit.text import printable, spelling_out
from cvaudit.wording import command_line_wording

EXIT_STATUS = {"passed": 0, "failed": 1, "inconclusive": 4}
BAD_INPUT, USER_CODE_CRASHED, INTERRUPTED, TERMINATED = 2, 3, 130, 143


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Word errors for the command line, and end with the status that each stands for."""
    try:
        with command_line_wording():
            yield
    except CvauditError as error:
        click.echo(f"Error: {printable(str(error))}", file=spelling_out(sys.stderr))
        if isinstance(error, ReuseError):
            sys.exit(EXIT_STATUS["failed"])
        sys.exit(USER_CODE_CRASHED if isinstance(error, FitError) else BAD_INPUT)
    except BrokenPipeError:
        # click ends quietly when the reader of a pipe has left.
        raise
    except MemoryError:
        click.echo("Error: The memory ran out. Audit a sample of the rows.", err=True)
        sys.exit(EXIT_STATUS["inconclusive"])
    except Exception:
        # Python's own status for a crash is 1, which here means findings.
        traceback.print_exc()
        sys.exit(EXIT_STATUS["inconclusive"])
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


class _Terminated(BaseException):
    """SIGTERM, as an exception that stops the workers on its way out."""


@contextmanager
def ending_in_order() -> Iterator[None]:
    """Let SIGTERM, as `timeout` and CI runners send it, leave no worker or draft behind."""

    def terminate(*_: object) -> None:
        raise _Terminated

    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except _Terminated:
        sys.exit(TERMINATED)
    finally:
        signal.signal(signal.SIGTERM, before)
