"""Opening a connection: each product's driver, and where it may lead. What is done there is the caller's."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from django.conf import settings
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from gateway import addresses, http_client
from gateway.errors import Conflict, Invalid, Refusal, blaming
from gateway.installation.models import Installation
from gateway.messages import Message
from release.data.connections.models import Connection, Encryption, Product

CONNECT_SECONDS = 5
_SSL_MODES = {"verified": "verify-full", "unverified": "require", "none": "disable"}


@dataclass(frozen=True)
class Driver:
    # SQLAlchemy's name for it.
    name: str
    # Whose SQL and options it takes.
    family: str
    port: int
    packages: str = ""


DRIVERS: dict[str, Driver] = {
    Product.POSTGRESQL: Driver("postgresql+psycopg", "postgresql", 5432),
    Product.MYSQL: Driver("mysql+pymysql", "mysql", 3306),
    Product.ORACLE: Driver("oracle+oracledb", "oracle", 1521, "oracledb"),
    Product.DAMENG: Driver("dm+dmPython", "oracle", 5236, "dmPython dmSQLAlchemy"),
    Product.KINGBASE: Driver("kingbase+ksycopg2", "postgresql", 54321, "ksycopg2"),
    Product.OPENGAUSS: Driver("opengauss+psycopg2", "postgresql", 5432, "opengauss-sqlalchemy"),
    Product.DEMO: Driver("sqlite", "sqlite", 0),
}


def demo_file() -> Path:
    return settings.HOME / "demo-business.sqlite3"


def _own_database() -> Refusal:
    message = Message("That is a gateway's own database, which cannot be used.")
    return Invalid("own_database", message, field="database")


def check(connection: Connection) -> None:
    """All that can be told without calling anybody."""
    driver = DRIVERS[connection.product]
    if connection.product == Product.DEMO:
        if not Installation.objects.filter(is_demo=True).exists():
            raise Invalid("demo_only", Message("Only the demo reads a file."), field="product")
        return
    if not addresses.is_host(connection.host):
        message = Message("Give one host name or IP address, with no port or path.")
        raise Invalid("invalid_address", message, field="host")
    with blaming("host"):
        addresses.check_host(connection.host, loopback=addresses.loopback_allowed())
    own = settings.DATABASES["default"]
    own_place = own.get("HOST"), int(own.get("PORT") or 5432), own["NAME"]
    if (connection.host, connection.port, connection.database) == own_place:
        raise _own_database()
    if driver.family == "oracle" and connection.encryption != Encryption.NONE:
        message = Message("TLS is not offered for this kind of database.")
        raise Invalid("no_encryption", message, field="encryption")
    try:
        sa.URL.create(driver.name).get_dialect().import_dbapi()
    except (NoSuchModuleError, ImportError):
        message = Message(
            "Its driver is missing. The operator can install: %(names)s.", names=driver.packages
        )
        raise Invalid("driver_missing", message, field="product") from None


def _libpq_options(connection: Connection, ip: str) -> dict[str, Any]:
    """Given in full, or libpq would offer this server the gateway's own password and certificate."""
    absent = str(settings.HOME / "absent")
    trusted = ssl.get_default_verify_paths().cafile if connection.encryption == Encryption.VERIFIED else None
    return settings.DATABASE_KEEPALIVES | {
        "host": connection.host,
        "hostaddr": ip,
        "password": connection.password,
        "passfile": absent,
        "sslcert": absent,
        "sslrootcert": trusted or absent,
        "sslmode": _SSL_MODES[connection.encryption],
        "connect_timeout": CONNECT_SECONDS,
        "client_encoding": "utf8",
        "application_name": "shuzha",
    }


def _mysql(connection: Connection, ip: str, seconds: int) -> Any:
    """On a socket of ours, so that the checked address is called and the certificate is matched by name."""
    import pymysql

    tls = None if connection.encryption == Encryption.NONE else ssl.create_default_context()
    if tls and connection.encryption == Encryption.UNVERIFIED:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    line = pymysql.connect(
        host=connection.host,
        user=connection.username,
        password=connection.password.encode(),
        database=connection.database,
        charset="utf8mb4",
        ssl=tls,
        ssl_disabled=tls is None,
        local_infile=False,
        read_timeout=CONNECT_SECONDS,
        write_timeout=CONNECT_SECONDS,
        defer_connect=True,
    )
    line.connect(socket.create_connection((ip, connection.port), CONNECT_SECONDS))
    # The driver has one timeout for the greeting and for answers, and no public way to change it.
    line._read_timeout = seconds + CONNECT_SECONDS
    return line


def _engine(connection: Connection, ip: str, seconds: int, writing: bool) -> sa.Engine:
    driver, options = DRIVERS[connection.product], dict[str, Any]()
    url = sa.URL.create(
        driver.name, connection.username, connection.password, ip, connection.port, connection.database
    )
    if driver.family == "postgresql":
        options["connect_args"] = _libpq_options(connection, ip)
    elif driver.family == "mysql":
        options["creator"] = lambda: _mysql(connection, ip, seconds)
    elif connection.product == Product.ORACLE:
        url = url._replace(database=None).update_query_dict({"service_name": connection.database})
    elif connection.product == Product.DAMENG:
        url = url._replace(database=None).update_query_dict({"schema": connection.database})
    else:
        query = {"mode": "rw" if writing else "ro", "uri": "true"}
        url = sa.URL.create("sqlite", database=demo_file().as_uri(), query=query)
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, **options)


def reason(error: Exception, connection: Connection) -> str:
    """The first line of what the driver said."""
    cause = getattr(error, "orig", None) or error
    text = str(cause.args[-1] if cause.args else type(cause).__name__).strip().partition("\n")[0]
    return (text.replace(connection.password, "••••") if connection.password else text)[:300]


@contextmanager
def _reaching(connection: Connection) -> Iterator[None]:
    try:
        yield
    except (OSError, SQLAlchemyError) as error:
        message = Message("The database could not be reached: %(reason)s", reason=reason(error, connection))
        raise Conflict("database_unreachable", message, field="connection") from None


def _connect(connection: Connection, seconds: int, writing: bool) -> sa.Connection:
    with _reaching(connection):
        is_file = connection.product == Product.DEMO
        ips = [] if is_file else http_client.resolve(connection.host, connection.port)
        for ip in ips:
            addresses.check_host(ip, loopback=addresses.loopback_allowed())
        for ip in ips[:-1]:
            with suppress(OSError, SQLAlchemyError):
                return _engine(connection, ip, seconds, writing).connect()
        return _engine(connection, ips[-1] if ips else "", seconds, writing).connect()


def _is_a_gateways(line: sa.Connection) -> bool:
    """By what it holds, since one database has many addresses, and a replica has others."""
    found = sa.text("SELECT count(*) FROM pg_catalog.pg_class WHERE relname = :name")
    return bool(line.scalar(found, {"name": Installation._meta.db_table}))


@contextmanager
def opened(connection: Connection, *, seconds: int, writing: bool = False) -> Iterator[sa.Connection]:
    """With no transaction begun. What the caller does not commit is undone."""
    if connection.state != Connection.State.ACTIVE:
        raise Conflict("connection_not_in_force", Message("This connection is not in force."))
    check(connection)
    line = _connect(connection, seconds, writing)
    raw: Any = line.connection.dbapi_connection
    try:
        with _reaching(connection):
            if DRIVERS[connection.product].family == "postgresql" and _is_a_gateways(line):
                raise _own_database()
            if connection.product == Product.ORACLE:
                raw.call_timeout = 1000 * seconds
            line.rollback()
        yield line
    finally:
        # A polite close would first read the rest of an abandoned result, as PyMySQL tries to anyway.
        if connection.product == Product.MYSQL and raw._result:
            raw._result.unbuffered_active = False
        line.invalidate()
        line.close()
