"""A copy of all that the gateway holds about one subject, as one file."""

import json
from typing import Any

import polars as pl
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.http import content_disposition_header

from accounts.organizations.permissions import organizations_of
from accounts.people.models import User
from gateway import keys
from gateway.audit import log
from gateway.messages import Message
from gateway.web import rates
from release.access.subjects import consents, sections
from release.access.subjects.permissions import Subject, check_speaks_for, credentials_of, registries_for
from release.data.archives import subject_records
from release.data.datasets import members, snapshots
from release.data.datasets.models import Version
from release.data.registries.models import Credential
from release.exits.exact import columns
from release.oversight.subject_rights import disclosures, holdings, requests, serializers

PER_DAY = 3


def _account(actor: User, subject: Subject) -> dict[str, Any]:
    if firm := subject.organization:
        return {name: getattr(firm, name) for name in ("name", "kind", "credit_code", "created_at")}
    names = ("username", "name", "id_number", "phone", "email", "created_at", "last_login")
    memberships = [organization.full_name for organization in organizations_of(actor)]
    return {name: getattr(actor, name) for name in names} | {"organizations": memberships}


def _own_rows(version: Version, subject: Subject) -> list[dict[str, Any]]:
    contents, schema = snapshots.contents(version), version.schema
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
    versions = Version.objects.filter(id__in=own, state=Version.State.READY).exclude(snapshot="")
    listed: dict[tuple[str, str], dict[str, Any]] = {}
    for version in versions.select_related("dataset").order_by("dataset__slug", "number"):
        rows, slug = _own_rows(version, subject), version.dataset.slug
        titles = {field.name: field.label for field in version.schema.fields}
        about = {"dataset": slug, "title": version.dataset.title, "columns": titles}
        entry = listed.setdefault((slug, json.dumps(rows)), about | {"versions": [], "rows": rows})
        entry["versions"] += filter(None, [version.public_number])
    return list(listed.values())


def _replaced_credentials(subject: Subject) -> list[Credential]:
    indexes = [
        form for kind in registries_for(subject) for form in keys.forms_of(kind.subject_type, subject.number)
    ]
    retired = Credential.objects.filter(subject_index__in=indexes).exclude(retired_by=None)
    return list(retired.select_related("credential_type").order_by("id"))


def _spoken(subject: Subject) -> list[consents.ConsentStatus]:
    return [each for each in consents.statuses(subject.token, consents.grants_for(subject)) if each.consent]


def _for_programs(actor: User, subject: Subject) -> str:
    replaced = serializers.OwnCredential(_replaced_credentials(subject), many=True).data
    document = {
        "format": 1,
        "exported_at": timezone.localtime(),
        "account": _account(actor, subject),
        **serializers.SubjectOverview(subject).data,
        "replaced_credentials": [dict(row) | {"holds": False} for row in replaced],
        "archives": subject_records.records_of(subject.token),
        "rows": _rows(subject),
        "disclosures": serializers.SubjectDisclosure(
            disclosures.lines(disclosures.events(subject)), many=True
        ).data,
        "consents": serializers.ConsentShape(_spoken(subject), many=True).data,
        "requests": serializers.PetitionShape(requests.of(subject), many=True).data,
    }
    return json.dumps(document, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)


def _for_people(actor: User, subject: Subject) -> str:
    """One page that needs nothing else, with every column under its title."""
    tables = [
        entry
        | {"rows": [[(entry["columns"][name], cell) for name, cell in row.items()] for row in entry["rows"]]}
        for entry in _rows(subject)
    ]
    context = {
        "subject": subject,
        "exported_at": timezone.now(),
        "account": _account(actor, subject),
        "credentials": [*credentials_of(subject), *_replaced_credentials(subject)],
        "archives": [
            each | {"cells": each["labelled"].items()} for each in subject_records.records_of(subject.token)
        ],
        "tables": tables,
        "loss": holdings.standing(subject).loss,
        "sections": sections.shown(subject),
        "lines": disclosures.lines(disclosures.events(subject)),
        "positions": _spoken(subject),
        "petitions": requests.of(subject),
    }
    return render_to_string("subject_rights/copy.html", context)


def export(*, actor: User, subject: Subject, readable: bool = False) -> HttpResponse:
    check_speaks_for(actor, subject)
    too_many = Message("You can export your data %(limit)s times a day.", limit=PER_DAY)
    rates.take(
        f"export:{subject.token}",
        rates.Limit(PER_DAY, rates.DAY, "rate_limited", too_many),
        on_excess=lambda code: log.record(actor, "subject.export_refused", subject=subject.token, code=code),
    )
    content = (_for_people if readable else _for_programs)(actor, subject)
    log.record(actor, "subject.exported", subject=subject.token)
    ending, media_type = ("html", "text/html; charset=utf-8") if readable else ("json", "application/json")
    headers = {
        "Content-Disposition": content_disposition_header(True, f"my-data-{timezone.localdate()}.{ending}")
    }
    return HttpResponse(content, media_type, headers=headers)
