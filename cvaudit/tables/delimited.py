"""Split a CSV or TSV file into columns, losing no row and no identifier on the way."""

import csv
import gzip
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
import clevercsv
import numpy as np
import pandas as pd

from cvaudit.errors import InputError
from cvaudit.tables.cells import MISSING, spread
from cvaudit.tables.layout import TOP_ROWS, find_header
from cvaudit.tables.numerals import EXACT_LIMIT
from cvaudit.wording import counted

_SEPARATORS = ",;\t|"
_SNIFFED_CHARACTERS = 20_000
_CHUNK_CHARACTERS = 1 << 22
_TOP_CELLS = 100_000
_FEWEST_TOP_ROWS = 20
_LONGEST_CELL = 2**31 - 1


class DelimitedFile:
    """A text file whose encoding, separator and header are known."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._encoding = self._find_encoding()
        self.separator = self._find_separator()
        top = self._top_rows()
        if not top:
            raise InputError(f"{path.name} is empty. Export the table again.")
        start = find_header([row for _, _, row in top])
        _, self._header_end, header = top[start]
        body = top[start + 1 :]
        if not body:
            raise InputError(f"{path.name} has a header but no rows. Export the table again.")
        if self._has_row_names(len(header), [row for _, _, row in body]):
            header = ["", *header]
        self._fewest = max(i for i, name in enumerate(header) if name.strip()) + 1
        self._most = len(header)
        self._check_rows(body)
        width = max(len(header), *(len(row) for _, _, row in body))
        self.header = header + [""] * (width - len(header))

    def read(self, decimal: str | None) -> pd.DataFrame:
        """Give the rows, as numbers where pandas' reading is beyond doubt and else as text."""
        table = self._parse()
        counts = self._count()
        # pandas pads short rows, and lets a stray quote swallow the rows that follow it.
        tidy = not counts["quotes"] and counts["separators"] == len(table) * (table.shape[1] - 1)
        joined = bool(counts["quotes"]) and counts["lines"] > len(table) and _has_breaks(table)
        if joined or (not tidy and table[self._fewest - 1].isna().any()):
            self._check_file(strict=joined)

        if table[0].isna().any() and table.isna().all(axis=1).any():
            # Rows of bare separators have made floats of whole numbers, so start from the text.
            table = self._parse(dtype=str, na_filter=False)
            empty = np.logical_and.reduce([cells.str.strip() == "" for _, cells in table.items()])
            table = table.drop(index=np.flatnonzero(empty).tolist())
            return table.reset_index(drop=True)

        points_in_doubt = decimal == "," or (
            decimal is None and (self.separator == ";" or _has_comma_numbers(table))
        )
        doubtful = [
            position
            for position, (_, values) in enumerate(table.items())
            if _needs_its_text(values, padded=bool(counts["padded"]))
            or (points_in_doubt and _points_may_group(values, always=decimal == ","))
        ]
        if doubtful:
            texts = self._parse(dtype=str, usecols=doubtful)
            table = pd.concat([table.drop(columns=doubtful), texts], axis=1).sort_index(axis=1)
        return table

    def _open_bytes(self) -> IO[bytes] | gzip.GzipFile:
        zipped = self._path.suffix.lower() == ".gz"
        return gzip.open(self._path) if zipped else self._path.open("rb")

    def _open(self, skip: int = 0) -> IO[str]:
        stream = io.TextIOWrapper(self._open_bytes(), encoding=self._encoding)
        for _ in range(skip):
            stream.readline()
        return stream

    def _find_encoding(self) -> str:
        with self._open_bytes() as stream:
            data = stream.read()
        encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
        if encoding is None:
            raise InputError(
                f"{self._path.name} is not a text file. Save the table as .csv, .tsv, .xlsx or "
                ".parquet, under a name with the matching ending."
            )
        return encoding

    def _find_separator(self) -> str:
        with self._open() as stream:
            sample = "".join(stream.readlines(_SNIFFED_CHARACTERS)[:TOP_ROWS]).replace("\0", "")
        present = [mark for mark in _SEPARATORS if mark in sample]
        if len(present) < 2:
            return present[0] if present else ","
        dialect = clevercsv.Detector().detect(sample, delimiters=present)
        if dialect is None or not dialect.delimiter:
            raise InputError(
                f"Cannot tell which character separates the columns of {self._path.name}. Save "
                "it with commas between columns and quotes around text."
            )
        return dialect.delimiter

    def _top_rows(self) -> list[tuple[int, int, list[str]]]:
        top = []
        cells = 0
        for start, end, row in islice(self._rows(strict=False), TOP_ROWS):
            top.append((start, end, row))
            cells += len(row)
            if cells > _TOP_CELLS and len(top) >= _FEWEST_TOP_ROWS:
                break
        return top

    def _has_row_names(self, named: int, rows: list[list[str]]) -> bool:
        """R quotes its row numbers and gives them no cell in the header.

        Without the quotes, a cell too many may as well come from a decimal comma.
        """
        with self._open(self._header_end) as stream:
            quoted = re.match(r'"\d+"', stream.readline()) is not None
        extra = all(len(row) == named + 1 for row in rows) and any(row[-1] for row in rows)
        return quoted and extra

    def _rows(self, *, strict: bool, skip: int = 0) -> Iterator[tuple[int, int, list[str]]]:
        """Yield the first line, last line and cells of each row that is not empty."""
        csv.field_size_limit(_LONGEST_CELL)
        with self._open(skip) as stream:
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
                    f"The row at line {end + 1:,} of {self._path.name} has a quote that is not "
                    'closed where its cell ends. Put such text in quotes, and double each " in it.'
                ) from error

    def _check_file(self, *, strict: bool) -> None:
        self._check_rows(self._rows(strict=strict, skip=self._header_end))

    def _check_rows(self, rows: Iterable[tuple[int, int, list[str]]]) -> None:
        for start, end, row in rows:
            if len(row) < self._fewest or any(map(str.strip, row[self._most :])):
                remedy = (
                    "Look for a quote that is not closed"
                    if end > start
                    else "Complete or delete that line"
                    if len(row) < self._fewest
                    else f"Put quotes around any value that contains {self.separator!r}"
                )
                raise InputError(
                    f"Line {start:,} of {self._path.name} has {counted(len(row), 'cell')}, but "
                    f"the header has {self._most:,}: {self.separator.join(row)[:60]!r}. {remedy}."
                )

    def _parse(self, **options: Any) -> pd.DataFrame:
        try:
            with self._open(self._header_end) as stream, warnings.catch_warnings():
                # Columns of mixed types are read again as text.
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                table: pd.DataFrame = pd.read_csv(
                    stream,
                    sep=self.separator,
                    names=range(len(self.header)),
                    index_col=False,
                    skipinitialspace=True,
                    keep_default_na=False,
                    na_values=list(MISSING),
                    **options,
                )
        except pd.errors.ParserError:
            self._check_file(strict=True)
            raise
        return table

    def _count(self) -> Counter[str]:
        """Count, at little cost, the signs that a slower look at the rows is needed."""
        # A leading literal keeps each search fast.
        zeros = rf' *"?0[0-9]+ *(?:["\n{self.separator}]|$)'
        padded = [re.compile(re.escape(start) + zeros) for start in (self.separator, "\n")]
        counts: Counter[str] = Counter()
        with self._open(self._header_end) as stream:
            while chunk := stream.read(_CHUNK_CHARACTERS) + stream.readline():
                codes = np.frombuffer(chunk.encode(), dtype=np.uint8)
                counts["lines"] += int(np.count_nonzero(codes == 10)) + (chunk[-1] != "\n")
                counts["separators"] += int(np.count_nonzero(codes == ord(self.separator)))
                counts["quotes"] += '"' in chunk
                if not counts["padded"]:
                    counts["padded"] += any(pattern.search("\n" + chunk) for pattern in padded)
        return counts


def _needs_its_text(values: pd.Series, *, padded: bool) -> bool:
    """Say whether pandas may have merged identifiers, or gave values of several types."""
    if values.dtype == object:
        return pd.api.types.infer_dtype(values) != "string"
    if values.dtype.kind != "f":
        return padded and values.dtype.kind in "iu"
    numbers = values.to_numpy()
    if not padded and not np.fmax.reduce(numbers) >= EXACT_LIMIT:
        return False
    return not np.any(np.floor(numbers) < numbers)


def _points_may_group(values: pd.Series, *, always: bool) -> bool:
    """Say whether these floats may have been written like 1.234, meaning 1234."""
    if values.dtype.kind != "f":
        return False
    known = values.dropna()
    return always or bool(((known.abs() < 1000) & np.isclose(known, known.round(3))).all())


def _has_breaks(table: pd.DataFrame) -> bool:
    return any(
        "\n" in str(cell)
        for _, values in table.select_dtypes(exclude=["number", "bool"]).items()
        for cell in values.unique()
    )


def _has_comma_numbers(table: pd.DataFrame) -> bool:
    return any(
        re.fullmatch(r"\W*[\d.]+,\d+\W*", str(cell))
        for _, values in table.select_dtypes(exclude=["number", "bool"]).items()
        for cell in spread(values)
    )
