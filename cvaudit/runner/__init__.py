"""Trace the user's own program."""

from cvaudit.runner.door import run

__all__ = ["run"]
