"""A university, its schools and a laboratory, with roles handed down through them."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval
from accounts.membership import actions, delegation, joining, units
from accounts.organizations.models import Organization, OrgRole
from accounts.people.models import User
from accounts.registration import actions as registration
from release.operations.demo.records import credit_code, resident_id

# Past every serial in the generated registries.
FIRST_SERIAL = 90_000
PEOPLE = {"rector": "示例校长", "dean": "示例院长", "lab_head": "示例主任", "researcher": "示例研究员"}


def _verify(verifiers: tuple[User, User], target_id: UUID) -> None:
    for verifier in verifiers:
        waiting = Approval.objects.get(target_id=target_id, state=Approval.State.PENDING)
        approvals.approve(actor=verifier, approval=waiting)


def _bring_in(by: User, user: User, unit: Organization, *roles: str, days: int = 0) -> None:
    invitation = joining.invite(actor=by, organization=unit, name=user.name, account=user.username)
    joining.accept(actor=user, invitation=invitation)
    membership, until = user.memberships.get(organization=unit), timezone.localdate() + timedelta(days)
    for role in roles:
        delegation.delegate(actor=by, membership=membership, role=role, until=until)


def found_university(
    *, verifiers: tuple[User, User], visitor: User
) -> tuple[Organization, dict[str, dict[str, str]]]:
    """Returns the laboratory and the new logins. `visitor` is left with an invitation to answer."""
    logins = {name: {"username": name, "password": secrets.token_urlsafe(15)} for name in PEOPLE}
    users = []
    for serial, (username, name) in enumerate(PEOPLE.items(), FIRST_SERIAL):
        user = registration.register_person(
            **logins[username], name=name, id_number=resident_id(serial, 1975)
        )
        _verify(verifiers, user.id)
        users.append(User.objects.get(id=user.id))
    rector, dean, head, researcher = users
    claim = actions.claim(
        actor=rector,
        organization_name="示例理工大学",
        kind="institution",
        credit_code=credit_code(FIRST_SERIAL),
    )
    _verify(verifiers, claim.id)
    university = Organization.objects.get(id=claim.organization_id)
    school = units.add_unit(actor=rector, parent=university, name="信息学院")
    units.add_unit(actor=rector, parent=university, name="农学院")
    _bring_in(rector, dean, school, *OrgRole, days=730)
    laboratory = units.add_unit(actor=dean, parent=school, name="数据安全实验室")
    _bring_in(dean, head, laboratory, OrgRole.ADMIN, OrgRole.APPROVER, days=365)
    _bring_in(head, researcher, laboratory)
    joining.apply(actor=researcher, organization=school, note="示例：兼任学院科研秘书")
    joining.invite(actor=head, organization=laboratory, name=visitor.name, account=visitor.username)
    return laboratory, logins
