"""A wording that went live is replayed whole, since it may be the one that stops all sharing."""

from typing import Any

from django.db import transaction
from django.db.models import Model

from accounts.approvals import actions as approvals
from gateway.journal import writing as journal
from release.access.listings.models import WORDING, Assessment, Listing, about
from release.data.datasets.models import Dataset
from release.data.registries.models import CredentialType
from release.operations.backups.replay.rules import Values, author, ending

RULE = ending(Listing, Listing.State.WITHDRAWN, Listing.State.REJECTED)
_ASSESSED = ("kind", "assessor", "assessed_on", "conclusion", "findings", "author_id")


def _values(row: Model, *names: str) -> Values:
    return {name: getattr(row, name) for name in names}


def note(instance: Listing, **_: object) -> None:
    if instance.state == Listing.State.LIVE:
        journal.note(
            "listed",
            id=instance.id,
            dataset=instance.dataset_id,
            slug=instance.resource.slug,
            values=_values(instance, *WORDING, "author_id", "published_on", "effective_on"),
            assessments={
                name: _values(getattr(instance, name), *_ASSESSED) for name in ("secrecy", "impact")
            },
        )


def _signed(values: Values) -> Values:
    return values | {"author_id": author(values["author_id"]).id}


@transaction.atomic
def replay(noted: dict[str, Any]) -> bool:
    resource = (
        Dataset.objects.filter(id=noted["dataset"])
        if noted["dataset"]
        else CredentialType.objects.filter(slug=noted["slug"])
    ).first()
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
