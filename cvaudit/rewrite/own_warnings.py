"""Keep the warnings of cvaudit's own work from the program.

`warnings.catch_warnings` will not do: it is not safe beside other threads, and it makes Python
show every once-only warning anew.
"""

import threading
import warnings


class Silenced:
    """While entered, ignores this thread's warnings. It stands as a filter's message pattern."""

    # Matches nothing, for libraries that hand the filters to their workers.
    pattern = "(?!)"

    def __enter__(self) -> None:
        self._thread: int | None = threading.get_ident()
        self._filters: list[object] = warnings.filters  # type: ignore[assignment]
        self._filters.insert(0, ("ignore", self, Warning, None, 0))

    def __exit__(self, *error: object) -> None:
        self._thread, entry = None, ("ignore", self, Warning, None, 0)
        if entry in self._filters:
            self._filters.remove(entry)

    def match(self, message: str) -> bool:
        return self._thread == threading.get_ident()
