from django.utils.translation import gettext_lazy as _

from accounts.approvals.kinds import KINDS, TOPICS
from accounts.approvals.models import Level

AREAS = [(170, "approval", _("Approvals"))]
ACTIONS = {
    "approval.approved": _("Request approved"),
    "approval.rejected": _("Request rejected"),
    "approval.read": _("Request opened"),
    "approval.passed": _("Request passed one level"),
    "approval.returned": _("Request returned"),
    "approval.amended": _("Request changed"),
    "approval.withdrawn": _("Request withdrawn"),
    "approval.moved": _("Vacant level passed upward"),
    "chain.proposed": _("Approval chain proposed"),
    "chain.changed": _("Approval chain changed"),
    "stand_in.named": _("Stand-in named"),
    "stand_in.ended": _("Stand-in ended"),
}
DETAILS = {
    "requester": _("Requester"),
    "level": _("Approval level"),
    "tier": _("Decided within"),
    "for": _("On behalf of"),
    "revision": _("Revision"),
    "adds": _("Chain added"),
    "removes": _("Chain removed"),
    "topic_name": _("For requests of"),
    "subtype": _("Only for this request type"),
    "from_grade": _("From this data grade up"),
    "from_epsilon": _("From this ε up"),
    "chain:unit": _("An approver of the applicant's unit"),
    "chain:organization": _("An approver of the applicant's organization"),
    "chain:steward": _("A data steward of the department"),
    "chain:security": _("A security administrator of the department"),
    "approvers": _("Further approvers of the department"),
    "deputy": _("Stand-in"),
    "starts_on": _("First day"),
    "ends_on": _("Last day"),
}
VALUES = {
    "approval:kind": lambda name: KINDS[name].title if name in KINDS else None,
    "topic_name": lambda name: TOPICS[name].title if name in TOPICS else None,
    "from_grade": lambda grade: dict(pair for topic in TOPICS.values() for pair in topic.grades).get(grade),
    "tier": Level.Tier.choices,
}
OBJECTS = {
    "approval": _("Approval"),
    "chain": _("Approval chain"),
    "chainchange": _("Change of an approval chain"),
    "standin": _("Stand-in"),
}
