"""Split a CSV or TSV file into columns, losing no row on the way."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cvaudit.errors import InputError
from cvaudit.tables.cells import NO_VALUE, Cells, Column, holds, release_memory, without
from cvaudit.tables.layout import TOP_ROWS, find_header, rows_of
from cvaudit.tables.limits import check_shape
from cvaudit.tables.numerals import looks_numeric, plain_fractions, with_point
from cvaudit.tables.text_file import TextFile
from cvaudit.wording import counted

_SEPARATORS = ",;\t|"
_SNIFFED_CHARACTERS = 20_000
_BATCH_CELLS = 2**16
# Arrow's reader spends kilobytes on each column, which is more than a short column holds.
_SHORT_COLUMN = 1000
_TOP_CELLS = 100_000
_FEWEST_TOP_ROWS = 20
_LONGEST_CELL = 2**31 - 1

# The first line, the last line and the cells of a row.
_Row = tuple[int, int, list[str]]


class DelimitedFile:
    """A text file whose encoding, separator and header are known."""

    def __init__(self, path: Path, encoding: str | None, decimal: str | None) -> None:
        self._name = path.name
        self._file = TextFile(path, encoding)
        self.separator = self._find_separator()
        # Spreadsheets that save semicolons follow the user's locale in numbers too.
        self.local = self.separator == ";"
        top = self._top_rows()
        if not top:
            raise InputError(f"{path.name} is empty. Export the table again.")
        start = find_header([row for _, _, row in top])
        _, self._header_end, header = top[start]
        body = [row for _, _, row in top[start + 1 :]]
        if self._has_row_names(len(header), body):
            header = ["", *header]
        self._fewest = max(i for i, name in enumerate(header) if name.strip()) + 1
        self.header = header
        self._missing = {"", "NA", *NO_VALUE.intersection(chain(*body))}
        # Reading fractions as text first would take three times the memory. A first row without
        # a number may give units, which only its text shows.
        known = body if body and any(map(looks_numeric, body[0])) else []
        self._fractions, self._mark = plain_fractions(
            islice(zip_longest(*known, fillvalue=""), len(header)),
            decimal,
            point_is_usual=not self.local,
        )
        self._lines, quotes = 1 - self._header_end, 0
        for chunk in self._file.chunks():
            self._lines += chunk.count("\n")
            quotes += chunk.count('"') if '"' in chunk else 0
            check_shape(path.name, self._lines - 1, len(header))
        self._quoted = quotes > 0
        if quotes % 2:
            self._check_quotes()

    def read(self) -> tuple[list[Column], set[str]]:
        """Give the columns, less empty rows, and the decimal mark of any that are not text."""
        fractions, shown = self._fractions, {self._mark}
        if self._lines >= min(len(self.header), _SHORT_COLUMN):
            for floats in (fractions, []) if fractions else (fractions,):
                with suppress(pa.ArrowInvalid):
                    if (columns := self._read_regular_rows(floats)) is None:
                        break
                    return columns, shown if floats else set()
        if fractions:
            with suppress(pa.ArrowInvalid):
                return self._read_any_rows(fractions), shown
        return self._read_any_rows([]), set()

    def _read_any_rows(self, floats: list[int]) -> list[Column]:
        """The csv module is slower, but allows spaces before quotes and knows a fault's line."""
        rows, width = self._checked_rows(), len(self.header)
        is_float = np.isin(np.arange(width), floats)
        numbers, texts, count = np.empty((len(floats), self._lines)), [], 0
        while batch := list(islice(rows, _BATCH_CELLS // width + 1)):
            cells = pa.array(list(chain.from_iterable(batch)), pa.large_string())
            wanted = np.tile(is_float, len(batch))
            figures = with_point(without(cells.filter(wanted), NO_VALUE), self._mark)
            values = np.asarray(figures.cast(pa.float64())).reshape(len(batch), -1)
            numbers[:, count : count + len(batch)] = values.T
            texts.append(cells.filter(~wanted))
            count += len(batch)
        text = pa.chunked_array(texts, pa.large_string()).combine_chunks()
        del texts
        release_memory()
        starts = np.arange(count) * (width - len(floats))
        words = (pa.chunked_array([text.take(starts + i).cast(pa.string())]) for i in range(width))
        fractions = iter(numbers[:, :count])
        return [next(fractions if each else words) for each in is_float]

    def _read_regular_rows(self, floats: list[int]) -> list[Column] | None:
        """Give None if Arrow may have misread a quote."""
        types = dict.fromkeys(map(str, range(len(self.header))), pa.string())
        types |= dict.fromkeys(map(str, floats), pa.float64())
        with self._file.open_bytes() as stream:
            columns: list[Column] = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=min(max(2**22, 2**9 * len(types)), 2**28),
                    skip_rows=self._header_end,
                    column_names=list(types),
                    encoding=self._file.encoding.removesuffix("-sig"),
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=self._quoted),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    decimal_point=self._mark,
                    # Arrow builds a table of these for each column, so it gets only likely ones.
                    null_values=self._missing,
                    true_values=[],
                    false_values=[],
                ),
            ).columns
        if self._quoted and any(map(_quotes_in_doubt, columns)):
            return None
        release_memory()
        for position in floats:
            columns[position] = np.asarray(columns[position])
        if len(empty := rows_of([""] * len(columns), columns)):
            kept = np.delete(np.arange(len(columns[0])), empty)
            for position, cells in enumerate(columns):
                columns[position] = cells.take(kept)
        return columns

    def _find_separator(self) -> str:
        with self._file.open() as stream:
            sample = "".join(stream.readlines(_SNIFFED_CHARACTERS)[:TOP_ROWS]).replace("\0", "")
        present = [mark for mark in _SEPARATORS if mark in sample]
        if len(present) < 2:
            return present[0] if present else ","
        # CleverCSV takes longer to import than most files take to read.
        import clevercsv

        dialect = clevercsv.Detector().detect(sample, delimiters=present)
        if dialect is None or not dialect.delimiter:
            raise InputError(
                f"Cannot tell which character separates the columns of {self._name}. Save "
                "it with commas between columns and quotes around text."
            )
        return dialect.delimiter

    def _top_rows(self) -> list[_Row]:
        top = []
        cells = 0
        for start, end, row in islice(self._rows(strict=False), TOP_ROWS):
            check_shape(self._name, 1, len(row))
            top.append((start, end, row))
            cells += len(row)
            if cells > _TOP_CELLS and len(top) >= _FEWEST_TOP_ROWS:
                break
        return top

    def _has_row_names(self, named: int, rows: list[list[str]]) -> bool:
        """R quotes its row numbers and gives them no cell in the header.

        Without the quotes, a cell too many may as well come from a decimal comma.
        """
        with self._file.open(self._header_end) as stream:
            quoted = re.match(r'"\d+"', stream.readline()) is not None
        extra = all(len(row) == named + 1 for row in rows) and any(row[-1] for row in rows)
        return quoted and extra

    def _rows(self, *, strict: bool, skip: int = 0) -> Iterator[_Row]:
        """Yield each row that is not empty."""
        csv.field_size_limit(_LONGEST_CELL)
        with self._file.open(skip) as stream:
            reader = csv.reader(
                stream, delimiter=self.separator, skipinitialspace=True, strict=strict
            )
            end = skip
            try:
                for row in reader:
                    start, end = end + 1, skip + reader.line_num
                    if any(map(str.strip, row)):
                        yield start, end, row
            except csv.Error as error:
                raise InputError(
                    f"The row at line {end + 1:,} of {self._name} has a quote that is not "
                    'closed where its cell ends. Put such text in quotes, and double each " in it.'
                ) from error

    def _check_quotes(self) -> None:
        """A stray quote swallows the lines that follow it, unless they are read strictly."""
        deque(self._rows(strict=True, skip=self._header_end), maxlen=0)

    def _checked_rows(self) -> Iterator[list[str]]:
        """Yield the cells of each row, as many as the header has."""
        width = len(self.header)
        quotes_checked = False
        for start, end, row in self._rows(strict=False, skip=self._header_end):
            if end > start and not quotes_checked:
                self._check_quotes()
                quotes_checked = True
            if len(row) < self._fewest or any(map(str.strip, row[width:])):
                remedy = (
                    "Look for a quote that is not closed"
                    if end > start
                    else "Complete or delete that line"
                    if len(row) < self._fewest
                    else f"Put quotes around any value that contains {self.separator!r}"
                )
                raise InputError(
                    f"Line {start:,} of {self._name} has {counted(len(row), 'cell')}, but "
                    f"the header has {width:,}: {self.separator.join(row)[:60]!r}. {remedy}."
                )
            yield row[:width] + [""] * (width - len(row))


def _quotes_in_doubt(cells: Cells) -> bool:
    """Say whether Arrow may have joined lines at a stray quote, or missed a quote after a space."""
    if cells.type != pa.string():
        return False
    texts = (chunk.buffers()[2].to_pybytes() for chunk in cells.chunks)
    if not any(b"\n" in text or b"\r" in text or b'"' in text for text in texts):
        return False
    return holds(cells, '^ +"|[\n\r]')
