"""Lists the demo's datasets and registries, by the same assessments and approval as real use."""

from collections.abc import Iterable

from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.people.models import User
from gateway import identifiers
from release.access.listings.models import Assessment, DataClass, Frequency, Resource, SharingClass
from release.data.datasets.models import Dataset
from release.exits.catalogue import actions
from release.operations.demo.records import credit_code

SHARED = {
    "provider": "示例省科学技术厅",
    "provider_code": credit_code(2, prefix="11"),
    "classification": "部门信息资源/科技",
    "scope": "省、市、县三级政府部门及其委托的研究机构",
}
STATISTICS = {"purpose": "科技发展规划、政策研究与评估", "update_frequency": Frequency.QUARTERLY}
LOOKUPS = {
    "purpose": "政策申报资格核验",
    "update_frequency": Frequency.MONTHLY,
    "abstract": "生成的示例名录。按证件号码或代码逐一核验是否具备该资质，不提供整份名单。",
}


def list_resources(*, steward: User, approver: User, resources: Iterable[Resource]) -> None:
    """A registry of organizations is shared unconditionally, and the rest on conditions."""
    for serial, resource in enumerate(resources, 1):
        for kind in Assessment.Kind:
            actions.assess(
                actor=steward,
                resource=resource,
                kind=kind,
                assessor="示例评估小组",
                assessed_on=timezone.localdate(),
                conclusion=Assessment.Conclusion.MAY_SHARE,
                findings="生成的示例数据，不涉及国家秘密和真实的个人信息。",
            )
        wording = SHARED | (STATISTICS if isinstance(resource, Dataset) else LOOKUPS)
        if isinstance(resource, Dataset):
            if resource.slug in ("demo-firms", "demo-institutions"):
                wording["data_class"] = DataClass.ORGANIZATIONS
        elif resource.subject_type == identifiers.USCC:
            wording["sharing_class"] = SharingClass.UNCONDITIONAL
        listing = actions.propose(actor=steward, resource=resource, code=f"DEMO/{serial:06}", **wording)
        approvals.approve(actor=approver, approval=approvals.pending(actions.LISTING, listing))
