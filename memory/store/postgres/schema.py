"""Brings a PostgreSQL database up to date. camer's tables live in a schema of their own, `camer`."""

from contextlib import suppress
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout, FeatureNotSupported, ReadOnlySqlTransaction

from ...base.errors import StoreError, first_line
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


ENTER_SCHEMA = "SELECT set_config('search_path', 'camer, ' || current_setting('search_path'), false)"

_SAMPLED = """SELECT quote_ident(relname), quote_ident(attname), format_type(atttypid, atttypmod),
        pg_has_role(relowner, 'USAGE') AS is_ours
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid JOIN pg_type ON pg_type.oid = atttypid
    WHERE relnamespace = 'camer'::regnamespace AND relkind = 'r' AND attnum > 0
        AND typcategory NOT IN ('N', 'B', 'D') AND attstattarget IS DISTINCT FROM 0
    ORDER BY 1, 2"""


def bring_up_to_date(connection: Any, name: str) -> None:
    require_utf8(connection, name)
    with suppress(psycopg.ProgrammingError):  # a new database has no such table
        sql = f"""SELECT 1 FROM camer.meta WHERE key = 'format' AND value = '{len(MIGRATIONS)}'
                  AND NOT EXISTS (SELECT 1 FROM ({_SAMPLED}) AS sampled WHERE is_ours)"""
        if connection.execute(sql).fetchone():
            return
    migrate(connection, name)
    drop_text_statistics(connection)


def require_utf8(connection: Any, name: str) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise StoreError(
            f"{name} has the encoding {encoding}, and camer needs UTF-8.\n"
            "Make a database with: createdb --encoding UTF8 --template template0. To move data, see docs/postgres.md."
        )


def migrate(connection: Any, name: str) -> None:
    """Run the missing migrations in one transaction, so a step that fails leaves the database as it was."""
    if _version(connection, name) == len(MIGRATIONS):
        return
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock($1)", (EVERYONE,))
        version = _version(connection, name)  # another process may have got here first
        try:
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
        except ConnectionTimeout:
            raise
        except psycopg.Error as error:
            raise StoreError(
                f"{name} has no pgvector: {first_line(error)}.\n"
                "Install it on the server, and run CREATE EXTENSION vector in this database as its administrator."
            ) from None
        if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'camer'").fetchone():
            connection.execute("CREATE SCHEMA camer")
        connection.execute(ENTER_SCHEMA)
        for step in MIGRATIONS[version:]:
            connection.execute(DIALECT.fill(step))
        connection.execute("DELETE FROM meta WHERE key = 'format'")
        connection.execute("INSERT INTO meta VALUES ('format', $1)", (str(len(MIGRATIONS)),))


def sampled_columns(connection: Any) -> list[tuple[str, str, str, bool]]:
    """Return the columns that can hold text and that ANALYZE samples: table, column, type, and if we may alter it."""
    return connection.execute(_SAMPLED).fetchall()


def drop_text_statistics(connection: Any) -> None:
    """Keep text out of pg_stats, where forgetting cannot reach. The catalog names the columns, so none is missed."""
    if not any(is_ours for *_, is_ours in sampled_columns(connection)):
        return
    with suppress(ReadOnlySqlTransaction), connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock($1)", (EVERYONE,))
        for table, column, kind, is_ours in sampled_columns(connection):
            if is_ours:
                # A target of 0 leaves old samples in place. Setting the type, even to the same, deletes them, needs no
                # superuser and rewrites no table. A view on the column forbids it, which `camer doctor` then reports.
                with suppress(FeatureNotSupported), connection.transaction():
                    alter = f"ALTER TABLE camer.{table} ALTER {column}"
                    connection.execute(f"{alter} TYPE {kind}; {alter} SET STATISTICS 0")


def _version(connection: Any, name: str) -> int:
    if not connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'camer' AND tablename = 'meta'").fetchone():
        return 0
    version = int(connection.execute("SELECT value FROM camer.meta WHERE key = 'format'").fetchone()[0])
    if version > len(MIGRATIONS):
        raise StoreError(f"{name} is from a newer version of camer (format {version}). Upgrade camer to open it.")
    return version
