"""Something for a person to see, and to withdraw, under "Who asked about me?"."""

from datetime import timedelta

from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval
from accounts.partners.models import Partner
from accounts.people.models import User
from release.access.grants import actions as grants
from release.access.grants.models import Basis, Grant
from release.access.subjects import consents
from release.access.subjects.models import Petition
from release.access.subjects.permissions import ME, subject_for
from release.data.registries.actions import credential_type_named
from release.data.suppression.models import Part
from release.exits.lookups import actions
from release.oversight.subject_rights import requests

CREDENTIAL, PURPOSE = "sci-tech-commissioner", "科技人才贷款资格核验"


def add_consented_lookup(person: User, *, admin: User, approver: User, partner: Partner) -> Grant:
    """The registry must be loaded."""
    grant = grants.apply_for_lookups(
        actor=admin,
        holder=partner,
        credential_type=credential_type_named(CREDENTIAL),
        purpose=PURPOSE,
        basis_kind=Basis.CONSENT,
        basis="示例：申请人本人同意",
        scenario="示例：受理贷款申请时核验申请人资格",
        use_scope="示例：贷款受理人员",
        sharing_method="interface",
        head_agreed=True,
        expires_on=timezone.localdate() + timedelta(days=365),
    )
    approvals.approve(actor=approver, approval=Approval.objects.get(target_id=grant.id))
    subject = subject_for(person, ME)
    consents.decide(actor=person, subject=subject, grant=grant, given=True)
    asked = {"type": subject.type, "id": subject.number}
    actions.look_up(actor=partner, credential=CREDENTIAL, subject=asked, purpose=PURPOSE)
    return grant


def ask_for_correction(person: User) -> Petition:
    """Left waiting for the approver."""
    return requests.submit(
        actor=person,
        subject=subject_for(person, ME),
        kind=Petition.Kind.CORRECTION,
        parts=[Part.REGISTRIES],
        details="示例：本人的服务地区已调整，请予更正。",
    )
