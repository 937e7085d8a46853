"""Turn rows of any input into sets of hashed tokens, to tell equal rows and distinctive ones.

A token stands for one value in one column. Two rows are as far apart as the longer has tokens
that the other lacks. Zeros of a sparse matrix and of a two-valued column have no token, so
that a change of category counts once however it is encoded.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit import Evidence
from cvaudit_checks.columns import Columns, columns_of, count_values
from cvaudit_checks.shared import Array, blocks, first_rows, once, sample

# A sparse row with fewer stored values may be a stock phrase, whatever its neighbours.
FEWEST_STORED = 5
# In a wider table, a few columns that say the same thing make no row look distinctive.
MOST_RECODED = 1000


@once
def compared_columns(evidence: Evidence) -> Columns:
    """Give the columns in which a copy equals its original: the features, less row ids."""
    groups = evidence.groups.column if evidence.groups else None
    columns = columns_of(evidence).without({*evidence.unused_columns, groups})
    head = columns.numbers[:1000, columns.whole]
    unique = columns.whole[count_values(head) == (~np.isnan(head)).sum(axis=0)]
    ids = {
        columns.names[at] for at in unique if pd.Series(columns.numbers[:, at]).dropna().is_unique
    }
    ids |= {
        name
        for name, codes in columns.labels.items()
        if codes.max() + 1 == (codes >= 0).sum() and name not in columns.documents
    }
    # When most columns never repeat a value they are measurements, and the rows do differ.
    few = len(ids) <= max(len(columns) / 2, min(2, len(columns) - 1))
    return columns.without(ids) if few or evidence.sparse is not None else columns


def stored_values(evidence: Evidence) -> sparse.csr_array:
    """Copy the sparse features into canonical form, so that equal rows are stored alike."""
    matrix = sparse.csr_array(evidence.sparse, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True, eq=False)
class Rows:
    """The tokens of each row, made on demand from dense parts and a sparse one."""

    dense: list[Array]
    absent: Array
    stored: sparse.csr_array
    target: Array

    def tokens(self, rows: Array) -> tuple[Array, Array]:
        """Give each token of these rows, and the position in `rows` of its owner."""
        values = np.hstack([part[rows] for part in self.dense])
        present = values != self.absent
        width = values.shape[1]
        stored = self.stored[rows].tocoo()
        tokens = _hash(values, np.arange(width))[present], _hash(stored.data, stored.col + width)
        owners = np.repeat(np.arange(len(rows)), present.sum(axis=1)), stored.row
        return np.concatenate(tokens), np.concatenate(owners)

    @cached_property
    def width(self) -> int:
        """About how many tokens a row has."""
        return len(self.absent) + self.stored.nnz // len(self.target) + 1

    @cached_property
    def hashes(self) -> Array:
        """The sum of each row's tokens, from which any one of them can be taken out again."""
        rows = np.arange(len(self.target))
        hashes = np.zeros(len(rows), dtype=np.uint64)
        for block in blocks(len(rows), self.width):
            tokens, owners = self.tokens(rows[block])
            np.add.at(hashes[block], owners, tokens)
        return hashes

    @cached_property
    def codes(self) -> Array:
        """A number for each row, shared by the rows equal to it in features and target."""
        return pd.factorize(self.hashes + _hash(self.target.astype(float), np.array([-1])))[0]

    @cached_property
    def distinct(self) -> Array:
        return first_rows(self.codes)

    def isolation(self, rows: Array) -> Array:
        """Count the values in which each of these distinct rows differs from its nearest other.

        Whether that is under 2 is settled against the whole table. Beyond that the count only
        ranks rows, and a sample of the table will do.
        """
        others = sample(self.distinct, int(np.clip(2e8 / len(rows) / self.width, 50, 4000)))
        everyone = np.concatenate([rows, others])
        tokens, owners = self.tokens(everyone)
        codes, levels = pd.factorize(tokens)
        sets = sparse.csr_array(
            (np.ones(len(codes), np.int32), (owners, codes)), (len(everyone), len(levels) + 1)
        )
        lengths, n = np.diff(sets.indptr), len(rows)
        apart = np.maximum.outer(lengths[:n], lengths[n:]) - (sets[:n] @ sets[n:].T).toarray()
        apart[rows[:, None] == others] = lengths.max()
        nearest: Array = apart.min(axis=1)
        if len(others) < len(self.distinct):
            nearest[self._has_neighbour(rows)] = 1
        if self.stored.shape[1]:
            nearest[lengths[:n] < FEWEST_STORED] = 1
        return nearest

    def _has_neighbour(self, rows: Array) -> Array:
        """Rows differ in one value at most if they match once each may drop a token."""
        keys, owners = self._keys(rows)
        codes, wanted = pd.factorize(keys)
        index = pd.Index(wanted)
        holders = np.zeros(len(wanted), dtype=int)
        for block in blocks(len(self.distinct), self.width):
            found = index.get_indexer(pd.Index(self._keys(self.distinct[block])[0]))
            holders += np.bincount(found[found >= 0], minlength=len(wanted))
        return np.bincount(owners[holders[codes] > 1], minlength=len(rows)) > 0

    def _keys(self, rows: Array) -> tuple[Array, Array]:
        tokens, owners = self.tokens(rows)
        whole = self.hashes[rows]
        return np.r_[whole, whole[owners] - tokens], np.r_[np.arange(len(rows)), owners]


@once
def rows_of(evidence: Evidence) -> Rows:
    n = len(evidence.target)
    seen = sample(np.arange(n), 2000)
    columns = compared_columns(evidence)
    columns = columns.without(_recodings(columns, seen))
    others = [*columns.labels.values(), *columns.dates.values()]
    for name, texts in columns.documents.items():
        # A long text counts twice: nobody writes it again by chance.
        codes = columns.labels[name]
        others.append(np.where((codes >= 0) & (texts != "")[codes], codes, -1))
    dense = [columns.numbers, np.array(others, dtype=float).reshape(-1, n).T]

    absent = np.concatenate([_lower_of_two(part[seen]) for part in dense])
    absent[len(absent) - len(columns.documents) :] = -1
    stored = sparse.csr_array((n, 0)) if evidence.sparse is None else stored_values(evidence)
    return Rows(dense, absent, stored, evidence.target)


def _lower_of_two(values: Array) -> Array:
    return np.where(count_values(values) <= 2, np.fmin.reduce(values, axis=0), np.nan)


def _recodings(columns: Columns, seen: Array) -> set[str]:
    """Name the coarse columns that repeat an earlier one, as a grade's name does its number."""
    if len(columns) > MOST_RECODED:
        return set()
    named = dict(zip(columns.names, columns.numbers.T, strict=True)) | columns.labels
    patterns, recodings = set(), set()
    for name, values in named.items():
        codes, levels = pd.factorize(values[seen])
        if 2 < len(levels) <= len(seen) / 10 and name not in columns.documents:
            if codes.tobytes() in patterns:
                recodings.add(name)
            patterns.add(codes.tobytes())
    return recodings


def _hash(values: Array, columns: Array) -> Array:
    # Equal values must have equal bits, which -0.0 and the many NaNs do not.
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    salted = bits ^ pd.util.hash_array(columns.astype(np.int64) + 2)
    return pd.util.hash_array(salted.ravel()).reshape(values.shape)
