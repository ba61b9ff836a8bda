"""Tells the failures that pass, such as a database that is restarting, from faults in the program."""

import sqlite3

from botocore.exceptions import BotoCoreError, ClientError
from django.db import Error, InterfaceError, OperationalError

from gateway.errors import Unwritable
from gateway.messages import Message

# Connection, read-only standby, login, deadlock, resources, lock timeout, shutdown, input and output.
POSTGRESQL_STATES = ("08", "25006", "28", "40", "53", "55P03", "57", "58")
SQLITE_CODES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
}
DATABASE = (
    "database_unavailable",
    Message("The database is not available just now. Please try again shortly."),
)
STORAGE = "storage_unavailable", Message("The file store is full or not available. Please try again shortly.")
JOURNAL = (
    "journal_unavailable",
    Message("Spending cannot be recorded just now, so nothing is released. Please try again shortly."),
)


def _database_is_out(error: Error) -> bool:
    """An `OperationalError` may as well be a statement that is too long, which no retry would mend."""
    if state := getattr(error.__cause__, "sqlstate", None):
        return state.startswith(POSTGRESQL_STATES)
    if code := getattr(error.__cause__, "sqlite_errorcode", None):
        return code & 0xFF in SQLITE_CODES
    return isinstance(error, OperationalError | InterfaceError)


def outage_behind(error: BaseException | None) -> tuple[str, Message] | None:
    """Its code and message. Libraries wrap such errors in their own, so this looks through the wrapping."""
    while error:
        if isinstance(error, Error) and _database_is_out(error):
            return DATABASE
        if isinstance(error, Unwritable):
            return JOURNAL
        if isinstance(error, OSError | BotoCoreError | ClientError):
            return STORAGE
        error = error.__cause__ or error.__context__
    return None
