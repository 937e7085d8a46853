"""Vectorisers: each document is cut into terms once, for every split and every cut-off."""

import numbers
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from cvaudit import Batch, Fitted, Sweep, hookimpl, settings_key
from cvaudit_sweeps.shared import Array, gives_sparse_matrices, once_per_input

_WEIGHTING = ("norm", "use_idf", "smooth_idf", "sublinear_tf")
_AFTER_COUNTING = ("min_df", "max_df", "max_features", "binary", *_WEIGHTING)


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = (
        type(estimator) in (CountVectorizer, TfidfVectorizer)
        and estimator.input == "content"
        and estimator.vocabulary is None
        and estimator.dtype in ((np.float64,) if hasattr(estimator, "norm") else (np.int64,))
        and estimator.ngram_range[0] <= estimator.ngram_range[1]
        and gives_sparse_matrices()
    )
    return Sweep(_AFTER_COUNTING, _run) if applies else None


class _Corpus:
    """The terms of every document seen so far. Cutting a document learns nothing from others."""

    def __init__(self, analyse: Callable[[Any], list[str]]) -> None:
        self.analyse = analyse
        self.numbers: dict[str, int] = {}
        self.documents: dict[Any, Array] = {}
        self._alphabetical = np.empty(0, dtype=int)

    def count(self, documents: Any) -> tuple[Array, Array, Array]:
        """Give CSR's three arrays, with each row's terms in their order of appearance."""
        rows = [self._row(document) for document in documents]
        terms, counts = np.concatenate(rows, axis=1)
        return counts, terms, np.r_[0, np.cumsum([row.shape[1] for row in rows])]

    def alphabetical(self) -> Array:
        """Give each term's place in sorted order."""
        if len(self._alphabetical) < len(self.numbers):
            self._alphabetical = np.argsort([self.numbers[term] for term in sorted(self.numbers)])
        return self._alphabetical

    def _row(self, document: Any) -> Array:
        row = self.documents.get(document)
        if row is None:
            counts, known = Counter(self.analyse(document)), self.numbers
            terms = [known.setdefault(term, len(known)) for term in counts]
            row = self.documents[document] = np.array([terms, list(counts.values())], np.int32)
        return row


def _run(batch: Batch) -> Iterator[Fitted]:
    first = batch.steps[0]
    if (
        batch.is_last
        or getattr(batch.X, "ndim", 1) != 1
        or not all(isinstance(row, str) for row in batch.X)
    ):
        return
    key = ("tokens", settings_key(first, without=_AFTER_COUNTING))
    if key not in batch.memo:
        batch.memo[key] = _Corpus(first.build_analyzer())
    corpus: _Corpus = batch.memo[key]
    counts, terms, starts = corpus.count(batch.X)
    if not len(terms):
        return

    # scikit-learn leaves each row's entries in the order in which training first met the terms.
    # Keeping to that keeps every later sum the same to the last digit.
    first_seen = np.full(len(corpus.numbers), len(terms))
    np.minimum.at(first_seen, terms, np.arange(len(terms)))
    vocabulary = terms[np.sort(first_seen[first_seen < len(terms)])]
    training = _matrix(counts, terms, starts, vocabulary, first.dtype)
    alphabetical = np.argsort(corpus.alphabetical()[vocabulary])
    documents_with = np.bincount(training.indices, minlength=len(vocabulary))[alphabetical]
    totals = np.asarray(training.sum(axis=0)).ravel()[alphabetical]
    counted = once_per_input(corpus.count)
    for position, step in enumerate(batch.steps):
        frequencies = documents_with.astype(totals.dtype) if step.binary else totals
        kept = alphabetical[_kept(step, training.shape[0], documents_with, frequencies)]
        if len(kept):
            vectoriser = _Vectoriser(step, counted, vocabulary[kept])
            yield Fitted(position, vectoriser, vectoriser.fit_weights(training[:, kept]))


def _kept(step: Any, n_documents: int, documents_with: Array, frequencies: Array) -> Array:
    fewest, most = (
        limit if isinstance(limit, numbers.Integral) else limit * n_documents
        for limit in (step.min_df, step.max_df)
    )
    kept = np.flatnonzero((documents_with >= fewest) & (documents_with <= most))
    if step.max_features is not None and len(kept) > step.max_features:
        kept = np.sort(kept[(-frequencies[kept]).argsort()[: step.max_features]])
    return kept


def _matrix(counts: Array, terms: Array, starts: Array, vocabulary: Array, dtype: Any) -> Any:
    """Give the counts with a column for each term of the vocabulary, and no other."""
    columns = np.full(max(vocabulary.max(), terms.max(initial=0)) + 1, -1, dtype=np.int32)
    columns[vocabulary] = np.arange(len(vocabulary))
    known = columns[terms] >= 0
    starts = np.r_[0, np.cumsum(known)][starts]
    shape = len(starts) - 1, len(vocabulary)
    matrix = sparse.csr_matrix((counts[known].astype(dtype), columns[terms[known]], starts), shape)
    matrix.sort_indices()
    return matrix


class _Vectoriser:
    def __init__(self, step: Any, counted: Callable[[Any], Any], vocabulary: Array) -> None:
        self.step, self.counted, self.vocabulary = step, counted, vocabulary
        self.weighting = None
        if type(step) is TfidfVectorizer:
            self.weighting = TfidfTransformer(**{name: getattr(step, name) for name in _WEIGHTING})

    def fit_weights(self, counts: Any) -> Any:
        if self.weighting is not None:
            self.weighting.fit(counts)
        return self._weighted(counts)

    def transform(self, documents: Any) -> Any:
        counts, terms, starts = self.counted(documents)
        return self._weighted(_matrix(counts, terms, starts, self.vocabulary, self.step.dtype))

    def _weighted(self, counts: Any) -> Any:
        if self.step.binary:
            counts.data.fill(1)
        return counts if self.weighting is None else self.weighting.transform(counts, copy=False)
