"""The time that measuring may take."""

from time import perf_counter

from cvaudit.errors import NotApplicable

FEWEST_SECONDS = 10.0
TIMES_OWN = 3


class Budget:
    """A deadline. A fit cannot be interrupted, so work is refused if it is not expected to fit."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, perf_counter()

    @classmethod
    def after(cls, own_seconds: float) -> "Budget":
        """Give the default budget for measuring an analysis that itself took so long."""
        return cls(max(FEWEST_SECONDS, TIMES_OWN * own_seconds))

    @property
    def left(self) -> float:
        return self.seconds - (perf_counter() - self._started)

    def require(self, expected_seconds: float) -> None:
        """Raise NotApplicable, with a clause for a message, unless there is so much time left."""
        if expected_seconds >= self.left:
            raise NotApplicable(
                f"it would overrun the time budget of {round(self.seconds, 1):g} s (raise "
                "`measure_seconds` under [tool.cvaudit] in pyproject.toml)"
            )
