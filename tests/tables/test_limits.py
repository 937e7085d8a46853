import gzip

import pandas as pd
import pytest

from cvaudit.errors import InputError
from cvaudit.tables import limits
from cvaudit.tables.read import read_table

TABLE = pd.DataFrame({"a": [1, 5] * 50, "b": "x", "c": "y"})
WRITERS = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize(
    ("limit", "enough", "too_few"), [("MOST_CELLS", 303, 299), ("MOST_COLUMNS", 3, 2)]
)
def test_a_table_is_read_up_to_a_limit_and_refused_beyond(
    tmp_path, monkeypatch, ending, limit, enough, too_few
):
    path = tmp_path / f"table.{ending}"
    getattr(TABLE, WRITERS[ending])(path, index=False)

    monkeypatch.setattr(limits, limit, enough)
    assert read_table(path).shape == TABLE.shape
    monkeypatch.setattr(limits, limit, too_few)
    with pytest.raises(InputError, match=f"3 columns, and the limit is {too_few}"):
        read_table(path)


def test_a_million_and_one_columns_are_refused(read):
    with pytest.raises(InputError, match="1,000,001 columns"):
        read("a," * 1_000_000 + "a\n")


@pytest.mark.parametrize(("name", "pack"), [("t.csv", bytes), ("t.csv.gz", gzip.compress)])
def test_the_limit_on_bytes_counts_unzipped_text(read, monkeypatch, name, pack):
    monkeypatch.setattr(limits, "MOST_BYTES", 1000)

    assert len(read(pack(b"a,b\n" + b"1,x\n" * 200), name)) == 200
    with pytest.raises(InputError, match="more than the limit"):
        read(pack(b"a,b\n" + b"1,x\n" * 300), name)
