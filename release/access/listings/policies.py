"""An assessment, or a wording that went live, is replayed whole: it may be the one that stops all sharing."""

from django.db import transaction
from django.db.models import Model
from django.db.models.signals import post_save

from accounts.approvals import actions as approvals
from accounts.approvals.policies import ending
from accounts.people.policies import author
from gateway.journal import writing as journal
from gateway.journal.rules import Values
from gateway.manifests import Receiver
from gateway.policies import Exempt, Noted, NoteKind, Why
from release.access.listings.models import WORDING, Assessment, ColumnMap, Listing, Resource, about
from release.data.datasets.models import Dataset
from release.data.registries.models import CredentialType

_ASSESSED = ("kind", "assessor", "assessed_on", "conclusion", "findings", "author_id")


def _values(row: Model, *names: str) -> Values:
    return {name: getattr(row, name) for name in names}


def _names(row: Assessment | Listing) -> Values:
    return {"dataset": row.dataset_id, "slug": row.resource.slug}


def _resource(noted: Noted) -> Resource | None:
    if noted["dataset"]:
        return Dataset.objects.filter(id=noted["dataset"]).first()
    return CredentialType.objects.filter(slug=noted["slug"]).first()


def _signed(values: Values) -> Values:
    return values | {"author_id": author(values["author_id"]).id}


def _note_assessment(instance: Assessment, **_: object) -> None:
    journal.note("assessed", **_names(instance), values=_values(instance, *_ASSESSED))


def _replay_assessment(noted: Noted) -> bool:
    resource, values = _resource(noted), noted["values"]
    if resource is None:
        return False
    latest = Assessment.objects.filter(
        **about(resource), kind=values["kind"], assessed_on=values["assessed_on"]
    )
    if latest.values_list("conclusion", flat=True).first() == values["conclusion"]:
        return False
    Assessment.objects.create(**about(resource), **_signed(values))
    return True


def _note_listing(instance: Listing, **_: object) -> None:
    if instance.state == Listing.State.LIVE:
        journal.note(
            "listed",
            id=instance.id,
            **_names(instance),
            values=_values(instance, *WORDING, "author_id", "published_on", "effective_on"),
            assessments={
                name: _values(getattr(instance, name), *_ASSESSED) for name in ("secrecy", "impact")
            },
        )


@transaction.atomic
def _replay_listing(noted: Noted) -> bool:
    resource = _resource(noted)
    known = Listing.objects.filter(id=noted["id"]).first()
    if resource is None or (known and known.state != Listing.State.PENDING):
        return False
    live = Listing.objects.filter(state=Listing.State.LIVE)
    (live.filter(**about(resource)) | live.filter(code=noted["values"]["code"])).update(
        state=Listing.State.SUPERSEDED
    )
    if known:
        approvals.withdraw(known)
    values = _signed(noted["values"]) | about(resource) | {"state": Listing.State.LIVE}
    for name, assessed in noted["assessments"].items():
        same = Assessment.objects.filter(
            **about(resource), **{field: assessed[field] for field in ("kind", "assessed_on", "conclusion")}
        )
        values[name] = same.first() or Assessment.objects.create(**about(resource), **_signed(assessed))
    Listing.objects.update_or_create(id=noted["id"], defaults=values)
    return True


POLICIES = [
    ending(Listing, Listing.State.WITHDRAWN, Listing.State.REJECTED),
    Receiver(post_save, _note_assessment, Assessment),
    Receiver(post_save, _note_listing, Listing),
    NoteKind("assessed", _replay_assessment, [Assessment]),
    NoteKind("listed", _replay_listing, [Listing]),
    Exempt(Assessment, Listing, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
    Exempt(
        ColumnMap,
        replay=Why.NO_RIGHT,
        erasure=Why.NO_SUBJECT,
        retention=Why.IN_USE,
        reconciliation=Why.NO_RESULT,
    ),
]
