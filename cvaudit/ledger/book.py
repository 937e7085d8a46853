"""The Ledger: every look at every test set of a project or team."""

import os
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cvaudit import config
from cvaudit.bounds.reuse import Standing, shown_score
from cvaudit.errors import InputError
from cvaudit.ledger import catalogue
from cvaudit.ledger.account import Account
from cvaudit.ledger.cells import cells_of
from cvaudit.ledger.database import OFF, Database
from cvaudit.ledger.looks import Look, Receipt
from cvaudit.ledger.posting import Posting
from cvaudit.ledger.project import git_commit, portable, project_root
from cvaudit.ledger.sketch import Table
from cvaudit.records import History


class Ledger:
    """Counts the looks at test sets. Nothing is opened or created until it is used.

    Parameters
    ----------
    location : path, PostgreSQL URL or "off", optional
        By default `CVAUDIT_LEDGER`, the configuration's `ledger`, or else `.cvaudit/` at the
        project's root. A ledger that is off counts only the looks that this object is given.
    start : path, optional
        A folder of the project. By default the working directory.
    """

    def __init__(
        self, location: str | os.PathLike[str] | None = None, *, start: Path | None = None
    ) -> None:
        self._start = (start or Path.cwd()).absolute()
        self._root = project_root(self._start)
        given = (
            config.load(self._start).ledger_location if location is None else os.fspath(location)
        )
        self._database = Database(given.strip(), self._root)

    @property
    def name(self) -> str:
        """Where the ledger is, without any password."""
        return self._database.name

    @property
    def is_off(self) -> bool:
        return self.name == OFF

    def __repr__(self) -> str:
        return f"Ledger({self.name!r})"

    def record(
        self,
        rows: Any,
        looks: Sequence[Look],
        *,
        truth: Any = None,
        run: str | None = None,
        approve: Callable[[Receipt], None] | None = None,
    ) -> Receipt:
        """Record looks at one test set, all or none, and give its history.

        Parameters
        ----------
        rows : data frame, array, sparse matrix or list
            The test rows as they stood in their source, before any preprocessing.
        looks
            Models that were all fixed before any of their scores was seen.
        truth : optional
            The rows' target, if `rows` does not hold it.
        run : optional
            Names the run, when it makes several calls. By default each call is a run.
        approve : optional
            Sees the receipt before anything is kept, and may raise to keep nothing.

        Raises
        ------
        LedgerError
            If the ledger is corrupt, read-only, unreachable or of a newer format.
        """
        table = Table(cells_of(*(each for each in (rows, truth) if each is not None)))
        predictions = [cells_of(look.predictions).codes for look in looks]
        if any(codes.shape[1] != table.rows for codes in predictions):
            raise InputError(f"A look needs one prediction for each of the {table.rows:,} rows.")
        pairings = [table.pairing(codes) for codes in predictions]
        placed = [
            replace(x, location=x.location and portable(x.location, self._root)) for x in looks
        ]
        run, commit = run or uuid.uuid4().hex[:16], git_commit(self._start)

        with self._database.writing() as connection:
            number = catalogue.find_or_add(connection, table)
            posting = Posting(connection, number, run, commit)
            known = {entry.model for entry in posting.entries if not entry.baseline}
            entries = [
                posting.post(look, pairing, is_constant=(codes == codes[:, :1]).all())
                for look, pairing, codes in zip(placed, pairings, predictions, strict=True)
            ]
            account = Account(posting.entries, catalogue.partly_shared(connection, number))
            standings, values = [], []
            for look, entry in zip(looks, entries, strict=True):
                value = shown_score(look.held_out, look.metric, look.design, look.disclosure)
                shown = entry
                if entry and look.disclosure.kind == "ladder":
                    shown = posting.ladder_best(look) or entry
                    value = value if shown.value is None else shown.value
                standings.append(
                    account.standing_of(entry, shown or entry) if entry else Standing()
                )
                values.append(value)
            confidence = looks[-1].design.confidence if looks else 0.95
            receipt = Receipt(
                history=account.history(number, table.rows, self.name, confidence),
                looks=tuple(looks),
                standings=tuple(standings),
                values=tuple(values),
                is_new_model=tuple(e is not None and e.model not in known for e in entries),
                elsewhere=account.elsewhere(),
                other_places=account.places_beside({e.look for e in entries if e}),
            )
            if approve is not None:
                approve(receipt)
        return receipt

    def check(self) -> None:
        """Raise LedgerError now if a look could not be recorded, ahead of long work."""
        with self._database.writing():
            pass

    def histories(self, test_set: int | None = None, *, confidence: float = 0.95) -> list[History]:
        """Give the history of every test set, the newest first, or of the one with this number."""
        with self._database.reading() as connection:
            sizes = catalogue.listed_sets(connection) if connection else {}
            if test_set is not None:
                rows = connection and catalogue.rows_of(connection, test_set)
                if not isinstance(rows, int):
                    raise InputError(
                        f"The ledger at {self.name} has no test set {test_set}. "
                        "`cvaudit ledger` lists their numbers."
                    )
                sizes = {test_set: rows}
            return [
                Account(
                    catalogue.entries_of(connection, n), catalogue.partly_shared(connection, n)
                ).history(n, rows, self.name, confidence)
                for n, rows in sizes.items()
                if connection
            ]

    def forget(self, test_set: int) -> None:
        """Delete a test set and its looks. The next look at those rows will pass for the first."""
        self.histories(test_set)
        with self._database.writing() as connection:
            catalogue.remove(connection, test_set)
