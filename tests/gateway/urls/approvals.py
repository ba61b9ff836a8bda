from datetime import timedelta

from django.utils import timezone

from accounts.approvals import actions, chains, stand_ins
from accounts.approvals.models import Approval, Chain
from accounts.organizations.models import Appointment, Membership
from release.access.budgets.actions import propose_raise
from release.privacy.cost import Cost
from tests.gateway.urls.callers import (
    ADMIN,
    APPROVER,
    AUDITOR,
    DECIDERS,
    OTHER_ADMIN,
    OWNER,
    PARTNER,
    REASON,
    SECURITY,
    STEWARD,
    USERS,
    allow,
    page,
)

READERS = DECIDERS | AUDITOR
# `owner` administers an organization. The stand-in is between two members of another.
TABLE = {
    "/approvals": page(USERS),
    "/approvals/mine": page(USERS),
    "/approvals/vacant": page(USERS),
    "/approvals/{role_check}": page(ADMIN | SECURITY),
    "/approvals/{foreign_request}": page(APPROVER),
    "/approvals/{foreign_request}/hand-over": page(SECURITY),
    "/approvals/{returned_raise}/amend": page(STEWARD),
    "/approvals/chains": page(READERS),
    "/approvals/chains/new/grant": page(ADMIN),
    "/approvals/chains/{chain}": page(ADMIN),
    "/approvals/chains/{chain}/remove": allow(post=ADMIN),
    "/approvals/stand-ins": page(USERS),
    "/approvals/stand-ins/{stand_in}/end": allow(post=()),
    "/publications/{submitted}/amend": page(OWNER),
    "/api/v1/approvals": allow(get=DECIDERS | OWNER | OTHER_ADMIN),
    "/api/v1/approvals/mine": allow(get=USERS | PARTNER),
    "/api/v1/approvals/vacant": allow(get=USERS | PARTNER),
    "/api/v1/approvals/topics": allow(get=READERS),
    "/api/v1/approvals/chains": allow(get=READERS, post=ADMIN),
    "/api/v1/approvals/chains/{chain}/remove": allow(post=ADMIN),
    "/api/v1/approvals/stand-ins": allow(get=USERS | PARTNER, post=DECIDERS | OWNER | OTHER_ADMIN),
    "/api/v1/approvals/stand-ins/{stand_in}/end": allow(post=()),
    "/api/v1/approvals/{foreign_request}": allow(get=APPROVER),
    "/api/v1/approvals/{foreign_request}/hand-over": allow(post=SECURITY, body=REASON),
    "/api/v1/approvals/{returned_raise}/return": allow(post=APPROVER, body=REASON),
    "/api/v1/approvals/{returned_raise}/amend": allow(post=STEWARD),
    "/api/v1/approvals/{returned_raise}/withdraw": allow(post=STEWARD),
    "/api/v1/publications/{submitted}/return": allow(post=APPROVER, body=REASON),
    "/api/v1/publications/{submitted}/amend": allow(post=OWNER),
}


def objects(world, made):
    head, colleague = world.person("chain_head"), world.person("chain_member")
    organization = world.organization(head)
    Membership.objects.create(user=colleague, organization=organization, standing="verified")
    Appointment.objects.filter(membership__user=head, role="approver").delete()
    today = timezone.localdate()
    stand_in = stand_ins.name(
        actor=head,
        deputy=colleague.username,
        organization=organization,
        starts_on=today,
        ends_on=today + timedelta(days=1),
    )
    proposal = chains.propose(actor=world.admin, topic="grant", organization=True)
    actions.approve(actor=world.security, approval=proposal)
    grant = world.dataset_grant(colleague, made["dataset"], approved=False)
    # From here on it must meet none of the walk's other requests.
    Chain.objects.update(topic_name="budget_raise", from_epsilon="9")
    raised = propose_raise(actor=world.steward, dataset=made["dataset"], total=Cost.parse("6"), reason="不足")
    actions.send_back(actor=world.approver, approval=raised, reason="说明用途")
    return {
        "foreign_request": Approval.objects.get(target_id=grant.id),
        "returned_raise": raised,
        "chain": Chain.objects.get(),
        "stand_in": stand_in,
    }
