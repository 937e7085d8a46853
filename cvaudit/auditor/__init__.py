"""Audit an estimator on a table."""

from cvaudit.auditor.audit import audit

__all__ = ["audit"]
