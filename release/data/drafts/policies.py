from datetime import datetime

import polars as pl
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from gateway import workflow
from gateway.audit import log
from gateway.jobs.policies import idle
from gateway.journal.rules import Rule, Values, unchanged
from gateway.policies import Exempt, Expiry, Folder, Why
from release.data.datasets import upload_erasure
from release.data.datasets.models import Version
from release.data.drafts import actions, reading
from release.data.drafts.models import Draft, Finding
from release.data.suppression import files
from release.data.suppression.erasure import DeletedSubject, Eraser
from release.data.suppression.models import Part
from release.ledger.models import Charge
from release.ledger.reconciling import ChargedResult, paid


def _discard_drafts(rows: QuerySet[Draft], *_: Values) -> int:
    staged = list(rows.exclude(upload=""))
    for draft in staged:
        draft.columns, draft.unit = [], ""
        actions.drop(draft)
    return len(staged)


def _erase_from_draft(draft: Draft, subject: DeletedSubject) -> None:
    with transaction.atomic():
        workflow.lock(draft)
        if draft.upload and (not draft.stored_columns or reading.UNREAD.contains(draft)):
            raise files.Busy
        # Any of the values on show may be theirs.
        if draft.glance:
            draft.glance |= {"values": {}}
            draft.save(update_fields=["glance"])
        # Their row was taken for the header, so the columns' names are their data.
        if upload_erasure.holds(
            pl.Series([column.name for column in draft.columns], dtype=pl.String), subject
        ).any():
            draft.columns, draft.unit = [], ""
            actions.drop(draft)
    names = [column.name for column in draft.columns]
    files.replace(
        draft,
        ("upload",),
        lambda draft: upload_erasure.without(draft, subject, owner=draft.unit, expected=names),
    )


def _erase(subject: DeletedSubject) -> None:
    for draft in Draft.objects.all():
        _erase_from_draft(draft, subject)


def _unused(cutoff: datetime) -> QuerySet[Draft]:
    """One that has lately been charged for or imported is still in use."""
    charged = Charge.objects.filter(version_id=OuterRef("id"), created_at__gte=cutoff)
    imports = Version.objects.filter(Q(created_at__gte=cutoff) | Q(state=Version.State.IMPORTING))
    return Draft.objects.filter(
        idle(cutoff),
        ~Exists(charged),
        ~Exists(imports.filter(id=OuterRef("version"))),
        state=Draft.State.EDITING,
    ).exclude(id__in=log.ids_acted_on(cutoff, "dataset.domains_declared_public"))


POLICIES = [
    ending(Draft, Draft.State.DISCARDED, apply=_discard_drafts),
    Rule(Finding, ("source",), only=lambda finding: finding.domains is not None, apply=unchanged),
    # An upload cannot be searched without the number, so after a restore it goes whole.
    Eraser(Part.DATASETS, [Draft], lambda _: _discard_drafts(Draft.objects.all()), _erase),
    Expiry("drafts", _("Files staged for the schema editor"), Draft, "uploads", _unused, actions.drop),
    Folder(Draft.FOLDER, Draft),
    ChargedResult(Finding.objects.exclude(source="declared").exclude(paid(version_id=OuterRef("draft_id")))),
    Exempt(Draft, reconciliation=Why.NO_RESULT),
    Exempt(Finding, erasure="Its bounds and categories are noisy, or declared public.", retention=Why.RECORD),
]
