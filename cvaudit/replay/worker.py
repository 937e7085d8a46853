"""The worker process: carry out each task that comes in, and leave no mark outside its folder."""

from __future__ import annotations

import os
import pickle
import queue
import sys
import textwrap
import threading
import warnings
from pathlib import Path
from typing import Any, BinaryIO

_LONGEST_CAUSE = 200
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT
_CHANGES = {"os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.truncate", "shutil.rmtree"}
_OUTWARD = {"socket.connect", "socket.sendto", "os.system", "os.exec", "sqlite3.connect"}


def main() -> None:
    tasks, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(tasks, waiting), daemon=True).start()

    import joblib

    from cvaudit.errors import NotApplicable
    from cvaudit.replay.machine import Machine
    from cvaudit.wording import cause_of

    sys.dont_write_bytecode = True
    _confine(Path.cwd().resolve())
    warnings.simplefilter("ignore")
    machine = Machine()
    # Threads end with this process, as a pool's workers might not.
    with joblib.parallel_config(backend="threading"):
        while True:
            message = waiting.get()
            try:
                task, arguments = pickle.loads(message)
                answer = pickle.dumps(task(machine, *arguments))
            except NotApplicable as why:
                answer = pickle.dumps(why)
            except Exception as error:
                cause = textwrap.shorten(cause_of(error), _LONGEST_CAUSE).rstrip(".")
                answer = pickle.dumps(NotApplicable(f"the replay failed ({cause})"))
            answers.write(answer)
            answers.flush()


def _listen(tasks: BinaryIO, waiting: queue.SimpleQueue[bytes]) -> None:
    """Pass tasks on, and end the process as soon as its parent is gone."""
    try:
        while True:
            waiting.put(pickle.load(tasks))
    finally:
        os._exit(0)


def _confine(folder: Path) -> None:
    """Stop an estimator of the user's from logging its fits a second time. This is no sandbox."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        is_write = event in _CHANGES or (event == "open" and arguments[2] & _WRITES)
        if is_write and not isinstance(arguments[0], int):
            path = Path(os.fsdecode(arguments[0])).resolve()
            if not path.is_relative_to(folder) and path != Path(os.devnull):
                raise PermissionError(f"a replay may not write to {path}")
        elif event in _OUTWARD:
            raise PermissionError(f"a replay may not call {event}")

    sys.addaudithook(audit)


if __name__ == "__main__":
    main()
