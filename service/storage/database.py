"""The SQLite file, its transactions and its migrations. All that is particular to SQLite's locking is here."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError

from engine.errors import InputError
from service.storage.tables import PAGE_SIZE, REVISION

FILE_NAME = "allears.sqlite"
MIGRATIONS = Path(__file__).parent / "migrations"
LOCK_WAIT_SECONDS = 20
PRAGMAS = (
    f"page_size = {PAGE_SIZE}",
    "journal_mode = DELETE",  # a write-ahead log would keep an erased voice until some later checkpoint
    "secure_delete = ON",
    "synchronous = EXTRA",  # a commit is the journal's removal, so that too must reach the disk
    "temp_store = MEMORY",
    "foreign_keys = ON",
    "cache_size = -512",  # KiB for each connection; the operating system caches the file
)


class Database:
    """Made and brought up to date on first use."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def connect(self) -> Connection:
        """For one read. Outside a transaction, each statement sees the latest commit."""
        return self._engine.connect()

    def reading(self) -> AbstractContextManager[Connection]:
        """For reads that must agree with each other."""
        return _transaction(self._engine, "BEGIN")

    def writing(self) -> AbstractContextManager[Connection]:
        """One writer at a time, over all processes. The change is on the disk when the block ends."""
        return _transaction(self._engine, "BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()

    @cached_property
    def _engine(self) -> Engine:
        engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
            max_overflow=-1,
            hide_parameters=True,  # or a logged fault would quote transcripts
        )
        event.listen(engine, "connect", _configure)
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
            self.path.chmod(0o600)  # a restored copy may be looser; the journal takes this mode too
            with engine.connect() as connection:
                current = _revision(connection) == REVISION
            if not current:
                self._migrate(engine)
        except (OSError, DatabaseError) as error:
            cause = error.orig if isinstance(error, DatabaseError) else error.strerror
            raise InputError(f"Cannot use {self.path}: {cause}. Mend it, or name another folder in --data.") from error
        return engine

    def _migrate(self, engine: Engine) -> None:
        from alembic import command, config, util  # slow to import, and seldom needed

        with _transaction(engine, "BEGIN IMMEDIATE") as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            try:
                command.upgrade(settings, REVISION)
            except util.CommandError as error:
                raise InputError(f"{self.path} was written by a newer allears. Upgrade this one.") from error


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


@contextmanager
def _transaction(engine: Engine, begin: str) -> Iterator[Connection]:
    with engine.begin() as connection:
        connection.exec_driver_sql(begin)
        yield connection
