"""A copy of all that the gateway holds about one subject, as one JSON file."""

import json
from typing import Any

import polars as pl
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from accounts.organizations.permissions import organizations_of
from accounts.people.models import User
from gateway import keys
from gateway.audit import log
from gateway.messages import Message
from gateway.web import rates
from release.archives import holdings as archives
from release.catalog import members, snapshots
from release.catalog.models import Version
from release.credentials.models import Credential
from release.exact import columns
from release.subjects import consents, disclosures, petitions, shapes
from release.subjects.permissions import Subject, check_speaks_for, registries_for

PER_DAY = 3


def _account(actor: User, subject: Subject) -> dict[str, Any]:
    if firm := subject.organization:
        return {name: getattr(firm, name) for name in ("name", "kind", "credit_code", "created_at")}
    names = ("username", "name", "id_number", "phone", "email", "created_at", "last_login")
    memberships = [organization.full_name for organization in organizations_of(actor)]
    return {name: getattr(actor, name) for name in names} | {"organizations": memberships}


def _own_rows(version: Version, subject: Subject) -> list[dict[str, Any]]:
    contents, schema = snapshots.contents(version), version.dataset.schema
    table = contents.rows.with_columns(contents.identities).filter(contents.about([subject.token]))
    names = [field.name for field in schema.fields]
    # A firm's rows may name its people, and a person's their family. Those numbers are not the subject's.
    shown = columns.shown(table, names, phones=not subject.is_person)
    restored = [
        cells.set(table[cells.name] == subject.number, subject.number)
        for cells in shown
        if cells.dtype == pl.String
    ]
    return shown.with_columns(restored).cast({pl.Date: pl.String}).to_dicts()


def _rows(subject: Subject) -> list[dict[str, Any]]:
    """Versions in which their rows are the same are listed together."""
    own = [id for id, has_own_rows in members.versions_holding(subject.token).items() if has_own_rows]
    versions = Version.objects.filter(id__in=own, state=Version.State.READY).select_related("dataset")
    listed: dict[tuple[str, str], dict[str, Any]] = {}
    for version in versions.order_by("dataset__slug", "number"):
        rows, slug = _own_rows(version, subject), version.dataset.slug
        entry = listed.setdefault((slug, json.dumps(rows)), {"dataset": slug, "versions": [], "rows": rows})
        entry["versions"].append(version.number)
    return list(listed.values())


def _replaced_credentials(subject: Subject) -> list[Credential]:
    indexes = [
        form for kind in registries_for(subject) for form in keys.forms_of(kind.subject_type, subject.number)
    ]
    retired = Credential.objects.filter(subject_index__in=indexes).exclude(retired_by=None)
    return list(retired.select_related("credential_type").order_by("id"))


def export(*, actor: User, subject: Subject) -> HttpResponse:
    check_speaks_for(actor, subject)
    rates.take(
        f"export:{subject.token}",
        limit=PER_DAY,
        per=rates.DAY,
        code="rate_limited",
        message=Message("You can export your data %(limit)s times a day.", limit=PER_DAY),
        on_excess=lambda code: log.record(actor, "subject.export_refused", subject=subject.token, code=code),
    )
    positions = consents.positions(subject.token, consents.grants_for(subject))
    replaced = shapes.OwnCredential(_replaced_credentials(subject), many=True).data
    document = {
        "format": 1,
        "exported_at": timezone.localtime(),
        "account": _account(actor, subject),
        **shapes.SubjectOverview(subject).data,
        "replaced_credentials": [dict(row) | {"holds": False} for row in replaced],
        "archives": archives.records_of(subject.token),
        "rows": _rows(subject),
        "disclosures": shapes.SubjectDisclosure(
            disclosures.lines(disclosures.events(subject)), many=True
        ).data,
        "consents": shapes.ConsentShape([each for each in positions if each.word], many=True).data,
        "requests": shapes.PetitionShape(petitions.of(subject), many=True).data,
    }
    content = json.dumps(document, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
    log.record(actor, "subject.exported", subject=subject.token)
    name = f"my-data-{timezone.localdate()}.json"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, "application/json", headers=headers)
