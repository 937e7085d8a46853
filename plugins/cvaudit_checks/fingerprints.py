"""Turn rows of any input into sets of hashed tokens, to tell equal rows and distinctive ones.

A token stands for one value in one column. Two rows are as far apart as the longer has tokens
that the other lacks. Zeros of a sparse matrix and of a two-valued column have no token, so
that a change of category counts once however it is encoded.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit import Evidence
from cvaudit_checks.columns import Columns, columns_of
from cvaudit_checks.shared import Array, blocks, first_rows, once, sample
from cvaudit_checks.sheets import Sheet, count_present, count_values

# A sparse row with fewer stored values may be a stock phrase, whatever its neighbours.
FEWEST_STORED = 5
# In a wider table, a few columns that say the same thing make no row look distinctive.
MOST_RECODED = 1000
# One more than the tokens in which two neighbouring rows can differ.
SHARES = 3


@once
def compared_columns(evidence: Evidence) -> Columns:
    """Give the columns in which a copy equals its original: the features, less row ids."""
    groups = evidence.groups.column if evidence.groups else None
    columns = columns_of(evidence).without({*evidence.unused_columns, groups})
    whole, codes = columns.whole, columns.codes.without(columns.documents)
    likely = whole.select(np.flatnonzero(whole.take(slice(1000)).each(_never_repeats)))
    ids = {
        *likely.named(np.flatnonzero(likely.each(_never_repeats))),
        *codes.named(np.flatnonzero(codes.each(lambda c: c.max(0) + 1 == (c >= 0).sum(0)))),
    }
    # When most columns never repeat a value they are measurements, and the rows do differ.
    few = len(ids) <= max(len(columns) / 2, min(2, len(columns) - 1))
    return columns.without(ids) if few or evidence.sparse is not None else columns


def _never_repeats(values: Array) -> Array:
    return np.asarray(count_values(values) == count_present(values))


def stored_values(evidence: Evidence) -> sparse.csr_array:
    """Copy the sparse features into canonical form, so that equal rows are stored alike."""
    matrix = sparse.csr_array(evidence.sparse, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True, eq=False)
class Rows:
    """The tokens of each row, made on demand from dense columns and sparse ones."""

    dense: Sheet
    absent: Array
    stored: sparse.csr_array
    target: Array

    def tokens(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Give these rows' tokens, and each owner's position in `rows`, by blocks of columns."""
        columns = np.arange(self.dense.width)
        for block, values in self.dense.take(rows).blocks():
            present = (values != self.absent[block]).T
            yield _hash(values.T, columns[block, None])[present], np.nonzero(present)[1]
        if self.stored.shape[1]:
            stored = self.stored[rows].tocoo()
            yield _hash(stored.data, stored.col + len(columns)), stored.row

    @cached_property
    def width(self) -> int:
        """About how many tokens a row has."""
        return len(self.absent) + self.stored.nnz // len(self.target) + 1

    @cached_property
    def hashes(self) -> Array:
        """The sum of each row's tokens, from which any one of them can be taken out again."""
        hashes = np.zeros(len(self.target), dtype=np.uint64)
        for block, values in self.dense.blocks():
            tokens = _hash(values.T, np.arange(self.dense.width)[block, None])
            hashes += tokens.sum(axis=0, where=self.absent[block, None] != values.T)
        for block in blocks(len(hashes), self.width) if self.stored.shape[1] else ():
            stored = self.stored[block].tocoo()
            np.add.at(hashes[block], stored.row, _hash(stored.data, stored.col + self.dense.width))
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
        lengths, nearest = np.hstack(
            [self._nearest(rows[block], others) for block in blocks(len(rows), len(others))]
        )
        if len(others) < len(self.distinct):
            nearest[self._has_neighbour(rows)] = 1
        if self.stored.shape[1]:
            nearest[lengths < FEWEST_STORED] = 1
        return np.asarray(nearest)

    def _nearest(self, rows: Array, others: Array) -> Array:
        """Give each row's count of tokens, and its distance from the nearest of the others."""
        n, everyone = len(rows), np.concatenate([rows, others])
        lengths, shared = np.zeros(len(everyone), int), np.zeros((n, len(others)), int)
        for tokens, owners in self.tokens(everyone):
            codes, levels = pd.factorize(tokens)
            sets = sparse.csr_array(
                (np.ones(len(codes), np.int32), (owners, codes)), (len(everyone), len(levels) + 1)
            )
            lengths += np.diff(sets.indptr)
            shared += (sets[:n] @ sets[n:].T).toarray()
        apart = np.maximum.outer(lengths[:n], lengths[n:]) - shared
        apart[rows[:, None] == others] = lengths.max()
        return np.array([lengths[:n], apart.min(axis=1)])

    def _has_neighbour(self, rows: Array) -> Array:
        """Rows differ in one value at most if they match once each may drop a token."""
        asked, others = self._sharing_tokens(rows)
        found = np.zeros(len(rows), dtype=bool)
        for chosen in blocks(len(asked), self.width // 4):
            keys, owners = self._keys(rows[asked[chosen]])
            codes, wanted = pd.factorize(keys)
            index = pd.Index(wanted)
            holders = np.zeros(len(wanted), dtype=int)
            for block in blocks(len(others), self.width):
                held = index.get_indexer(pd.Index(self._keys(others[block])[0]))
                holders += np.bincount(held[held >= 0], minlength=len(wanted))
            found[asked[chosen][owners[holders[codes] > 1]]] = True
        return found

    def _sharing_tokens(self, rows: Array) -> tuple[Array, Array]:
        """Give the positions in `rows` that may have a neighbour, and the rows to look among.

        With the tokens dealt into three shares, neighbours are equal in one share at least.
        """
        sums = np.zeros((len(self.distinct), SHARES), dtype=np.uint64)
        for block in blocks(len(sums), min(self.width, 100)):
            for tokens, owners in self.tokens(self.distinct[block]):
                np.add.at(
                    sums[block].ravel(), owners * SHARES + (tokens % SHARES).astype(int), tokens
                )
        own = np.searchsorted(self.distinct, rows)
        is_near = np.zeros(len(sums), dtype=bool)
        for _, share in pd.DataFrame(sums, copy=False).items():
            is_near |= (share.duplicated(keep=False) & share.isin(share[own])).to_numpy()
        return np.flatnonzero(is_near[own]), self.distinct[is_near]

    def _keys(self, rows: Array) -> tuple[Array, Array]:
        tokens, owners = map(np.concatenate, zip(*self.tokens(rows), strict=True))
        whole = self.hashes[rows]
        return np.r_[whole, whole[owners] - tokens], np.r_[np.arange(len(rows)), owners]


@once
def rows_of(evidence: Evidence) -> Rows:
    n = len(evidence.target)
    seen = sample(np.arange(n), 2000)
    columns = compared_columns(evidence)
    columns = columns.without(_recodings(columns, seen))
    # A long text counts twice: nobody writes it again by chance.
    long = [columns.long_texts(name) for name in columns.documents]
    dense = columns.numbers + columns.codes + columns.times
    absent = np.r_[dense.take(seen).each(_lower_of_two), np.full(len(long), -1)]
    dense += Sheet.of(columns.documents, long, n)
    stored = sparse.csr_array((n, 0)) if evidence.sparse is None else stored_values(evidence)
    return Rows(dense, absent, stored, evidence.target)


def _lower_of_two(values: Array) -> Array:
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    return np.where(((values > low) & (values < high)).any(axis=0), np.nan, low)


def _recodings(columns: Columns, seen: Array) -> set[str]:
    """Name the coarse columns that repeat an earlier one, as a grade's name does its number."""
    if len(columns) > MOST_RECODED:
        return set()
    some = (columns.numbers + columns.codes).take(seen)
    patterns, recodings = set(), set()
    for at, name in enumerate(some.names):
        codes, levels = pd.factorize(some.column(at))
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
