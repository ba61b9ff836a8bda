"""Listing a resource, for the tests of any area that needs one listed."""

from django.utils import timezone

from release.access.listings.models import Assessment
from release.data.registries.models import CredentialType
from release.exits.catalogue import actions
from tests.gateway.helpers import CREDIT_CODE
from tests.world import COMMISSIONER

WORDING = {
    "classification": "科技",
    "abstract": "示例摘要",
    "provider": "示例省科学技术厅",
    "provider_code": CREDIT_CODE,
    "scope": "省级部门",
    "purpose": "规划研究",
}
NOT_SHARED = {"sharing_class": "not_shared", "legal_basis": "《示例法》第九条"}


def registry(slug=COMMISSIONER):
    return CredentialType.objects.get(slug=slug)


def assess(world, resource, kinds=Assessment.Kind.values, *, by=None, **changes):
    outcome = {
        "assessor": "保密办",
        "assessed_on": timezone.localdate(),
        "conclusion": "may_share",
        "findings": "",
    }
    for kind in kinds:
        actions.assess(actor=by or world.steward, resource=resource, kind=kind, **outcome | changes)


def propose(world, resource, *, by=None, **wording):
    wording = WORDING | {"code": f"307/{resource.slug}"} | wording
    return actions.propose(actor=by or world.steward, resource=resource, **wording)


def listed(world, resource, **wording):
    assess(world, resource)
    return world.approve(propose(world, resource, **wording), world.approver)


def schema_of(*titles):
    """A schema whose columns c0, c1, … have these titles, and a row that fits it."""
    bounds = {"minimum": 0, "maximum": 9}
    fields = [
        {"name": f"c{n}", "title": title, "type": "integer", "constraints": bounds}
        for n, title in enumerate(titles)
    ]
    rows = ",".join(field["name"] for field in fields) + "\n" + ",".join("1" for _ in fields) + "\n"
    return {"schema": {"fields": fields}, "rows": rows}
