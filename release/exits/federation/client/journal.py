"""A party's lasting record: its limit, the runs that it has paid for, and every update that it has drawn."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from release.privacy import noise
from release.privacy.accounting import epsilon_of, running_bound
from release.privacy.cost import Cost, plain
from release.privacy.federated.party import Update

FILE, FORMAT = "federation.sqlite3", 1
# Another process of the same party may be drawing.
BUSY_SECONDS = 3600
TABLES = (
    "CREATE TABLE IF NOT EXISTS ceiling (epsilon TEXT NOT NULL, delta TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, terms TEXT NOT NULL, rho TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS parties (run TEXT PRIMARY KEY, client_id TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS updates (run TEXT NOT NULL REFERENCES runs, round INTEGER NOT NULL,"
    " body TEXT NOT NULL, delivered INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (run, round))",
)


def _rho(limit: Cost) -> Fraction:
    return noise.concentrated_budget(Fraction(limit.epsilon), Fraction(limit.delta))


def _epsilon(rho: Fraction, limit: Cost) -> str:
    epsilon = epsilon_of(Decimal(float(rho)), limit.delta)
    return plain(min(epsilon, limit.epsilon) if rho <= _rho(limit) else epsilon)


def _loss(rho: Fraction, first: Cost) -> str:
    """Runs are joined, and a limit lowered, in view of earlier results. Only the first was fixed ahead."""
    bound = running_bound(Decimal(float(rho)), first.delta)
    return plain(min(bound, first.epsilon) if rho <= _rho(first) else bound)


class Journal:
    def __init__(self, folder: Path, limit: Cost | None = None) -> None:
        """`limit` sets the limit of a new journal, or lowers that of an old one."""
        self.path = folder / FILE
        unset = Message("This folder holds no limit yet. Set one with --epsilon-limit when you first join.")
        if limit is None and not self.path.exists():
            raise Invalid("no_limit", unset)
        if limit and not limit.delta:
            raise Invalid("invalid_delta", Message("--delta-limit must be above 0."))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._open() as db:
            for table in TABLES:
                db.execute(table)
            db.execute(f"PRAGMA user_version = {FORMAT}")
            stored = db.execute("SELECT 1 FROM ceiling").fetchone() and self._limit(db)
            if limit is None and not stored:
                raise Invalid("no_limit", unset)
            if limit and stored and stored.at_least(limit) != stored:
                message = Message(
                    "This folder's limit is ε %(epsilon)s, δ %(delta)s. It can be lowered, but never raised.",
                    **stored.to_json(),
                )
                raise Conflict("limit_is_lasting", message)
            if limit and limit != stored:
                db.execute("INSERT INTO ceiling VALUES (:epsilon, :delta)", limit.to_json())

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """One transaction, alone among all processes, and on the disk when the block ends."""
        try:
            with closing(sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None)) as db:
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN IMMEDIATE")
                yield db
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            message = Message("The record “%(path)s” cannot be used: %(error)s", path=self.path, error=error)
            raise Invalid("broken_journal", message) from None

    def _limits(self, db: sqlite3.Connection) -> list[Cost]:
        return [Cost.parse(*row) for row in db.execute("SELECT epsilon, delta FROM ceiling ORDER BY rowid")]

    def _limit(self, db: sqlite3.Connection) -> Cost:
        return self._limits(db)[-1]

    def _spent(self, db: sqlite3.Connection) -> Fraction:
        return sum((Fraction(rho) for (rho,) in db.execute("SELECT rho FROM runs")), Fraction(0))

    def reserve(self, run: str, client_id: str) -> None:
        """A second party in this folder would send the first one's updates as its own."""
        with self._open() as db:
            db.execute("INSERT OR IGNORE INTO parties VALUES (?, ?)", [run, client_id])
            (holder,) = db.execute("SELECT client_id FROM parties WHERE run = ?", [run]).fetchone()
        if holder != client_id:
            message = Message("Another party joined this run from this folder. Choose another --state.")
            raise Conflict("folder_in_use", message)

    def pay(self, run: str, terms: dict[str, Any], rho: Fraction) -> None:
        """For the whole run, once, before any row is read. Its terms are then fixed."""
        written = json.dumps(terms, sort_keys=True)
        with self._open() as db:
            if paid := db.execute("SELECT terms, rho FROM runs WHERE id = ?", [run]).fetchone():
                if paid != (written, str(rho)):
                    raise Conflict("terms_changed", Message("The run's terms have changed since you joined."))
                return
            limit, total = self._limit(db), self._spent(db) + rho
            if total > _rho(limit):
                message = Message(
                    "This run would bring your spending to ε %(total)s, past your limit of ε %(limit)s.",
                    total=_epsilon(total, limit),
                    limit=plain(limit.epsilon),
                )
                raise Conflict("limit_reached", message)
            db.execute("INSERT INTO runs VALUES (?, ?, ?)", [run, written, str(rho)])

    def update(self, run: str, number: int, draw: Callable[[], Update]) -> Update:
        """The round's one update. Nothing is returned that has not been stored."""
        with self._open() as db:
            found = db.execute(
                "SELECT body FROM updates WHERE run = ? AND round = ?", [run, number]
            ).fetchone()
            body = found[0] if found else json.dumps(draw())
            db.execute(
                "INSERT OR IGNORE INTO updates (run, round, body) VALUES (?, ?, ?)", [run, number, body]
            )
        update: Update = json.loads(body)
        return update

    def undelivered(self, run: str) -> list[tuple[int, Update]]:
        with self._open() as db:
            found = db.execute(
                "SELECT round, body FROM updates WHERE run = ? AND NOT delivered ORDER BY 1", [run]
            )
            return [(number, json.loads(body)) for number, body in found]

    def mark_delivered(self, run: str, number: int) -> None:
        with self._open() as db:
            db.execute("UPDATE updates SET delivered = 1 WHERE run = ? AND round = ?", [run, number])

    def status(self) -> dict[str, Any]:
        with self._open() as db:
            limit, spent = self._limit(db), self._spent(db)
            runs = db.execute("SELECT id, rho, (SELECT count(*) FROM updates WHERE run = id) FROM runs")
            return {
                "limit": limit.to_json(),
                "epsilon_spent": _epsilon(spent, limit),
                "loss": _loss(spent, self._limits(db)[0]),
                "runs": [
                    {"id": id, "rho": float(Fraction(rho)), "updates": count} for id, rho, count in runs
                ],
            }
