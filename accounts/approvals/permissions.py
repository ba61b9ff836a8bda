"""Who may see and decide a request: as a check of one person, a list of requests, and a list of people."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from operator import or_

from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone

from accounts.approvals.deputies import DECIDING_ORG_ROLES
from accounts.approvals.kinds import KINDS
from accounts.approvals.models import Approval, Level, Party, StandIn
from accounts.approvals.states import too_late
from accounts.organizations.models import Appointment, Organization, OrgRole
from accounts.organizations.permissions import organizations_of, reaching, roots_of, with_units
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit.log import end_department_of
from gateway.errors import Conflict, Forbidden, passes
from gateway.messages import Message
from gateway.roles import Actor, Role
from gateway.workflow import require

DECIDERS = (Role.ADMIN, Role.SECURITY, Role.APPROVER)
RECENT = 10
IN_DEPARTMENT = Q(tier=Level.Tier.DEPARTMENT)


def own_ids(user: User, *, in_department: bool = True) -> list[str]:
    """The user, and each partner system whose secret they have had or whose organization they belong to.

    Belonging does not count at the organization's own levels, which are there to decide its requests.
    """
    partners = set(Partner.objects.filter(secret_holders=user))
    roots = list(roots_of(user)) if in_department else []
    if roots:
        trees = with_units(Organization.objects.filter(id__in=[root.id for root in roots]))
        partners |= set(Partner.objects.filter(organization__in=trees))
    # A request that a platform relays names its end department by credit code.
    return [user.actor_id, *(partner.actor_id for partner in partners), *(root.credit_code for root in roots)]


def holders(level: Level) -> QuerySet[User]:
    """Those who hold its role in their own name, whatever their part in the request."""
    if level.in_department:
        return User.objects.filter(held_roles__role=level.role, is_active=True)
    if level.organization is None:
        return User.objects.none()
    appointments = reaching(level.organization).filter(role=level.role)
    if level.tier == Level.Tier.UNIT and not level.is_last:
        # Otherwise two people at the top could pass a request that its unit never saw.
        appointments = appointments.exclude(membership__organization__parent=None)
    return User.objects.filter(id__in=appointments.values("membership__user"))


def _levels_of(user: User) -> Q:
    """`holders`, seen from the person."""
    held = [IN_DEPARTMENT & Q(role__in=user.roles)]
    appointments = Appointment.objects.in_force().filter(membership__user=user)
    places = list(
        appointments.values_list("role", "membership__organization", "membership__organization__parent")
    )
    for role in {role for role, _place, _parent in places}:
        for at_root in (True, False):
            if tops := [place for name, place, parent in places if name == role and (not parent) == at_root]:
                reached = Q(role=role, organization__in=with_units(Organization.objects.filter(id__in=tops)))
                held.append(reached & ~Q(tier=Level.Tier.UNIT, is_last=False) if at_root else reached)
    return reduce(or_, held)


def _in_force(**which: object) -> list[StandIn]:
    found = StandIn.objects.filter(state=StandIn.State.ACTIVE, ends_on__gte=timezone.localdate(), **which)
    found = found.select_related("principal", "deputy", "organization")
    return [stand_in for stand_in in found if stand_in.status == StandIn.State.ACTIVE]


def _lent_levels(stand_in: StandIn) -> Q:
    scope = IN_DEPARTMENT & Q(role=Role.APPROVER)
    if stand_in.organization_id:
        scope = Q(organization__in=with_units(Organization.objects.filter(id=stand_in.organization_id)))
    return scope & Q(in_person=False) & _levels_of(stand_in.principal)


def _stand_ins_at(level: Level) -> list[StandIn]:
    """`_lent_levels`, seen from the level."""
    if level.in_person or (level.in_department and level.role != Role.APPROVER):
        return []
    root = level.organization.root if level.organization else None
    return _in_force(organization=root, principal__in=holders(level))


def check_not_own(actor: User, approval: Approval, *, in_department: bool = True) -> None:
    own = own_ids(actor, in_department=in_department)
    if approval.parties.filter(part=Party.Part.INTERESTED, actor_id__in=own).exists():
        raise Forbidden("own_request", Message("Nobody decides their own request. Another person must."))


def _check_no_part(user: User, level: Level) -> None:
    check_not_own(user, level.approval, in_department=level.in_department)
    party = level.approval.parties.filter(actor_id=user.actor_id).exclude(level=level).first()
    if party and party.part == Party.Part.EARLIER:
        message = Message("You gave the first approval. Another must give the second.")
        raise Forbidden("second_person_needed", message)
    if party:
        message = Message(
            "One level of this request was decided by you or in your name. Another must decide this."
        )
        raise Forbidden("second_person_needed", message)
    if user == kept_for_last(level):
        message = Message(
            "You alone can give the final decision on this request, so another must decide this level."
        )
        raise Forbidden("second_person_needed", message)


def kept_for_last(level: Level) -> User | None:
    """Whoever alone can give an organization's final decision. Deciding this level would leave nobody to."""
    if level.is_last or level.in_department or not level.approval.kind.org_role:
        return None
    last = level.approval.levels.get(is_last=True)
    able = list(islice((user for user in holders(last) if passes(_check_no_part, user, last)), 2))
    return able[0] if len(able) == 1 else None


def _without_part(user: User) -> Q:
    """`_check_no_part`, but for `kept_for_last`, as a filter on levels."""

    def barred(in_department: bool) -> Exists:
        own = own_ids(user, in_department=in_department)
        return Exists(Party.objects.filter(approval=OuterRef("approval"), actor_id__in=own))

    return (IN_DEPARTMENT & ~barred(True)) | (~IN_DEPARTMENT & ~barred(False))


def _principals(deputy: User, level: Level) -> list[User]:
    return [stand_in.principal for stand_in in _stand_ins_at(level) if stand_in.deputy == deputy]


def _check_pending(approval: Approval) -> None:
    require(approval.state == Approval.State.PENDING, too_late(approval))


def check_may_decide(actor: User, approval: Approval) -> User | None:
    """Returns the principal, if it is as their stand-in that the actor may."""
    level = approval.level
    in_own_name = holders(level).filter(id=actor.id).exists()
    principals = [] if in_own_name else _principals(actor, level)
    if not in_own_name and not principals:
        if approval.levels.filter(_levels_of(actor)).exists():
            _check_pending(approval)
            _check_no_part(actor, level)
            raise Conflict("other_level", Message("This request now waits for: %(level)s.", level=str(level)))
        raise Forbidden("role_required", Message("This needs the role: %(roles)s.", roles=level.role_title))
    _check_pending(approval)
    _check_no_part(actor, level)
    principal = next((user for user in principals if passes(_check_no_part, user, level)), None)
    if principals and not principal:
        message = Message(
            "The person whom you stand in for has a part in this request, so another must decide."
        )
        raise Forbidden("principal_barred", message)
    return principal


def deciders(level: Level) -> Iterator[User]:
    """Everyone who could decide it now. Lazy, so that asking whether there is anyone is quick."""
    for user in holders(level):
        if passes(_check_no_part, user, level):
            yield user
    for stand_in in _stand_ins_at(level):
        both = (stand_in.principal, stand_in.deputy)
        if all(passes(_check_no_part, user, level) for user in both):
            yield stand_in.deputy


def with_levels(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    return approvals.prefetch_related(Prefetch("levels", Level.objects.select_related("organization")))


def awaiting(user: User | Partner) -> QuerySet[Approval]:
    if not isinstance(user, User):
        return Approval.objects.none()
    lent = [_lent_levels(each) & _without_part(each.principal) for each in _in_force(deputy=user)]
    due = Level.objects.filter(
        reduce(or_, lent, _levels_of(user)), _without_part(user), state=Level.State.PENDING
    )
    addressed = [name for name, kind in KINDS.items() if kind.org_role]
    early = due.filter(~IN_DEPARTMENT, is_last=False, approval__kind_name__in=addressed)
    due = due.exclude(id__in=[each.id for each in early if not passes(check_may_decide, user, each.approval)])
    return with_levels(Approval.objects.filter(state=Approval.State.PENDING, id__in=due.values("approval")))


def check_has_inbox(actor: User | Partner) -> None:
    if isinstance(actor, User) and (
        actor.roles.intersection(DECIDERS)
        or Appointment.objects.in_force().filter(membership__user=actor, role__in=DECIDING_ORG_ROLES).exists()
        or _in_force(deputy=actor)
        or Level.objects.filter(IN_DEPARTMENT, state__in=Level.State.values, role__in=actor.roles).exists()
    ):
        return
    raise Forbidden("role_required", Message("You hold no role that decides requests."))


def _own_kinds(actor: Actor) -> Q:
    return Q(kind_name__in=[name for name, kind in KINDS.items() if kind.role in actor.roles])


def _remit(actor: Actor) -> Q:
    """Their role's own kinds, and whatever has reached a level of theirs."""
    remit = _own_kinds(actor)
    if not isinstance(actor, User):
        return remit
    held = reduce(or_, map(_lent_levels, _in_force(deputy=actor)), _levels_of(actor))
    return remit | Q(Exists(Level.objects.filter(held, approval=OuterRef("id"), opened_at__isnull=False)))


def within_remit(actor: Actor) -> QuerySet[Approval]:
    return Approval.objects.filter(_remit(actor))


def lately_decided(user: User) -> QuerySet[Approval]:
    """Those at which the user decided a level, or that were closed under one of their staff roles."""
    decided = Party.objects.filter(actor_id=user.actor_id, level__isnull=False).order_by("-id")[:RECENT]
    closed = Approval.objects.filter(_own_kinds(user)).exclude(decider_id="").order_by("-decided_at")[:RECENT]
    ids = [*decided.values_list("approval", flat=True), *closed.values_list("id", flat=True)]
    latest = F("decided_at").desc(nulls_first=True)
    return with_levels(within_remit(user).filter(id__in=ids).order_by(latest))[:RECENT]


def _asked_by(actor: Actor) -> Q:
    return Q(requester_id=actor.actor_id, end_department=end_department_of(actor))


def requested_by(actor: Actor) -> QuerySet[Approval]:
    """The latest revision of each, newest first."""
    later = Approval.objects.filter(case=OuterRef("case"), created_at__gt=OuterRef("created_at"))
    return with_levels(Approval.objects.filter(_asked_by(actor), ~Exists(later)).order_by("-created_at"))


def visible(actor: Actor) -> QuerySet[Approval]:
    return Approval.objects.filter(_remit(actor) | _asked_by(actor))


def is_requester(actor: Actor, approval: Approval) -> bool:
    return (actor.actor_id, end_department_of(actor)) == (approval.requester_id, approval.end_department)


def may_read_reasons(actor: Actor, approval: Approval) -> bool:
    return not approval.kind.confidential or approval.kind.role in actor.roles


def vacancies(user: User | Partner) -> QuerySet[Level]:
    """Levels that nobody can decide, for those who can appoint someone or hand them over."""
    found = Level.objects.filter(state=Level.State.PENDING, is_vacant=True).order_by("opened_at")
    if not isinstance(user, User):
        return found.none()
    if user.roles.isdisjoint([Role.ADMIN, Role.SECURITY]):
        found = found.filter(organization__in=organizations_of(user, OrgRole.ADMIN))
    return found.select_related("approval", "organization")
