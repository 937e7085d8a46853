"""Let a hand-written training loop run plain once its turns have nothing new to show."""

from collections import Counter
from typing import Any

import numpy as np

from cvaudit.rewrite.sites import Site
from cvaudit.trace.lineage import Data

GRADIENT = "gradient"
_FIRST_TURNS = 120
_LATER_TURNS = 3
_BUSY = 100


class TrainingLoops:
    """Skips the busy lines of gradient descent, until the program reaches any other line.

    The weights that come out are new arrays. They are known by their shape.
    """

    def __init__(self) -> None:
        self._runs: Counter[Site] = Counter()
        self._turns_left = _FIRST_TURNS
        self._is_skipping = False
        self._weights: dict[tuple[int, ...], Data] = {}

    def skips(self, site: Site) -> bool:
        if self._is_skipping and self._runs[site] < _BUSY:
            self._is_skipping, self._turns_left = False, _LATER_TURNS
        return self._is_skipping

    def ran(self, site: Site) -> None:
        self._runs[site] += 1

    def took_a_step(self) -> None:
        self._turns_left -= 1
        if self._turns_left < 0:
            self._is_skipping = True

    def note(self, value: Any, data: Data | None) -> None:
        """Remember what may be weights. Fresh ones of that shape, with no `data`, start anew."""
        if self._turns_left > _LATER_TURNS or type(value) is not np.ndarray:
            return
        if data is None:
            self._weights.pop(value.shape, None)
        elif not data.whole.predictions and any(i.step.name == GRADIENT for i in data.influences):
            self._weights[value.shape] = data

    def weights_like(self, value: Any) -> Data | None:
        return self._weights.get(value.shape) if type(value) is np.ndarray else None
