"""A small department, built through the same actions as real use. All its data is made up."""

import json
from datetime import timedelta
from functools import cached_property
from itertools import count

import pyotp
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.test import Client
from django.utils import timezone
from rest_framework.test import APIClient

from accounts.administration import staff
from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval
from accounts.factors.models import Factor
from accounts.membership import actions as organizations
from accounts.partner_admin import actions as partners
from accounts.partner_admin import platforms
from accounts.partners.models import Partner
from accounts.people import passwords
from accounts.people.models import User
from accounts.registration import actions as registration
from accounts.self_service import factors
from gateway.audit import log
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.roles import ADMINISTRATORS, Role
from release.access.grants import actions as grants
from release.access.grants.terms import parse_share
from release.data.datasets import actions as datasets
from release.data.datasets.models import Dataset
from release.data.drafts import actions as drafts
from release.data.registries import actions as registries
from release.data.registries.models import CredentialType
from release.data.uploads import Upload
from release.exits.publications import actions as publications
from release.exits.series import actions as standing
from release.operations.demo.records import credit_code, resident_id
from release.privacy.cost import Cost

PASSWORD = "correct horse battery"
PURPOSE = "资格核验"
COMMISSIONER, ENTERPRISE = "sci-tech-commissioner", "high-tech-enterprise"
SCHEMA = {
    "fields": [
        {"name": "age", "type": "integer", "constraints": {"required": True, "minimum": 20, "maximum": 80}},
        {
            "name": "field",
            "type": "string",
            "constraints": {"required": True, "enum": ["农业", "信息", "医药"]},
        },
    ]
}
ROWS = "age,field\n" + "".join(f"{25 + n % 40},{('农业', '信息', '医药')[n % 3]}\n" for n in range(300))


def fresh(item):
    return type(item).objects.get(pk=item.pk)


def run_jobs():
    """What a worker would do, here and now."""
    while job := Job.objects.filter(state=Job.State.QUEUED).order_by("created_at").first():
        jobs.run(job.id)


class World:
    def __init__(self):
        self.serials = count(1000)
        self.secrets = {}
        self.admin, self.security, self.auditor = self._first_accounts(*ADMINISTRATORS)

    def _first_accounts(self, *roles):
        """As `shuzha init` makes them. Nearly every test needs these, and `staff` costs far more."""
        users = [User.objects.get(username=username) for username in staff.create_first_accounts(roles)]
        for user in users:
            with transaction.atomic():
                passwords.replace(user, make_password(PASSWORD))
                log.record(user, "user.password_changed", user)
        return [fresh(user) for user in users]

    def _settle(self, user, one_time_password):
        registration.change_password(actor=user, current_password=one_time_password, new_password=PASSWORD)
        return fresh(user)

    def enrol(self, user):
        """Sets up a second factor, and returns the recovery codes. `api` and `portal` then give its code."""
        offer = factors.offer(fresh(user))
        code = pyotp.TOTP(offer.secret).at(timezone.now())
        return factors.enrol(actor=offer.user, ticket=offer.ticket, code=code, password=PASSWORD)

    def otp(self, user):
        """What a login adds for someone with a second factor, as if the last code were long past."""
        factor = Factor.objects.filter(user=user)
        return (
            {"otp": pyotp.TOTP(factor.get().secret).at(timezone.now())} if factor.update(last_step=0) else {}
        )

    def approve(self, target, by):
        approvals.approve(actor=by, approval=Approval.objects.get(target_id=target.pk, state="pending"))
        return fresh(target)

    def verify(self, target):
        """A person or a claim to an organization, by both administrators."""
        return self.approve(self.approve(target, self.admin), self.security)

    def staff(self, username, role, *more_roles):
        user, password = staff.create_staff(actor=self.admin, username=username, name=username, role=role)
        for other in more_roles:
            staff.propose_role(actor=self.admin, user=user, role=other)
        for proposal in user.rolerequest_set.all():
            self.approve(proposal, self.security)
        return self._settle(user, password)

    @cached_property
    def steward(self):
        return self._first_accounts(Role.STEWARD)[0]

    @cached_property
    def approver(self):
        return self._first_accounts(Role.APPROVER)[0]

    def person(self, username="person", *, id_number=None, verified=True):
        id_number = id_number or resident_id(next(self.serials), 1980)
        user = registration.register_person(
            username=username, password=PASSWORD, name="示例甲", id_number=id_number
        )
        return self.verify(user) if verified else user

    def organization(self, representative, code=None):
        membership = organizations.claim(
            actor=representative,
            organization_name="示例公司",
            kind="enterprise",
            credit_code=code or credit_code(next(self.serials)),
        )
        return self.verify(membership).organization

    def partner(self, name="示例平台", **more):
        partner, self.secrets[name] = partners.create_with_organization(
            actor=self.admin,
            name=name,
            organization_name=f"{name}的单位",
            kind="government",
            credit_code=credit_code(next(self.serials)),
            **more,
        )
        return partner

    def platform(self, name="示例交换平台"):
        """A confirmed exchange platform. `relaying_for(code)` gives it as one end department's caller."""
        partner = self.partner(name)
        platforms.propose_platform(actor=self.admin, partner=partner)
        return self.approve(partner, self.security)

    def dataset(self, slug="people", *, rows=ROWS, schema=SCHEMA, epsilon="5", delta="0", by=None, **more):
        datasets.create_dataset(
            actor=by or self.steward,
            slug=slug,
            title=slug.title(),
            upload=Upload(rows.encode()),
            schema=json.dumps(schema).encode(),
            total=Cost.parse(epsilon, delta),
            **more,
        )
        run_jobs()
        return Dataset.objects.get(slug=slug)

    def registry(self, rows, slug=COMMISSIONER, *, apply=True, **options):
        """`rows` is CSV text or a file's bytes. Returns the change."""
        upload = Upload(rows.encode() if isinstance(rows, str) else rows)
        kind = CredentialType.objects.get(slug=slug)
        change = registries.begin_import(actor=self.steward, kind=kind, upload=upload, **options)
        run_jobs()
        if apply:
            registries.apply(actor=self.steward, change=change)
            run_jobs()
        return fresh(change)

    def _terms(self, holder, terms):
        actor = self.admin if isinstance(holder, Partner) else holder
        expires_on = timezone.localdate() + timedelta(days=30)
        return {
            "actor": actor,
            "holder": holder,
            "purpose": PURPOSE,
            "basis": "法定职责",
            "expires_on": expires_on,
        } | terms

    def lookup_grant(self, partner, slug=COMMISSIONER, *, approved=True, **terms):
        kind = CredentialType.objects.get(slug=slug)
        grant = grants.apply_for_lookups(credential_type=kind, **self._terms(partner, terms))
        return self.approve(grant, self.approver) if approved else grant

    def dataset_grant(self, holder, dataset, epsilon="2", *, approved=True, **terms):
        grant = grants.apply_for_dataset(
            dataset=dataset, share=parse_share(epsilon), **self._terms(holder, terms)
        )
        return self.approve(grant, self.approver) if approved else grant

    def publication(
        self, dataset, *, until="published", by=None, method="laplace", epsilon="1", options=None
    ):
        """Walks a request as far as the state `until`."""
        publication = publications.request(
            actor=by or self.steward,
            dataset=fresh(dataset),
            method=method,
            cost=Cost.parse(epsilon),
            options=options or {},
            purpose="研究",
        )
        while publication.state != until:
            if publication.state == "computing":
                run_jobs()
            else:
                self.approve(publication, self.approver)
            publication = fresh(publication)
        return publication

    def series(self, dataset, *, by=None, epsilon="1", approved=True):
        """Once approved, its first edition is published."""
        question = {
            "dataset": fresh(dataset),
            "method": "laplace",
            "cost": Cost.parse(epsilon),
            "options": {},
        }
        series = standing.request(actor=by or self.steward, purpose="研究", pace="weekly", **question)
        if approved:
            self.approve(series, self.approver)
            run_jobs()
            self.approve(series.editions.get(), self.approver)
        return fresh(series)

    def draft(self, rows=ROWS, slug="drafted", **more):
        total, more = Cost.parse("5", "1e-6"), {"approximate_rows": 1000} | more
        draft = drafts.begin(
            actor=self.steward, slug=slug, title=slug, upload=Upload(rows.encode()), total=total, **more
        )
        run_jobs()
        return fresh(draft)

    def api(self, actor=None):
        """An API client that speaks English, with a real token."""
        client = APIClient(headers={"Accept-Language": "en"})
        client.default_format = "json"
        if isinstance(actor, Partner):
            sent = {"grant_type": "client_credentials", "client_id": actor.client_id}
            tokens = client.post(
                "/api/v1/oauth/token", sent | {"client_secret": self.secrets[actor.name]}
            ).json()
        elif actor:
            tokens = client.post(
                "/api/v1/auth/login", {"username": actor.username, "password": PASSWORD} | self.otp(actor)
            ).json()
        if actor:
            code = getattr(actor, "end_department", "")
            relayed = {"HTTP_X_END_DEPARTMENT": code} if code else {}
            client.credentials(HTTP_AUTHORIZATION=f"Bearer {tokens['access_token']}", **relayed)
        return client

    def portal(self, user=None):
        """A portal client that speaks English, logged in by the form."""
        client = Client(headers={"Accept-Language": "en"})
        if user:
            assert client.post("/login", {"username": user.username, "password": PASSWORD}).status_code == 302
            if otp := self.otp(user):
                assert client.post("/login/code", otp).status_code == 302
        return client
