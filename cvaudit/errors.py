"""The exceptions and warnings that cvaudit raises."""

from typing import Any


class CvauditError(Exception):
    """The base of every error that cvaudit raises on purpose."""


class InputError(CvauditError, ValueError):
    """The data or an option cannot be used. Raised before anything is fitted."""


class SplitError(InputError):
    """The rows cannot be split as asked, or the splits given are unsound."""


class FitError(CvauditError, ValueError):
    """The user's estimator or scorer failed, so there is no score to give."""


class PluginError(CvauditError):
    """A plugin failed at something that the run cannot do without."""


class NotApplicable(CvauditError):
    """Raised by a check that cannot judge this evidence. The message is the reason."""


class CvauditWarning(UserWarning):
    """Something that changes what a result means, where there is no report to say it."""


class LedgerError(CvauditError):
    """The ledger cannot be read or written, so earlier looks cannot be counted."""


class ReuseError(CvauditError):
    """A strict test set refused a model beyond its budget. Nothing was revealed or recorded."""


class ReuseWarning(CvauditWarning):
    """More different models were scored on a test set than its budget allows."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C while effects were being measured. `report` has the findings without them."""

    def __init__(self, report: Any) -> None:
        super().__init__()
        self.report = report
