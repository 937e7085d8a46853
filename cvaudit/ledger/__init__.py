"""Count the looks at each test set, across runs."""

from cvaudit.ledger.book import Ledger
from cvaudit.ledger.identity import is_dummy, model_identity, model_name
from cvaudit.ledger.looks import Look, Receipt
from cvaudit.ledger.reuse import Reuse, judge_by, judge_reuse

__all__ = [
    "Ledger",
    "Look",
    "Receipt",
    "Reuse",
    "is_dummy",
    "judge_by",
    "judge_reuse",
    "model_identity",
    "model_name",
]
