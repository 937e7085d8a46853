"""The settings of a traced run."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from cvaudit.config import Config, load

_USUAL_MAX_MODELS = 10


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """`config` brings the checks that are off, the waivers and `record_tests`."""

    fail_on: str = "warning"
    confidence: float = 0.95
    measure: bool = True
    ledger: str | None = field(default=None, repr=False)
    records_looks: bool = True
    max_models: int = _USUAL_MAX_MODELS
    config: Config = field(default_factory=Config)

    @classmethod
    def configured(cls, start: Path | None = None, **explicit: Any) -> Self:
        """Give the project's settings, under those that are passed and not None.

        Raises InputError for a bad one, so call it before the program runs.
        """
        ledger, records_looks = explicit.pop("ledger", None), explicit.pop("records_looks", None)
        config = load(start).overridden(**explicit)
        return cls(
            fail_on=config.fail_on,
            confidence=config.confidence,
            measure=config.measure,
            ledger=os.fspath(ledger or config.ledger_location) or None,
            records_looks=records_looks is None or records_looks,
            max_models=config.max_models or _USUAL_MAX_MODELS,
            config=config,
        )
