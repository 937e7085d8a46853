"""Count the looks at each test set, across runs."""

from cvaudit.ledger.book import Ledger
from cvaudit.ledger.identity import is_dummy, model_identity, model_name
from cvaudit.ledger.looks import Look, Receipt
from cvaudit.ledger.reuse import Reuse, is_over_budget, judge_reuse, widened

__all__ = [
    "Ledger",
    "Look",
    "Receipt",
    "Reuse",
    "is_dummy",
    "is_over_budget",
    "judge_reuse",
    "model_identity",
    "model_name",
    "widened",
]
