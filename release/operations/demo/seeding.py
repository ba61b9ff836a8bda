"""Fills an empty installation by the same actions, approvals and jobs as real use."""

import json
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import polars as pl
from django.conf import settings
from django.db import models
from django.utils import timezone, translation

from accounts.administration import staff
from accounts.approvals import actions as approvals
from accounts.membership import actions as organizations
from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from accounts.people.models import User
from accounts.registration import actions as registration
from gateway.errors import Conflict
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.messages import Message
from gateway.roles import Role
from release.access.grants import actions as grants
from release.data.datasets import actions as datasets
from release.data.datasets.models import Dataset
from release.data.registries import actions as registries
from release.data.registries.models import CredentialType
from release.data.uploads import Upload
from release.exits.publications import actions as publications
from release.operations.demo import archives, bulletins, exact, sources, sso
from release.operations.demo.federation import train_together
from release.operations.demo.listings import list_resources
from release.operations.demo.organizations import found_university
from release.operations.demo.records import Generator, Table, credit_code
from release.operations.demo.subjects import add_consented_lookup, ask_for_correction
from release.operations.demo.surveys import open_survey
from release.privacy.cost import Cost
from release.tables.writing import to_csv

EXPERTS, PROJECTS, FIRMS, COMMISSIONERS, CERTIFICATES = 30_000, 24_000, 20_000, 6_000, 4_000
CONTRACTS = 3_000
LINKED = ["demo-institutions", "demo-experts", "demo-projects"]
PURPOSE = "政策申报资格核验"
BASIS = "示例：履行法定职责"
GENERATED = "生成的示例数据，不对应任何真实的个人或单位。Generated records; nobody in them is real."


def work_until(done: Callable[[], bool]) -> None:
    """Runs jobs here, far cheaper than a process for each. Nobody watches yet, so none is held back."""
    while not done():
        if not (job := Job.objects.filter(state=Job.State.QUEUED).order_by("created_at").first()):
            raise Conflict("demo_failed", Message("The demo's own data could not be loaded."))
        with translation.override(settings.LANGUAGE_CODE):
            jobs.run(job.id)


def _bring(item: Any, state: str) -> None:
    work_until(type(item).objects.filter(pk=item.pk, state=state).exists)
    item.refresh_from_db()


class Seeder:
    def __init__(self) -> None:
        self.logins: dict[str, dict[str, str]] = {}
        self.users: dict[str, User] = {}

    def _approve_all(self, decider: str) -> None:
        for approval in approvals.awaiting(self.users[decider]):
            approvals.approve(actor=self.users[decider], approval=approval)

    def _add_staff(self) -> None:
        for username, password in staff.create_first_accounts(tuple(Role)).items():
            self.logins[username] = {"username": username, "password": password}
        # Real rows need two approvers.
        admin, self.users["security"] = (
            User.objects.get(username="admin"),
            User.objects.get(username="security"),
        )
        _, password = staff.create_staff(
            actor=admin, username="approver2", name="approver2", role=Role.APPROVER
        )
        self.logins["approver2"] = {"username": "approver2", "password": password}
        self._approve_all("security")
        User.objects.update(must_change_password=False)
        self.users = {user.username: user for user in User.objects.all()}

    def _add_public(self, commissioners: pl.DataFrame, certificates: pl.DataFrame) -> None:
        for username, row in (("person", 0), ("org_admin", 1)):
            self.logins[username] = {"username": username, "password": secrets.token_urlsafe(15)}
            identity = {"id_number": commissioners["身份证号"][row], "name": commissioners["姓名"][row]}
            self.users[username] = registration.register_person(**self.logins[username], **identity)
        code, name = certificates.row(0)[:2]
        organizations.claim(
            actor=self.users["org_admin"], organization_name=name, kind="enterprise", credit_code=code
        )
        self._approve_all("admin")
        self._approve_all("security")
        self.users = {user.username: user for user in User.objects.all()}

    def _add_dataset(self, slug: str, title: str, table: Table) -> models.Model:
        return datasets.create_dataset(
            actor=self.users["steward"],
            slug=slug,
            title=title,
            description=GENERATED,
            upload=Upload(to_csv(table.rows)),
            schema=json.dumps(table.descriptor).encode(),
            total=Cost.parse("10", "1e-6"),
        )

    def _add_registries(self, lists: dict[str, pl.DataFrame]) -> None:
        steward = self.users["steward"]
        changes = [
            registries.begin_import(
                actor=steward, kind=CredentialType.objects.get(slug=slug), upload=Upload(to_csv(rows))
            )
            for slug, rows in lists.items()
        ]
        for change in changes:
            _bring(change, "preview")
            registries.apply(actor=steward, change=change)
        for change in changes:
            _bring(change, "applied")

    def _add_partner(self) -> tuple[Partner, str]:
        admin = self.users["admin"]
        partner, secret = partners.create_with_organization(
            actor=admin,
            name="示例政策兑现平台",
            organization_name="示例市政务服务中心",
            kind="institution",
            credit_code=credit_code(1, prefix="12"),
        )
        terms: dict[str, Any] = {"basis": BASIS, "expires_on": timezone.localdate() + timedelta(days=365)}
        terms |= {
            "scenario": "示例：科技政策的制定与兑现",
            "use_scope": "示例：本单位业务处室",
            "sharing_method": "interface",
            "head_agreed": True,
        }
        for kind in CredentialType.objects.all():
            grants.apply_for_lookups(
                actor=admin, holder=partner, credential_type=kind, purpose=PURPOSE, per_minute=600, **terms
            )
        terms |= {"share": Cost.parse("3", "1e-7"), "purpose": "科技发展规划研究"}
        for dataset in Dataset.objects.all():
            grants.apply_for_dataset(actor=admin, holder=partner, dataset=dataset, **terms)
        for name, slugs in (("person", LINKED), ("org_admin", ["demo-experts"])):
            for dataset in Dataset.objects.filter(slug__in=slugs):
                grants.apply_for_dataset(
                    actor=self.users[name], holder=self.users[name], dataset=dataset, **terms
                )
        self._approve_all("approver")
        return partner, secret

    def _add_prefectures(self) -> list[Partner]:
        return [
            partners.create_with_organization(
                actor=self.users["admin"],
                name=f"示例{city}市科技业务系统",
                organization_name=f"示例{city}市科技局",
                kind="government",
                credit_code=credit_code(serial, prefix="11"),
            )[0]
            for serial, city in enumerate("甲乙丙", 1)
        ]

    def _request(self, actor: User | Partner, slug: str, purpose: str) -> Any:
        dataset = Dataset.objects.get(slug=slug)
        return publications.request(
            actor=actor,
            dataset=dataset,
            method="bayes",
            cost=Cost.parse("1", "1e-9"),
            options={},
            purpose=purpose,
        )

    def seed(self) -> dict[str, Any]:
        """Returns what `demo.json` holds, less the URL."""
        generator = Generator(timezone.localdate())
        experts, firms = generator.experts(EXPERTS), generator.firms(FIRMS)
        commissioners = generator.commissioners(experts.rows, COMMISSIONERS)
        certificates = generator.certificates(firms.rows, CERTIFICATES)

        self._add_staff()
        approvers = self.users["approver"], self.users["approver2"]
        # A table is linked to one that is ready, so they are loaded in this order.
        institutions = generator.institutions()
        _bring(self._add_dataset("demo-institutions", "依托单位名录（示例）", institutions), "ready")
        exact.declare(Dataset.objects.get(slug="demo-institutions"), institutions.rows.columns, approvers)
        people = self._add_dataset(
            "demo-experts", "科技专家库（示例）", generator.employed(experts, institutions)
        )
        versions = [self._add_dataset("demo-firms", "科技型企业（示例）", firms)]
        self._add_public(commissioners, certificates)
        projects = generator.projects(experts.rows, PROJECTS).linked(
            "负责人身份证号", "demo-experts", "身份证号"
        )
        _bring(people, "ready")
        versions.append(self._add_dataset("demo-projects", "科技计划项目（示例）", projects))
        admin, security, steward, person = (
            self.users[name] for name in ("admin", "security", "steward", "person")
        )
        self._add_registries({"sci-tech-commissioner": commissioners, "high-tech-enterprise": certificates})
        for version in versions:
            _bring(version, "ready")
        resources: list[Any] = [*Dataset.objects.all(), *CredentialType.objects.all()]
        list_resources(steward=steward, approver=approvers[0], resources=resources)
        partner, secret = self._add_partner()
        for bulletin in bulletins.begin(steward, approvers):
            _bring(bulletin, "review")
        exact.declare_firms(Dataset.objects.get(slug="demo-firms"), approvers)
        exact.add_roster(
            Dataset.objects.get(slug="demo-experts"),
            experts.rows,
            admin=admin,
            partner=partner,
            approvers=approvers,
        )
        archives.fill(
            steward=steward,
            approver=approvers[0],
            partner=partner,
            people=commissioners["身份证号"][:400].to_list(),
            organizations=certificates["统一社会信用代码"][:200].to_list(),
        )

        publication = self._request(steward, "demo-experts", "示例：全省科技人才结构分析")
        self._approve_all("approver")
        _bring(publication, "review")
        self._approve_all("approver")
        # Left waiting, so that the approver has something to decide.
        self._request(partner, "demo-firms", "示例：企业研发投入分析")
        sso.add_business_system(
            admin=admin,
            security=security,
            partner=partner,
            applicant=self.users["org_admin"],
        )
        _, university = found_university(verifiers=(admin, security), visitor=person)
        add_consented_lookup(person, admin=admin, approver=approvers[0], partner=partner)
        ask_for_correction(person)
        open_survey(steward=steward, approver=approvers[0], partner=partner)
        train_together(steward=steward, approver=approvers[0], partners=self._add_prefectures())
        _bring(
            self._add_dataset(
                sources.SLUG, "技术合同登记（示例）", contracts := generator.contracts(CONTRACTS)
            ),
            "ready",
        )
        sources.follow(contracts.rows, admin=admin, security=security, steward=steward, wait_until=work_until)

        subjects = {
            "sci-tech-commissioner": {"type": "resident_id", "id": commissioners["身份证号"][0]},
            "high-tech-enterprise": {"type": "uscc", "id": certificates["统一社会信用代码"][0]},
        }
        return {
            "second_approver": self.logins.pop("approver2"),
            "university": university,
            "users": self.logins,
            "partner": {"client_id": partner.client_id, "client_secret": secret},
            "message_key": partners.message_key_of(partner, secret),
            "lookups": [
                {"credential": slug, "subject": who, "purpose": PURPOSE} for slug, who in subjects.items()
            ],
        }
