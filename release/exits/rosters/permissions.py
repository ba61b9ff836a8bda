from django.db.models import QuerySet

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Conflict, Forbidden
from gateway.messages import Message
from release.access.grants.permissions import in_force, visible_grants
from release.access.listings.terms import check_shared
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_not_view
from release.exits.exact.columns import is_id_number
from release.exits.rosters.models import Outdated, Roster


def visible_rosters(actor: User | Partner) -> QuerySet[Roster]:
    rosters = Roster.objects.select_related("grant__dataset", "grant__user", "grant__partner__organization")
    return rosters.filter(grant__in=visible_grants(actor))


def check_names_people(dataset: Dataset) -> None:
    check_not_view(dataset)
    schema = dataset.schema
    if schema.unit is None or not is_id_number(schema.field(schema.unit)):
        message = Message(
            "A roster needs a dataset whose unit is an ID number, for consent is given under that."
        )
        raise Conflict("not_about_people", message, field="dataset")


def check_may_read(actor: User | Partner, roster: Roster) -> None:
    if not in_force(actor).filter(id=roster.grant_id).exists():
        raise Forbidden(
            "no_grant", Message("Only its holder reads a roster, and only while the grant is in force.")
        )
    if roster.approval_id is None:
        raise Conflict(
            "second_approval_needed", Message("Real rows need a second approver, who has not agreed yet.")
        )
    check_shared(roster.dataset)
    check_not_outdated(roster.dataset)
    kept = {"", *(field.name for field in roster.dataset.schema.fields)}
    if not roster.fields or roster.grant.region_column not in kept:
        message = Message(
            "A column that this roster cannot do without has been dropped. Apply for a new one."
        )
        raise Conflict("column_dropped", message)


def check_not_outdated(dataset: Dataset) -> None:
    if Outdated.objects.filter(version=dataset.current_id).exists():
        message = Message(
            "A restore lost this dataset's latest version. Its rosters cannot be read until its steward "
            "uploads it again."
        )
        raise Conflict("dataset_behind", message)
