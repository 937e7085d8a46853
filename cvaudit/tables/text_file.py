"""Open a text file, gzipped or not, in the encoding that the user names or chardet finds."""

import codecs
import gzip
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import chardet

from cvaudit.errors import CvauditWarning, InputError
from cvaudit.tables.limits import check_bytes
from cvaudit.wording import option

_CHUNK_BYTES = 1 << 16
_FIRST_BYTES = 64
_SAMPLE_CELLS = 2000
# No code page uses these bytes within a letter, so the text can be cut at them.
_BREAKS = bytes.maketrans(b',;\t\r"', b"\n" * 5)


class TextFile:
    """A file whose encoding is known."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path = path
        encoding = encoding or self._guess_encoding()
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError as error:
            raise InputError(
                f"{option('encoding', encoding)} names no encoding. Use a name such as utf-8, "
                "cp1252 (Western Europe), cp1250 (Central Europe) or cp932 (Japan)."
            ) from error
        name = codecs.lookup(encoding).name
        self.encoding = "utf-8-sig" if name == "utf-8" else name

    def open_bytes(self) -> IO[bytes] | gzip.GzipFile:
        zipped = self._path.suffix.lower() == ".gz"
        return gzip.open(self._path) if zipped else self._path.open("rb")

    @contextmanager
    def open(self, skip: int = 0) -> Iterator[IO[str]]:
        """Give the text that follows the first `skip` lines."""
        try:
            with io.TextIOWrapper(self.open_bytes(), encoding=self.encoding) as stream:
                for _ in range(skip):
                    stream.readline()
                yield stream
        except UnicodeError as error:
            raise InputError(
                f"{self._path.name} is not all in {self.encoding.removesuffix('-sig')}. Name its "
                f"encoding, as in {option('encoding', 'cp1252')}, or save it as UTF-8."
            ) from error

    def chunks(self) -> Iterator[str]:
        """Yield the whole text, which shows that it decodes and, unzipped, is within the limit."""
        size = 0
        with self.open() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                check_bytes(self._path.name, size)
                yield chunk

    def _guess_encoding(self) -> str:
        sample = self._sample()
        encoding = chardet.detect(
            sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
        )["encoding"]
        if encoding is None:
            raise InputError(
                f"{self._path.name} is not a text file. Save the table as .csv, .tsv, .xlsx or "
                ".parquet, under a name with the matching ending."
            )
        if not (name := codecs.lookup(encoding).name).startswith("utf"):
            warnings.warn(
                f"{self._path.name} is not UTF-8, and was read as {name}, which gives "
                f"{sample.splitlines()[0].decode(name, 'replace')[:40]!r}. If such text looks "
                f"wrong, name the encoding with {option('encoding')}.",
                CvauditWarning,
                stacklevel=2,
            )
        return name

    def _sample(self) -> bytes:
        """Give the cells that tell code pages apart, which digits and English would drown."""
        cells: dict[bytes, None] = {}
        with self.open_bytes() as stream:
            # UTF-16, and files that are not text, cannot be cut into cells as bytes.
            if b"\0" in stream.read(_FIRST_BYTES):
                stream.seek(0)
                return stream.read(_CHUNK_BYTES)
            stream.seek(0)
            while len(cells) < _SAMPLE_CELLS and (lines := stream.readlines(_CHUNK_BYTES)):
                check_bytes(self._path.name, stream.tell())
                text = b"".join(line for line in lines if not line.isascii()).translate(_BREAKS)
                cells |= dict.fromkeys(cell for cell in text.splitlines() if not cell.isascii())
        return b"\n".join(cells)
