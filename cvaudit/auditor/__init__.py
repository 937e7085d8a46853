"""Audit an estimator on a table."""

from cvaudit.auditor.door import audit

__all__ = ["audit"]
