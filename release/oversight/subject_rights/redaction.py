"""People type their name and number into requests, and staff quote them in their reasons."""

import re
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from accounts.approvals.models import Approval, Level
from release.access.subjects.models import Petition

_ID_NUMBER = r"\d{17}[\dXx]|\d{15}"


def _strike_from_reasons(petition: Petition) -> None:
    """The rest of a reason stays, as the record of the decision."""
    firm, person = petition.organization, petition.requester
    own = [firm.credit_code] if firm else [person.name, person.phone]
    naming = re.compile("|".join([_ID_NUMBER, *map(re.escape, filter(None, own))]))
    with_reasons: list[QuerySet[Any]] = [
        Petition.objects.filter(id=petition.id),
        Approval.objects.filter(target_id=petition.id),
        Level.objects.filter(approval__target_id=petition.id),
    ]
    for rows in with_reasons:
        for id, reason in list(rows.values_list("id", "reason")):
            if naming.search(reason or ""):
                rows.filter(id=id).update(reason=naming.sub("***", reason))


def forget_words(token: str, *, just_deleted: bool = False) -> None:
    """Of the subject's closed requests that were sent before a deletion of theirs was carried out."""
    closed = Petition.objects.filter(subject=token).exclude(state__in=Petition.OPEN)
    if not just_deleted:
        done = Petition.objects.filter(subject=token, kind=Petition.Kind.DELETION, state=Petition.State.DONE)
        closed = closed.filter(Exists(done.filter(closed_at__gte=OuterRef("created_at"))))
    for petition in closed.select_related("requester", "organization"):
        _strike_from_reasons(petition)
    closed.update(details="", outcome="")
