"""The audit rows of some lookups under one grant, with their receipts, ready to be written together."""
# ruff: noqa: S608 (only the models' own names are written into SQL)

import json
import os
from typing import Any, ClassVar

from accounts.partners.models import Partner
from gateway import keys, prepared
from gateway.audit import log
from gateway.audit.models import Event
from gateway.crypto.keyring import Purpose
from gateway.database import insert_rows
from release.access.grants.models import Grant
from release.exits.lookups import receipts

ANSWERED, REFUSED = "lookup.answered", "lookup.refused"
# The log's columns that all the rows have in common, with their types, and those that each has to itself.
_COMMON = {"at": "timestamptz", "organization_id": "uuid"} | dict.fromkeys(
    ("actor_id", "actor_name", "organization_name", "end_department", "address", "target"), "text"
)
_OWN = ("reference", "action", "subject", "detail")
_RECEIPTS = "INSERT INTO credentials_receipt (event_id, partner_id, end_department, text, request_number)"


class Entries:
    """A `rates.Writing`. Each line is a subject's token and a detail, with a `code` if it was refused."""

    SQL: ClassVar[str] = f"""
        line AS (
            SELECT * FROM json_to_recordset(%s) AS line(
                reference uuid, action text, subject text, detail jsonb, receipt text
            ) LIMIT (TABLE passed)
        ), event AS (
            INSERT INTO audit_event ({", ".join([*_OWN, *_COMMON])})
            SELECT {", ".join([*_OWN, *(f"%s::{type}" for type in _COMMON.values())])} FROM line
            RETURNING id, reference
        ), kept AS (
            {_RECEIPTS} SELECT id, %s::uuid, %s::text, receipt, COALESCE(detail->>'request_number', '')
            FROM event JOIN line USING (reference) WHERE action = '{ANSWERED}'
        )
    """

    def __init__(self, actor: Partner, grant: Grant, lines: list[tuple[str, dict[str, Any]]]) -> None:
        db, common = prepared.database(), log.entry(actor, ANSWERED, grant)
        field: Any = Event._meta.get_field
        self.common = [field(name).get_db_prep_save(getattr(common, name), db) for name in _COMMON]
        self.holder = [field("reference").get_db_prep_save(grant.partner_id, db), grant.end_department]
        # UUIDs of version 7, which begin with the time, so that their index is written only at its end.
        start, random = f"{int(common.at.timestamp() * 1000):012x}7", os.urandom(9 * len(lines)).hex()
        ends = (random[at : at + 18] for at in range(0, len(random), 18))
        rows = [(f"{start}{end[:3]}8{end[3:]}", *line) for end, line in zip(ends, lines, strict=True)]
        self.receipts = receipts.signed(keys.ring().current(Purpose.RECEIPTS), common, rows)
        self.lines: list[dict[str, Any]] = [
            {
                "reference": reference,
                "action": REFUSED if "code" in detail else ANSWERED,
                "subject": subject,
                "detail": detail,
                "receipt": receipt,
            }
            for (reference, subject, detail), receipt in zip(rows, self.receipts, strict=True)
        ]

    def __len__(self) -> int:
        return len(self.lines)

    def values(self) -> list[Any]:
        return [json.dumps(self.lines, ensure_ascii=False), *self.common, *self.holder]

    def write(self, calls: int) -> None:
        lines = self.lines[:calls]
        events = [
            [line["reference"], line["action"], line["subject"], json.dumps(line["detail"]), *self.common]
            for line in lines
        ]
        insert_rows("audit_event", [*_OWN, *_COMMON], events)
        kept = [
            [*self.holder, line["receipt"], line["detail"].get("request_number", ""), line["reference"]]
            for line in lines
            if line["action"] == ANSWERED
        ]
        with prepared.database().cursor() as cursor:
            cursor.executemany(
                f"{_RECEIPTS} SELECT id, %s, %s, %s, %s FROM audit_event WHERE reference = %s", kept
            )
