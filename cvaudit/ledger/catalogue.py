"""Find, add, list and remove the ledger's test sets."""

import json

import sqlalchemy as sa

from cvaudit.ledger.looks import Entry
from cvaudit.ledger.matching import Matcher
from cvaudit.ledger.schema import looks, marks, overlaps, scores, test_sets
from cvaudit.ledger.sketch import Sketch, Table

_MOST_COMPARED = 200


def find_or_add(connection: sa.Connection, table: Table) -> int:
    """Give the table's number, and link a new one to those that it shares most rows with."""
    known = connection.scalar(sa.select(test_sets.c.id).where(test_sets.c.digest == table.digest))
    if known is not None:
        return int(known)
    likeliest = (
        sa.select(marks.c.test_set)
        .where(marks.c.mark.in_(table.marks(to_search=True)))
        .group_by(marks.c.test_set)
        .order_by(sa.func.count().desc(), marks.c.test_set.desc())
        .limit(_MOST_COMPARED)
    )
    facts = sa.select(test_sets.c.id, test_sets.c.sketch, test_sets.c.details)
    others = connection.execute(facts.where(test_sets.c.id.in_(likeliest))).all()
    row = {
        "digest": table.digest,
        "row_count": table.rows,
        "sketch": table.sketch().dumps(),
        "details": json.dumps({"distinct_rows": table.distinct_rows}),
    }
    number = inserted(connection, test_sets, row)
    own_marks = [{"mark": mark, "test_set": number} for mark in table.marks(to_search=False)]
    connection.execute(marks.insert(), own_marks)

    links, matcher = [], Matcher(table) if others else None
    for other, text, details in others:
        assert matcher is not None
        sketch = Sketch.loads(text)
        distinct = json.loads(details).get("distinct_rows", sketch.rows)
        of_table, of_sketch = matcher.overlap(sketch, distinct)
        sides = (number, other, of_table, table.rows), (other, number, of_sketch, sketch.rows)
        for ours, theirs, shared, rows in sides:
            if shared > rows / 2:
                links.append({"test_set": ours, "other": theirs, "shared_rows": shared})
    if links:
        connection.execute(overlaps.insert(), links)
    return number


def inserted(connection: sa.Connection, table: sa.Table, row: dict[str, object]) -> int:
    """Add a row, and give its id."""
    key = connection.execute(table.insert(), row).inserted_primary_key
    assert key is not None
    return int(key[0])


def entries_of(connection: sa.Connection, number: int) -> list[Entry]:
    """Give every score that counts against a test set, oldest first."""
    related = sa.select(overlaps.c.other).where(overlaps.c.test_set == number)
    columns = [scores.c[name] if name in scores.c else looks.c[name] for name in Entry._fields]
    query = (
        sa.select(*columns)
        .join_from(scores, looks)
        .where((scores.c.test_set == number) | scores.c.test_set.in_(related))
        .order_by(scores.c.id)
    )
    return list(map(Entry._make, connection.execute(query).all()))


def partly_shared(connection: sa.Connection, number: int) -> dict[int, int]:
    """Give the tables of other rows whose looks count against a test set, and how many they share.

    The same rows with other columns are no other table.
    """
    own = sa.select(test_sets.c.row_count).where(test_sets.c.id == number).scalar_subquery()
    query = (
        sa.select(overlaps.c.other, overlaps.c.shared_rows)
        .join(test_sets, test_sets.c.id == overlaps.c.other)
        .where(overlaps.c.test_set == number)
        .where((overlaps.c.shared_rows != own) | (test_sets.c.row_count != own))
    )
    return {row.other: row.shared_rows for row in connection.execute(query)}


def listed_sets(connection: sa.Connection) -> dict[int, int]:
    """Give the rows of each test set, newest first. Its newest version stands for the others."""
    twins, hidden, listed = _twins(connection), set[int](), {}
    query = sa.select(test_sets.c.id, test_sets.c.row_count).order_by(test_sets.c.id.desc())
    for number, rows in connection.execute(query):
        if number not in hidden:
            listed[number] = rows
            hidden |= twins.get(number, set())
    return listed


def rows_of(connection: sa.Connection, number: int) -> int | None:
    rows = connection.scalar(sa.select(test_sets.c.row_count).where(test_sets.c.id == number))
    return None if rows is None else int(rows)


def remove(connection: sa.Connection, number: int) -> None:
    """Delete a test set with its other versions, and their looks."""
    doomed = [number, *_twins(connection).get(number, ())]
    connection.execute(scores.delete().where(scores.c.test_set.in_(doomed)))
    connection.execute(looks.delete().where(~sa.exists().where(scores.c.look == looks.c.id)))
    connection.execute(marks.delete().where(marks.c.test_set.in_(doomed)))
    is_linked = overlaps.c.test_set.in_(doomed) | overlaps.c.other.in_(doomed)
    connection.execute(overlaps.delete().where(is_linked))
    connection.execute(test_sets.delete().where(test_sets.c.id.in_(doomed)))


def _twins(connection: sa.Connection) -> dict[int, set[int]]:
    """Give the versions of each test set: tables of which each holds most of the other's rows."""
    links = {
        (a, b) for a, b in connection.execute(sa.select(overlaps.c.test_set, overlaps.c.other))
    }
    twins: dict[int, set[int]] = {}
    for ours, theirs in links:
        if (theirs, ours) in links:
            twins.setdefault(ours, set()).add(theirs)
    return twins
