"""Which levels a request must pass. They are fixed when it is sent in."""

from decimal import Decimal

from accounts.approvals.kinds import Topic, Traits
from accounts.approvals.models import Approval, Chain, Level
from accounts.organizations.models import ANCESTORS, Organization, OrgRole
from accounts.organizations.permissions import organizations_of
from accounts.partners.models import Partner
from accounts.people.models import Standing, User
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Actor

Tier = Level.Tier


def _applies(chain: Chain, subtype: str, traits: Traits) -> bool:
    grades = [grade for grade, _label in chain.topic.grades]
    if chain.from_grade and traits.grade and grades.index(traits.grade) < grades.index(chain.from_grade):
        return False
    if chain.from_epsilon and traits.epsilon is not None and traits.epsilon < Decimal(chain.from_epsilon):
        return False
    return chain.subtype.casefold() in ("", subtype.strip().casefold())


def chain_for(topic: Topic, subtype: str, traits: Traits) -> Chain:
    """All the chains that apply, as one. So asking for more never means passing fewer levels."""
    in_force = Chain.objects.filter(in_force=True, topic_name=topic.name)
    applying = [Chain(), *(chain for chain in in_force if _applies(chain, subtype, traits))]
    return Chain(**{name: max(getattr(chain, name) for chain in applying) for name in Chain.LEVELS})


def _organization_of_system(partner: Partner) -> Organization | None:
    if not partner.end_department:
        return partner.organization
    return Organization.objects.filter(credit_code=partner.end_department, standing=Standing.VERIFIED).first()


def applicants_place(applicant: Actor, named: Organization | None) -> Organization | None:
    """Their lowest unit within `named`. Acting for nobody, or for the top, skips no level."""
    if not isinstance(applicant, User):
        return named or (_organization_of_system(applicant) if isinstance(applicant, Partner) else None)
    places = list(organizations_of(applicant).select_related(ANCESTORS).order_by("name", "id"))
    if named:
        places = [place for place in places if named in place.lineage] or [named]
    elif len({place.root for place in places}) > 1:
        raise Invalid(
            "organization_required",
            Message(
                "Your organization must approve this, and you belong to several. Choose the one you act for."
            ),
        )
    return max(places, key=lambda place: len(place.lineage), default=None)


def _applicants_levels(chain: Chain, place: Organization | None, is_staff: bool) -> list[Level]:
    if not (chain.unit or chain.organization) or (place is None and is_staff):
        return []
    levels = []
    if place and place.parent_id and chain.unit:
        levels.append(Level(tier=Tier.UNIT, role=OrgRole.APPROVER, organization=place))
    if chain.organization or not levels:
        levels.append(Level(tier=Tier.ORGANIZATION, role=OrgRole.APPROVER, organization=place and place.root))
    return levels


def last_level(approval: Approval, traits: Traits) -> Level:
    """The kind's own, unsaved. A second approval has no other."""
    kind, place = approval.kind, approval.organization
    level = Level(approval=approval, position=1, is_last=True, tier=Tier.DEPARTMENT, role=kind.role)
    if kind.org_role and place:
        level.tier = Tier.UNIT if place.parent_id else Tier.ORGANIZATION
        level.role, level.organization = kind.org_role, place
    elif not kind.role:
        raise ValueError(f"A request of the kind {kind.name} needs an organization.")
    level.in_person = traits.in_person or (approval.topic is None and level.in_department)
    return level


def plan(approval: Approval, applicant: Actor, traits: Traits) -> list[Level]:
    """Unsaved levels. Where a chain goes through an organization, it also settles the approval's."""
    topic, last = approval.topic, last_level(approval, traits)
    chain = chain_for(topic, approval.subtype, traits) if topic else Chain()
    if (chain.unit or chain.organization) and last.in_department:
        approval.organization = applicants_place(applicant, traits.organization or approval.organization)
    levels = [
        *_applicants_levels(chain, approval.organization, bool(applicant.roles)),
        *(Level(tier=Tier.DEPARTMENT, role=role) for role in chain.staff_roles),
        last,
    ]
    for position, level in enumerate(levels, 1):
        level.approval, level.position = approval, position
    return levels
