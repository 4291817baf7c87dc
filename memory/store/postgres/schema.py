"""Brings a PostgreSQL database up to date. camer's tables live in a schema of their own, `camer`."""

from typing import Any

import psycopg

from ...errors import StoreError, first_line
from ..database import Dialect
from ..migrations import MIGRATIONS

EVERYONE = int.from_bytes(b"CAMR")
"""The advisory lock that writers share, and that a migration or a reindex takes alone."""

DIALECT = Dialect(
    integer="BIGINT",
    real="DOUBLE PRECISION",
    text="TEXT",
    blob="BYTEA",
    vector="vector",
    identity="BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    lasting_identity="BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    without_rowid="",
    string_aggregate="string_agg",
    unindexed="",
)


def enter_schema(connection: Any) -> None:
    connection.execute("SELECT set_config('search_path', 'camer, ' || current_setting('search_path'), false)")


def migrate(connection: Any, name: str) -> None:
    """One transaction, so a step that fails leaves the database as it was."""
    if _version(connection, name) == len(MIGRATIONS):
        return
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock($1)", (EVERYONE,))
        version = _version(connection, name)  # another process may have got here first
        try:
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
        except psycopg.Error as error:
            raise StoreError(
                f"{name} has no pgvector: {first_line(error)}.\n"
                "Install it on the server, and run CREATE EXTENSION vector in this database as its administrator."
            ) from None
        if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'camer'").fetchone():
            connection.execute("CREATE SCHEMA camer")
        enter_schema(connection)
        for step in MIGRATIONS[version:]:
            connection.execute(DIALECT.fill(step))
        connection.execute("DELETE FROM meta WHERE key = 'format'")
        connection.execute("INSERT INTO meta VALUES ('format', $1)", (str(len(MIGRATIONS)),))


def _version(connection: Any, name: str) -> int:
    if not connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'camer' AND tablename = 'meta'").fetchone():
        return 0
    version = int(connection.execute("SELECT value FROM camer.meta WHERE key = 'format'").fetchone()[0])
    if version > len(MIGRATIONS):
        raise StoreError(f"{name} is from a newer version of camer (format {version}). Upgrade camer to open it.")
    return version
