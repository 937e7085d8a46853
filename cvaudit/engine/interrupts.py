"""Keep a model from swallowing Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Interrupt(BaseException):
    """Ctrl-C under a name that no model catches."""


@contextmanager
def interrupts_kept() -> Iterator[None]:
    """scikit-learn's MLP catches KeyboardInterrupt, and would then be scored half trained."""

    def interrupt(*_: object) -> None:
        raise _Interrupt

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except _Interrupt as error:
        raise KeyboardInterrupt().with_traceback(error.__traceback__) from None
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
