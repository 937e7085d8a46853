"""Reach the ledger's database, and refuse one that cannot be trusted."""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from cvaudit.errors import CvauditError, LedgerError
from cvaudit.ledger import schema

OFF = "off"
_FILE_NAME = "ledger.sqlite"
_SECONDS_TO_WAIT, _SECONDS_TO_CONNECT = 120, 10
_DAMAGED = re.compile(r"not a database|malformed|line \d+ column")
# A URL that has been through Path has lost a slash, and is still no file's name.
_LIKE_A_URL = re.compile(r"://|password=|^postgres(ql)?(\+\w+)?:[/\\]")
_REMEDY = (
    "It was left as it is, and no score is given without it. Mend it, or set CVAUDIT_LEDGER to "
    "another path or URL, or to off."
)
# One writer at a time, so that each counts every look before its own.
_LOCKS = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": (
        f"SELECT set_config('lock_timeout', '{_SECONDS_TO_WAIT}s', true), "
        "pg_advisory_xact_lock(27995166054705524)"
    ),
}


class Database:
    """A ledger's place. `name` is safe to print. One that is off lives only in this object."""

    def __init__(self, location: str, root: Path) -> None:
        self.path: Path | None = None
        self._url: sa.URL | None = None
        self._is_default = not location
        if location.lower() == OFF:
            self.name = OFF
        elif _LIKE_A_URL.search(location := _without_sqlite_scheme(location)):
            self._url = _read_url(location)
            bare = self._url.set(drivername=self._url.get_backend_name(), query={})
            self.name = bare.render_as_string(hide_password=True)
        else:
            path = Path(location).expanduser().absolute() if location else root / ".cvaudit"
            is_folder = not location or location.endswith(("/", os.sep)) or os.path.isdir(path)  # noqa: PTH112
            self.path = path / _FILE_NAME if is_folder else path
            self._url = sa.URL.create("sqlite", database=str(self.path))
            self.name = str(self.path)

    @functools.cached_property
    def _memory(self) -> sa.Engine:
        options = {"check_same_thread": False}
        return sa.create_engine(
            "sqlite://", pool_size=1, max_overflow=0, poolclass=sa.QueuePool, connect_args=options
        )

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Hold the ledger alone, for one transaction that is durable once the block ends."""
        with self._explained("write to"):
            self._prepare_file()
            with self._engine().begin() as connection:
                connection.exec_driver_sql(_LOCKS[connection.dialect.name])
                if not self._exists(connection):
                    schema.metadata.create_all(connection, checkfirst=False)
                    connection.execute(schema.about.insert(), {"format": schema.FORMAT})
                yield connection

    @contextmanager
    def reading(self) -> Iterator[sa.Connection | None]:
        """Give a connection, or None where there is no ledger yet. Nothing is created."""
        with self._explained("read"):
            if self.path is not None and not self.path.exists():
                yield None
                return
            with self._engine().connect() as connection:
                yield connection if self._exists(connection) else None

    def _engine(self) -> sa.Engine:
        return self._memory if self._url is None else _engine_for(self._url)

    def _prepare_file(self) -> None:
        if self.path is None:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self._is_default and not (ignore := self.path.with_name(".gitignore")).exists():
            ignore.write_bytes(b"*\n")
        # The superuser could write to it, but whoever took the permission away meant it.
        if self.path.exists() and not self.path.stat().st_mode & 0o222:
            raise PermissionError("the file is read-only")

    def _exists(self, connection: sa.Connection) -> bool:
        tables = set(sa.inspect(connection).get_table_names())
        if not tables & schema.metadata.tables.keys():
            if tables and self.path is not None:
                raise ValueError("it is a database of something else")
            return False
        found = connection.execute(sa.select(schema.about.c.format)).scalar_one()
        if found > schema.FORMAT:
            raise LedgerError(
                f"The ledger at {self.name} has format {found}, which is newer than the "
                f"{schema.FORMAT} that this cvaudit reads. It was left as it is. Upgrade cvaudit."
            )
        if missing := schema.metadata.tables.keys() - tables:
            raise ValueError(f"it is corrupt: the table {min(missing)} is missing")
        return True

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except CvauditError:
            raise
        except ImportError as error:
            raise LedgerError(
                f"The ledger at {self.name} needs a database driver ({error}). "
                "Run: pip install 'cvaudit[postgres]'"
            ) from None
        except (sa.exc.SQLAlchemyError, OSError, ValueError, TypeError) as error:
            cause = " ".join(str(getattr(error, "orig", None) or error).split())
            if isinstance(error, TypeError | sa.exc.NoResultFound) or _DAMAGED.search(cause):
                cause = f"it is corrupt ({cause})"
            for secret in self._secrets():
                cause = cause.replace(secret, "***")
            # The driver's own exception could hold the password.
            raise LedgerError(
                f"Cannot {action} the ledger at {self.name}: {cause}. {_REMEDY}"
            ) from None

    def _secrets(self) -> list[str]:
        if self._url is None:
            return []
        given = [v for k, vs in self._url.normalized_query.items() if "password" in k for v in vs]
        return [secret for secret in (self._url.password, *given) if secret]


def _without_sqlite_scheme(location: str) -> str:
    """Give the file of an SQLite URL. One in memory is left to be refused: it keeps no look."""
    file = re.fullmatch(r"sqlite(?:\+pysqlite)?:///(?!:memory:)([^?]+)", location)
    return file[1] if file else location


def _read_url(location: str) -> sa.URL:
    try:
        url = sa.make_url(location)
        # A bare @ in the password would move the rest of it into the host's name, or beyond.
        is_clear = "@" not in f"{url.host}{url.database}" and not re.search(
            r"@.*\?[^=]*@", location
        )
    except (sa.exc.ArgumentError, ValueError):
        is_clear = False
    if not is_clear or url.get_backend_name() not in ("postgres", "postgresql"):
        raise LedgerError(
            "The ledger's location is neither a path nor a URL like postgresql://user:password@"
            "host/database. Correct CVAUDIT_LEDGER, and write an @ in the password as %40."
        ) from None
    is_plain = url.drivername in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if is_plain else url


@functools.lru_cache(maxsize=8)
def _engine_for(url: sa.URL) -> sa.Engine:
    # Without a pool, no connection outlives a look or crosses a fork.
    if url.get_backend_name() == "sqlite":
        return sa.create_engine(
            url, poolclass=sa.NullPool, connect_args={"timeout": _SECONDS_TO_WAIT}
        )
    # With the encoding of a server that was set up in the C locale, text would come as bytes.
    defaults = {"connect_timeout": str(_SECONDS_TO_CONNECT), "client_encoding": "utf8"}
    url = url.set(query={**defaults, **url.query})
    # A stricter level would fix what a transaction sees before it has the lock.
    return sa.create_engine(url, poolclass=sa.NullPool, isolation_level="READ COMMITTED")
