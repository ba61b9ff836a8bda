"""A bulletin of each kind, requested and approved as in real use."""

from collections.abc import Sequence
from decimal import Decimal

from django.utils import translation

from accounts.people.models import User
from release.data.datasets.models import Dataset
from release.exits.bulletins import actions, quotes
from release.exits.publications import actions as publications
from release.exits.publications.models import Publication
from release.privacy.cost import Cost

_SIZES = {"column": "从业人数", "bins": [20, 100, 300, 500]}
_REVENUE = {"measure": "sum", "of": "营业收入（万元）", "rows": ["市州"]}
OFFICIAL = {
    "title": "{year}年科技型企业主要指标（示例）",
    "tables": [
        {"title": "各市州营业收入", "unit": "万元", "pivot": _REVENUE | {"shares": True}},
        {
            "title": "各市州营业收入（按从业人数分）",
            "unit": "万元",
            "pivot": _REVENUE | {"columns": [_SIZES]},
        },
    ],
}


@translation.override("zh-hans")
def begin(steward: User, approvers: Sequence[User]) -> list[Publication]:
    """Leaves their jobs queued."""
    projects, firms = (Dataset.objects.get(slug=slug) for slug in ("demo-projects", "demo-firms"))
    yearly = actions.propose(actor=steward, dataset=projects)
    yearly |= {"title": "{year}年科技计划项目统计公报（示例）", "tables": yearly["tables"][:8]}
    begun = []
    for dataset, method, cost, options, deciders in (
        (projects, quotes.PRIVATE, Cost.parse("2", "1e-9"), yearly, approvers[:1]),
        (firms, quotes.OFFICIAL, Cost(Decimal(0)), OFFICIAL | {"year": yearly["year"]}, approvers),
    ):
        question = {"dataset": dataset, "method": method, "cost": cost, "options": options}
        begun.append(publications.request(actor=steward, purpose="示例：年度科技统计", **question))
        for decider in deciders:
            publications.approve(actor=decider, publication=begun[-1])
    return begun
