from django.db.models import QuerySet

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role
from release.exits.federation.models import Party, Run

STAFF = (Role.STEWARD, Role.APPROVER, Role.AUDITOR)


def _parts(actor: User | Partner) -> QuerySet[Party]:
    """A platform that relays for a department is not the party."""
    is_itself = isinstance(actor, Partner) and not actor.end_department
    return Party.objects.filter(partner=actor.id) if is_itself else Party.objects.none()


def visible_runs(actor: User | Partner) -> QuerySet[Run]:
    runs = Run.objects.select_related("population", "requester")
    if isinstance(actor, Partner):
        return runs.filter(id__in=_parts(actor).values("run"))
    if actor.roles & {Role.APPROVER, Role.AUDITOR}:
        return runs
    return runs.filter(requester=actor) if Role.STEWARD in actor.roles else runs.none()


def party_of(actor: User | Partner, run: Run) -> Party:
    if party := _parts(actor).filter(run=run).first():
        return party
    raise Forbidden("not_a_party", Message("Only the run's parties may do this."))


def check_may_withdraw(actor: User | Partner, run: Run) -> None:
    if actor != run.requester and Role.APPROVER not in actor.roles:
        raise Forbidden("forbidden", Message("Only the requester or an approver may withdraw this run."))


def check_may_download(actor: User | Partner, run: Run) -> None:
    if actor != run.requester and Role.APPROVER not in actor.roles:
        party_of(actor, run)
