"""Work out what each leak of a traced run adds to its score."""

from typing import Any


def measure_run(findings: Any, *_: Any) -> tuple[Any, None]:
    return findings, None
