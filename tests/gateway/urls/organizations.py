from datetime import timedelta

from django.utils import timezone

from accounts.membership import delegation, joining, units
from tests.gateway.urls.callers import ADMIN, COLLEAGUE, OTHER_ADMIN, OWNER, USERS, VERIFIED, allow, page
from tests.units import seat

MEMBERS = OWNER | COLLEAGUE
NAME, ROLE = {"name": "新单元"}, {"role": "agent"}
INVITEE = {"name": "示例乙", "account": "someone"}

TABLE = {
    "/organizations": page(USERS),
    "/organizations/acting": allow(post=MEMBERS, body={"organization": "{organization}"}),
    "/organizations/directory": page(VERIFIED),
    "/organizations/invitations/{invitation}": allow(post=COLLEAGUE, body={"accept": ""}),
    "/organizations/members/{plain_membership}": page(MEMBERS),
    "/organizations/members/{agent_membership}": page(OWNER),
    "/organizations/members/{agent_membership}/change": allow(post=OWNER, body={"end": ""}),
    "/organizations/{organization}": page(MEMBERS),
    "/organizations/{other_organization}": page(OTHER_ADMIN),
    "/organizations/{organization}/join": page(VERIFIED),
    "/organizations/{empty_unit}/change": page(OWNER),
    "/organizations/{organization}/units/new": page(OWNER),
    "/organizations/{organization}/invitations": page(OWNER),
    "/organizations/{empty_unit}/invitations/{invitation}/cancel": allow(post=OWNER),
    "/api/v1/me/memberships": allow(get=USERS),
    "/api/v1/me/invitations": allow(get=USERS),
    "/api/v1/me/invitations/{invitation}/accept": allow(post=COLLEAGUE),
    "/api/v1/me/invitations/{invitation}/decline": allow(post=COLLEAGUE),
    "/api/v1/organizations/directory": allow(get=VERIFIED),
    "/api/v1/organizations/in-care": allow(get=ADMIN),
    "/api/v1/organizations/claims": allow(post=USERS),
    "/api/v1/organizations/{organization}": allow(get=MEMBERS),
    "/api/v1/organizations/{organization}/units": allow(get=VERIFIED, post=OWNER, body=NAME),
    "/api/v1/organizations/{empty_unit}/rename": allow(post=OWNER, body=NAME),
    "/api/v1/organizations/{empty_unit}/dissolve": allow(post=OWNER),
    "/api/v1/organizations/{organization}/members": allow(get=OWNER),
    "/api/v1/organizations/{organization}/join": allow(post=VERIFIED),
    "/api/v1/organizations/{organization}/invitations": allow(get=OWNER, post=OWNER, body=INVITEE),
    "/api/v1/organizations/{empty_unit}/invitations/{invitation}/cancel": allow(post=OWNER),
    "/api/v1/memberships/{plain_membership}/delegate": allow(post=OWNER, body=ROLE | {"until": "{soon}"}),
    "/api/v1/memberships/{agent_membership}/withdraw": allow(post=OWNER, body=ROLE),
    "/api/v1/memberships/{plain_membership}/appoint": allow(post=OWNER),
    "/api/v1/memberships/{plain_membership}/end": allow(post=MEMBERS),
}


def objects(world, made):
    owner, colleague, organization = made["owner"], made["colleague"], made["organization"]
    empty = units.add_unit(actor=owner, parent=organization, name="空单元")
    agent = seat(world.person("data_officer"), organization).memberships.get()
    delegation.delegate(
        actor=owner, membership=agent, role="agent", until=timezone.localdate() + timedelta(1)
    )
    return {
        "empty_unit": empty,
        "plain_membership": colleague.memberships.get(),
        "agent_membership": agent,
        "invitation": joining.invite(
            actor=owner, organization=empty, name=colleague.name, account="colleague"
        ),
    }
