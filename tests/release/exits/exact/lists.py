"""A made-up list of experts, and the steps that share it exactly."""

from datetime import timedelta

from django.utils import timezone

from accounts.partners.models import Partner
from accounts.people.models import User
from release.exits.exact import actions as declarations
from release.exits.rosters import actions as rosters
from release.operations.demo.records import resident_id
from tests.world import fresh

FIELDS, PROVINCES = ["农业", "信息", "医药"], ["贵州", "四川", "北京"]
SCHEMA = {
    "fields": [
        {"name": "身份证号", "role": "identifier", "format": "resident_id"},
        {"name": "姓名", "role": "identifier"},
        {"name": "手机", "role": "identifier"},
        {"name": "年龄", "type": "integer", "constraints": {"minimum": 20, "maximum": 80}},
        {"name": "领域", "constraints": {"enum": FIELDS}},
        {"name": "省份", "constraints": {"enum": PROVINCES}},
    ],
    "privacy": {"unit": "身份证号"},
}
PEOPLE = [
    (resident_id(n, 1980), f"专家{n:02}", f"1380000{n:04}", 70 - n, FIELDS[n % 3], PROVINCES[n // 3 % 3])
    for n in range(36)
]
SHARED = ["姓名", "领域", "省份"]


def as_csv(people):
    return "身份证号,姓名,手机,年龄,领域,省份\n" + "".join(",".join(map(str, each)) + "\n" for each in people)


def experts(world, slug="experts", people=PEOPLE):
    return world.dataset(slug, rows=as_csv(people), schema=SCHEMA)


def two_approvers(world):
    return world.approver, User.objects.filter(username="second").first() or world.staff("second", "approver")


def propose(world, dataset, columns=SHARED, ground="public"):
    return declarations.propose(
        actor=world.steward, dataset=fresh(dataset), ground=ground, evidence="厅网站公示", columns=columns
    )


def declare(world, dataset, *terms, approvers=None):
    declaration = propose(world, dataset, *terms)
    for approver in approvers or two_approvers(world):
        declaration = world.approve(declaration, approver)
    return declaration


def apply_for_roster(world, holder, dataset, **terms):
    usual = {
        "columns": SHARED,
        "purpose": "评审专家遴选",
        "basis": "本人同意",
        "expires_on": timezone.localdate() + timedelta(days=30),
    }
    actor = world.admin if isinstance(holder, Partner) else holder
    return rosters.apply(actor=actor, holder=holder, dataset=dataset, **usual | terms)


def open_roster(world, holder, dataset, *, approvers=None, **terms):
    roster = apply_for_roster(world, holder, dataset, **terms)
    first, second = approvers or two_approvers(world)
    world.approve(roster.grant, first)
    return world.approve(roster, second)
