"""What `gateway` records, in words, and the details that every package uses."""

from django.utils.translation import gettext_lazy as _

from gateway.roles import Role

AREAS = [(240, "keys", _("Keys")), (260, "audit", _("Readings of this log"))]
ACTIONS = {
    "audit.read": _("Log read"),
    "audit.exported": _("Log exported"),
    "audit.checkpoint_downloaded": _("Checkpoint downloaded"),
    "audit.verification_started": _("Verification started"),
    "audit.verified": _("Log verified"),
    "audit.gap_declared": _("Gap in the log declared"),
    "audit.expired": _("Expired entries removed"),
    "calendar.loaded": _("A year's holidays were loaded"),
    "calendar.forgotten": _("A year's loaded holidays were removed"),
    "job.over_limit": _("Job stopped at its time or memory limit"),
    "keys.staged": _("New keys staged"),
    "keys.rotated": _("Key rotated"),
    "keys.resealed": _("Stored data resealed"),
    "keys.retired": _("Key retired"),
    "keys.exported": _("Keys exported"),
    "keys.imported": _("Keys imported"),
    "keys.pruned": _("Retired keys removed"),
}

DETAILS = {
    "about": _("About"),
    "after": _("After the change"),
    "before": _("Before the change"),
    "code": _("Cause"),
    "count": _("How many"),
    "format": _("File format"),
    "kind": _("Kind"),
    "name": _("Name"),
    "note": _("Note"),
    "purpose": _("Purpose"),
    "reason": _("Reason"),
    "role": _("Role"),
    "rows": _("Number of rows"),
    "since": _("From"),
    "slug": _("Name in addresses"),
    "until": _("Until"),
    "operator": _("Operator at the server"),
    "audit:about": _("Subject's token"),
    "audit:before": _("Entries before number"),
    "batch": _("Batch"),
    "entries": _("Entries checked"),
    "filters": _("Searched by"),
    "problems": _("Problems found"),
    "sealed_at": _("Sealed at"),
    "days_off": _("Days off"),
    "days_worked": _("Days worked in lieu"),
    "job:kind": _("Job"),
    "key": _("Key id"),
    "keys": _("Key ids"),
    "leaked": _("Declared leaked"),
    "machine": _("Machine"),
    "new": _("New key"),
    "old": _("Old key"),
}

VALUES = {
    "role": Role.choices,
    "format": {
        "csv": "CSV",
        "xlsx": "Excel",
        "json": "JSON",
        "parquet": "Parquet",
        "package": _("Data package"),
    },
    "filters": {
        "action": _("What"),
        "who": _("Done by"),
        "organization": _("Acting for"),
        "end_department": _("End department"),
        "subject": _("About"),
        "target": _("Object"),
        "since": _("From"),
        "until": _("To"),
    },
    "code": {
        "rate_limited": _("Too many calls in a short time"),
        "quota_exceeded": _("The day's quota is used up"),
        "memory_limit": _("The memory limit was reached"),
        "time_limit": _("The time limit was reached"),
    },
    "keys:purpose": {
        "files": _("Stored files"),
        "fields": _("Names and numbers in the database"),
        "index": _("Finding records by number"),
        "subjects": _("Subjects' tokens"),
        "pseudonyms": _("Pseudonyms in extracts"),
        "tokens": _("Access tokens"),
        "receipts": _("Receipts and the seal"),
        "sessions": _("Portal sessions"),
        "signing": _("Signatures"),
    },
    "job:kind": {
        "mail": _("Sending mail"),
    },
}

OBJECTS = {
    "arrangement": _("A year's holidays"),
    "batch": _("Batch"),
    "job": _("Job"),
}
