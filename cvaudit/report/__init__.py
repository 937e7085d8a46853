"""The report of an audit, for terminal, JSON and HTML."""

from cvaudit.report.files import check_writable
from cvaudit.report.report import Report

__all__ = ["Report", "check_writable"]
