"""A public list and a roster, made by the same actions and approvals as real use."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl
from django.db import models
from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval
from accounts.partners.models import Partner
from accounts.people.models import User
from release.access.subjects import consents
from release.data.datasets.models import Dataset
from release.exits.exact import actions as declarations
from release.exits.exact.models import Declaration, Ground
from release.exits.rosters import actions as rosters
from release.exits.rosters.models import Roster

CONSENTING = 200


def _agree(approvers: Sequence[User], *targets: models.Model) -> None:
    for approver, target in zip(approvers, targets, strict=True):
        due = Approval.objects.get(target_id=target.pk, state=Approval.State.PENDING)
        approvals.approve(actor=approver, approval=due)


def declare(dataset: Dataset, columns: list[str], approvers: Sequence[User]) -> Declaration:
    declaration = declarations.propose(
        actor=dataset.steward,
        dataset=dataset,
        ground=Ground.PUBLIC,
        evidence="示例：名单已在门户网站“通知公告”栏目公示",
        columns=columns,
    )
    _agree(approvers, declaration, declaration)
    return declaration


def declare_firms(firms: Dataset, approvers: Sequence[User]) -> Declaration:
    """Who the firms are is public. Their revenue and staff stay under the budget."""
    return declare(firms, ["统一社会信用代码", "企业名称", "市州", "领域"], approvers)


def add_roster(
    experts: Dataset, rows: pl.DataFrame, *, admin: User, partner: Partner, approvers: Sequence[User]
) -> Roster:
    """The last of the experts in `rows` have consented on paper."""
    today = timezone.localdate()
    roster = rosters.apply(
        actor=admin,
        holder=partner,
        dataset=experts,
        columns=["姓名", "市州", "职称", "领域"],
        purpose="项目评审专家遴选",
        scenario="示例：为市级科技项目评审抽取异地专家",
        use_scope="示例：项目评审组织人员",
        sharing_method="interface",
        head_agreed=True,
        basis="示例：专家本人同意",
        expires_on=today + timedelta(days=365),
    )
    _agree(approvers, roster.grant, roster)
    numbers = enumerate(rows["身份证号"].tail(CONSENTING), start=1)
    lines = [(row, number, f"示例同意书-{row:04}", today.isoformat()) for row, number in numbers]
    consents.record(actor=experts.steward, grant=roster.grant, lines=lines)
    return roster
