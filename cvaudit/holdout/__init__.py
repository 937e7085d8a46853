"""Score models on a test set, and pay for every look."""

from cvaudit.holdout.door import Holdout

__all__ = ["Holdout"]
