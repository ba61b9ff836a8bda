"""Proposing, agreeing to and ending a declaration."""

from collections.abc import Collection
from dataclasses import replace

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.approvals.models import Approval
from accounts.people.models import User
from gateway.audit import log
from gateway.downloads import building
from gateway.errors import Conflict, Invalid, passes
from gateway.messages import Message
from gateway.roles import Role
from gateway.workflow import Transition, Workflow, refusing_duplicates
from release.access.listings.terms import check_not_assessed_against
from release.data.datasets import actions as datasets
from release.data.datasets.links import unit_fields
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import check_not_view, check_steward, ready_version
from release.exits.exact.columns import chosen, is_id_number
from release.exits.exact.models import Declaration, Ground
from release.exits.exact.permissions import check_may_revoke
from release.tables import fit

State = Declaration.State
WORKFLOW = Workflow(
    "declaration.",
    {
        "approved": Transition([State.PROPOSED], State.ACTIVE),
        "carried_on": Transition(Declaration.OPEN),
        "rejected": Transition([State.PROPOSED], State.REJECTED, logged=False),
        "revoked": Transition(Declaration.OPEN, State.REVOKED, Message("This declaration is already over.")),
    },
)


def check_unaltered(version: Version, names: Collection[str]) -> None:
    """The snapshot keeps no trace of what import changed, so such a column can never be served as exact."""
    altered = [
        Message(
            "“%(name)s”: %(clamped)s beyond its bounds, %(undeclared)s outside its categories, "
            "%(unreadable)s unreadable. First rows: %(rows)s.",
            rows=", ".join(map(str, column["first_rows"])),
            name=version.schema.label(column["name"]),
            clamped=column["clamped"] + column.get("outside", 0),
            **{key: column[key] for key in ("undeclared", "unreadable")},
        )
        for column in version.report["columns"]
        if column["name"] in names and fit.altered(column)
    ]
    if altered:
        message = Message(
            "Import changed values in these columns, so they are not exact. "
            "Leave them out, or import the data again with corrected values or a wider schema."
        )
        raise Conflict("altered_at_import", message, field="columns", details=altered)


@transaction.atomic
def propose(
    *,
    actor: User,
    dataset: Dataset,
    ground: str,
    evidence: str,
    columns: Collection[str],
    stands: bool = False,
) -> Declaration:
    check_steward(actor, dataset)
    check_not_view(dataset)
    check_not_assessed_against(dataset)
    version, schema = ready_version(dataset), dataset.schema
    if ground == Ground.NON_PERSONAL and any(map(is_id_number, unit_fields(schema))):
        message = Message("Each row belongs to an ID number, so this is personal data.")
        raise Invalid("personal_data", message, field="ground")
    if schema.is_list and ground != Ground.PUBLIC:
        raise Invalid(
            "is_a_list", Message("A public list has no grants, so declare it public."), field="ground"
        )
    if stands and not schema.is_list:
        message = Message(
            "Only the declaration of a file uploaded as a public list can stand for later ones."
        )
        raise Invalid("not_a_list", message, field="stands")
    names = chosen(schema, columns, phones=True)
    check_unaltered(version, names)
    message = Message("This version has a declaration already. Revoke that one first.")
    with refusing_duplicates(Conflict("already_declared", message)):
        declaration = Declaration.objects.create(
            version=version, ground=ground, evidence=evidence, columns=names, stands=stands
        )
    terms = {"ground": ground, "columns": names} | ({"stands": True} if stands else {})
    log.record(actor, "declaration.proposed", declaration, dataset=dataset.slug, **terms)
    approvals.submit(FIRST, declaration, requester=actor, summary=str(declaration))
    return declaration


def declare_list(actor: User, dataset: Dataset, evidence: str, stands: bool, **_: object) -> None:
    names = [field.name for field in dataset.schema.fields]
    propose(
        actor=actor, dataset=dataset, ground=Ground.PUBLIC, evidence=evidence, columns=names, stands=stands
    )


def follow_version(dataset: Dataset, **_: object) -> None:
    """Only the latest can stand, so that none comes back after its successor was revoked."""
    latest = Declaration.objects.filter(version__dataset=dataset).first()
    if not (latest and latest.stands and latest.is_lapsed and passes(check_not_assessed_against, dataset)):
        return
    # An approver who holds it is waiting for the dataset, and will find that it has lapsed.
    locked = Declaration.objects.select_for_update(skip_locked=latest.state == State.PROPOSED)
    if declaration := locked.filter(id=latest.id, state__in=Declaration.OPEN).first():
        known = {field.name for field in declaration.version.schema.fields}
        declaration.version = version = ready_version(dataset)
        # A list gains a column only with a file that two approvers have passed.
        declaration.columns += [field.name for field in version.schema.fields if field.name not in known]
        facts = {"dataset": dataset.slug, "version": version.id, "columns": declaration.columns}
        WORKFLOW.take(None, declaration, "carried_on", **facts)


def decisions(declaration: Declaration) -> list[Approval]:
    """The first approval, and the second once it has been asked for."""
    return list(Approval.objects.filter(target_id=declaration.id))


def _check_may_take_effect(declaration: Declaration) -> None:
    if declaration.is_lapsed:
        message = Message(
            "A newer version has been imported. Reject this, and ask for a declaration of that one."
        )
        raise Conflict("version_replaced", message)
    check_not_assessed_against(declaration.dataset)


def _put_in_force(actor: User, declaration: Declaration) -> None:
    _check_may_take_effect(declaration)
    datasets.confirm(actor=actor, dataset=declaration.dataset)
    declaration.approval = approvals.latest(declaration, SECOND)
    WORKFLOW.take(actor, declaration, "approved", columns=declaration.columns)


@transaction.atomic
def revoke(*, actor: User, declaration: Declaration, reason: str) -> None:
    check_may_revoke(actor, declaration)
    approvals.check_reason(reason)
    WORKFLOW.begin(declaration, "revoked")
    approvals.withdraw(declaration)
    declaration.reason = reason
    WORKFLOW.take(actor, declaration, "revoked")
    building.forget(declaration.id)


FIRST = Kind(
    name="declaration",
    title=_("Agree to exact sharing (first of two)"),
    role=Role.APPROVER,
    model=Declaration,
    page="declaration",
    approve=lambda actor, declaration: _check_may_take_effect(declaration),
    reject=lambda actor, declaration, reason: WORKFLOW.move(declaration, "rejected", reason=reason),
)
SECOND = replace(
    FIRST,
    follows=FIRST,
    name="declaration_second",
    title=_("Agree to exact sharing (second of two)"),
    approve=_put_in_force,
)
