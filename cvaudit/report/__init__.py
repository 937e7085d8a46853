"""The report of an audit, for terminal, JSON and HTML."""

from cvaudit.report.report import Report

__all__ = ["Report"]
