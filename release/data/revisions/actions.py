from dataclasses import replace

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.levels import check_reason
from accounts.approvals.models import Approval
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import Role
from gateway.translation import say, stored_problem
from gateway.workflow import lock
from release.data.datasets import links, schemas
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_not_view, check_steward, ready_version
from release.data.revisions.models import Revision
from release.tables import revising
from release.tables.descriptor import check_descriptor, describe, load_json, parse_schema
from release.tables.links import keyed_by_unit
from release.tables.schema import Schema


def check_may_revise(actor: User, dataset: Dataset) -> None:
    check_steward(actor, dataset)
    check_not_view(dataset)
    ready_version(dataset)
    if dataset.schema.is_list:
        raise Conflict("is_a_list", Message("A public list gains columns from a file that has them."))


def _check(dataset: Dataset, schema: Schema) -> None:
    schemas.check(dataset, schema)
    if not revising.differences(dataset.schema, schema):
        raise revising.refuse("This is the schema that the dataset has already.")


def _parse(actor: User, dataset: Dataset, content: bytes) -> Schema:
    descriptor = check_descriptor(load_json(content))
    if isinstance(privacy := descriptor.get("privacy"), dict) and (
        privacy.get("public") or privacy.get("list")
    ):
        raise revising.refuse("A revision cannot make anything public. That takes a declaration.")
    schema, _parent = links.schema_for(actor, dataset.slug, descriptor)
    if dataset.schema.unit:  # A link to it may have named the unit that its steward's file leaves out.
        schema = keyed_by_unit(schema)
    if schema.approximate_rows == dataset.schema.approximate_rows:  # So it does not undo a later figure.
        schema = replace(schema, approximate_rows=None)
    return schemas.of_today(schema)


def waiting(dataset: Dataset) -> Approval | None:
    proposed = Approval.objects.filter(kind_name=REVISION.name, target_id__in=dataset.revisions.values("id"))
    return proposed.filter(approvals.UNDECIDED).first()


@transaction.atomic
def propose(*, actor: User, dataset: Dataset, schema: bytes, reason: str) -> Approval:
    """It takes the place of one that is still undecided."""
    check_may_revise(actor, dataset)
    check_reason(reason)
    for earlier in dataset.revisions.filter(version=None).select_for_update(of=["self"]):
        approvals.withdraw(earlier)
    lock(dataset)
    revised = _parse(actor, dataset, schema)
    _check(dataset, revised)
    revision = Revision.objects.create(
        dataset=dataset, before=dataset.descriptor, after=describe(revised), reason=reason
    )
    log.record(actor, "dataset.revision_proposed", dataset, reason=reason)
    return approvals.submit(REVISION, revision, requester=actor, summary=str(revision))


def _apply(actor: User, revision: Revision) -> None:
    dataset = revision.dataset
    lock(dataset)
    _check(dataset, schemas.of_today(parse_schema(revision.after)))
    revision.before, revision.version = dataset.descriptor, schemas.begin(dataset, revision.after)
    revision.save()


def _facts(revision: Revision) -> Facts:
    said = revising.differences(parse_schema(revision.before), parse_schema(revision.after))
    facts: Facts = [
        (_("Dataset"), revision.dataset.title),
        *((_("What changes"), say(sentence)) for sentence in said),
        (_("Reason"), revision.reason),
    ]
    if version := revision.version:
        problem = stored_problem(version.problem)
        facts.append((_("Outcome"), problem["detail"] if problem else version.status_title))
    return facts


REVISION = Kind(
    name="schema_revision",
    title=_("Revise a schema"),
    advice=_(
        "Bounds and categories are public, so check that none was copied from someone's row. "
        "The budget and the grants carry on, and no existing grant covers a new column."
    ),
    role=Role.APPROVER,
    model=Revision,
    facts=_facts,
    approve=_apply,
)
