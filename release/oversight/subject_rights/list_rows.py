"""A person's rows in public lists. Only the name finds them, so an approver tells each from a namesake's."""

from uuid import UUID

import polars as pl
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.organizations.permissions import organizations_of
from accounts.people.models import User
from gateway.jobs import actions as jobs
from gateway.journal.rules import Rule, Values
from gateway.policies import Exempt, Why
from gateway.roles import Role
from release.access.subjects.models import Petition
from release.data.datasets import erasure, list_tokens, snapshots
from release.data.suppression.models import Part
from release.exits.exact.models import NamedRow
from release.oversight.subject_rights import requests

_JOB = "subject.erase_list_row"


def ask(petition: Petition) -> None:
    """Once for each row of each list, however many versions have it."""
    if petition.organization_id or Part.DATASETS not in petition.parts:
        return
    for version in erasure.of_lists():
        dataset, rows = version.dataset, snapshots.contents(version).rows
        name = list_tokens.of_name(dataset.slug, petition.identity["name"])
        for row in list_tokens.of_rows(rows.filter(list_tokens.naming(dataset.slug, rows, [name]))):
            with transaction.atomic():
                named, is_new = NamedRow.objects.get_or_create(
                    petition=petition, dataset=dataset, row=row, name=name
                )
                if is_new:
                    approvals.submit(NAMED_ROW, named, requester=petition.requester, summary=dataset.title)


def are_undecided(petition: Petition) -> bool:
    rows = NamedRow.objects.filter(petition=petition).values("id")
    return Approval.objects.filter(approvals.UNDECIDED, target_id__in=rows).exists()


def _cells(named: NamedRow) -> Facts:
    for version in erasure.of_lists().filter(dataset=named.dataset):
        rows = snapshots.contents(version).rows
        for row in rows.filter(list_tokens.about(rows, [named.row])).cast(pl.String).head(1).to_dicts():
            return [(version.schema.label(name), cell) for name, cell in row.items()]
    return []


def _facts(named: NamedRow) -> Facts:
    petition = named.petition
    return [
        (_("Who asks for deletion"), petition.identity and petition.identity["name"]),
        (
            _("Their organizations"),
            ", ".join(each.full_name for each in organizations_of(petition.requester)),
        ),
        (_("What the subject says"), petition.details),
        (_("Public list"), named.dataset.title),
        *_cells(named),
    ]


def _go_on(actor: User, named: NamedRow, reason: str = "") -> None:
    if not are_undecided(named.petition):
        jobs.enqueue(requests.ERASE_JOB, named.petition_id)


def _remove(actor: User, named: NamedRow) -> None:
    named.is_theirs = True
    named.save()
    _suppress(NamedRow.objects.none(), {}, {"row": named.row, "name": named.name})
    jobs.enqueue(_JOB, named.id)
    _go_on(actor, named)


def _suppress(rows: QuerySet[NamedRow], key: Values, values: Values) -> int:
    """The row stays out of later files, and one that has the name in a new row is held."""
    for token in (values["row"], values["name"]):
        requests.suppress(token, [Part.DATASETS])
    for named in rows:
        approvals.withdraw(named)
    return rows.filter(is_theirs=False).update(is_theirs=True)


def _erase(named_id: UUID, progress: jobs.Progress) -> None:
    erasure.erase_from_lists()


NAMED_ROW = Kind(
    name="list_row",
    title=_("Remove a person's row from a public list"),
    advice=_(
        "This person's deletion has been approved, and this row has their name. If it is theirs, approve: "
        "it leaves every version, and later files. If it is a namesake's, or the law requires it to stay "
        "public, reject and say so. The subject reads your reason."
    ),
    role=Role.APPROVER,
    model=NamedRow,
    facts=_facts,
    approve=_remove,
    reject=_go_on,
)
MANIFEST = [
    NAMED_ROW,
    # If it fails, the request's own job sweeps the lists before it closes the request.
    jobs.Kind(_JOB, run=_erase, give_up=lambda named_id: None),
    Rule(NamedRow, ("row", "name"), only=lambda named: named.is_theirs, apply=_suppress),
    Exempt(
        NamedRow, erasure="It holds keyed tokens alone.", retention=Why.RECORD, reconciliation=Why.NO_RESULT
    ),
]
