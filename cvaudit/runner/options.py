"""The settings of a traced run."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    fail_on: str = "warning"
    confidence: float = 0.95
    measure: bool = True
    ledger: str | None = None
    records_looks: bool = True
    max_models: int = 10
