"""The demo's partner as a business system, at the address where the manual's example listens."""

from copy import copy

from accounts.approvals import actions as approvals
from accounts.organizations.permissions import organizations_of
from accounts.partners.models import Partner
from accounts.people.models import User
from accounts.sso import registering, submitting
from accounts.sso.models import Scope

EXAMPLE = "http://127.0.0.1:9100"
PROJECT = "项目申报"


def add_business_system(*, admin: User, security: User, partner: Partner, applicant: User) -> None:
    registration = registering.propose(
        actor=admin,
        partner=partner,
        description="示例：先按 docs/reference/api/single-sign-on.md 在本机运行 system.py，再从这里进入。",
        home_url=f"{EXAMPLE}/",
        redirect_uris=[f"{EXAMPLE}/callback"],
        scopes=[Scope.PROFILE, Scope.ORGANIZATION, Scope.REQUESTS],
        request_types=[PROJECT],
    )
    approvals.approve(actor=security, approval=approvals.pending(registering.REGISTRATION, registration))
    person = copy(applicant)
    person.acting_for = organizations_of(applicant).first()
    submitting.submit(
        actor=partner,
        person=person,
        reference="DEMO-0001",
        type=PROJECT,
        title="示例：耐盐碱水稻育种",
        details=[{"name": "申请经费", "value": "80 万元"}, {"name": "实施期限", "value": "2 年"}],
    )
