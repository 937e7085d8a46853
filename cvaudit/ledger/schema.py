"""The ledger's tables.

Every later release must open a ledger of this format whole. A new fact goes into `details`, a
JSON object whose unknown keys readers ignore, or into a new table. `FORMAT` goes up only with a
change that would make this release count wrongly, and comes with a migration.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    Table,
    Text,
)

FORMAT = 1

metadata = MetaData()

about = Table("cvaudit_ledger", metadata, Column("format", Integer, nullable=False))

# One row for each exact table. Numbers are never used again, as people type them.
# `details` may hold the count of `distinct_rows`.
test_sets = Table(
    "cvaudit_test_sets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("row_count", BigInteger, nullable=False),
    Column("sketch", Text, nullable=False),
    Column("details", Text, nullable=False, server_default="{}"),
    sqlite_autoincrement=True,
)

# Finds the test sets whose sketches are worth comparing with a new table.
marks = Table(
    "cvaudit_marks",
    metadata,
    Column("mark", BigInteger, primary_key=True),
    Column("test_set", ForeignKey(test_sets.c.id), primary_key=True),
    sqlite_with_rowid=False,
)

# Most rows of `test_set` are in `other`, whose looks therefore count against it. This does not
# chain, so a window that moves on leaves its old looks behind.
overlaps = Table(
    "cvaudit_overlaps",
    metadata,
    Column("test_set", ForeignKey(test_sets.c.id), primary_key=True),
    Column("other", ForeignKey(test_sets.c.id), primary_key=True),
    Column("shared_rows", BigInteger, nullable=False),
)

# One fitted model on one test set. `model` is its identity. The looks of a `run` were fixed
# before any of them was shown.
looks = Table(
    "cvaudit_looks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("baseline", Boolean, nullable=False),
    Column("run", Text, nullable=False),
    Column("details", Text, nullable=False, server_default="{}"),
    sqlite_autoincrement=True,
)

# What was shown of a look, in the order of `id`. Scores of one `batch` were shown together.
# `metric` is a Metric's fields as JSON. `value` is null if it was not finite. `spread` is the
# metric's range over the root of the independent units if `guaranteed`, or else a standard error.
# `details` may hold the notebook `cell` that `line` is in.
scores = Table(
    "cvaudit_scores",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("look", ForeignKey(looks.c.id), nullable=False, index=True),
    Column("test_set", ForeignKey(test_sets.c.id), nullable=False, index=True),
    Column("batch", Text, nullable=False),
    Column("predictions", Text, nullable=False),
    Column("pairings", Text, nullable=False),
    Column("metric", Text, nullable=False),
    Column("value", Double),
    Column("spread", Double),
    Column("guaranteed", Boolean, nullable=False),
    Column("disclosure", Text, nullable=False),
    Column("step", Double, nullable=False),
    Column("log_outcomes", Double),
    Column("recorded_at", Text, nullable=False),
    Column("file", Text),
    Column("line", Integer),
    Column("git_commit", Text),
    Column("details", Text, nullable=False, server_default="{}"),
    sqlite_autoincrement=True,
)
