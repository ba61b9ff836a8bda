import numpy as np
import polars as pl

from release.exits.publications.models import Draw
from tests.world import fresh

KINDS = ["青年项目", "面上项目", "重点项目"]
SCHEMA = {
    "fields": [
        {"name": "类别", "type": "string", "constraints": {"required": True, "enum": KINDS}},
        {"name": "年限", "type": "integer", "constraints": {"required": True, "minimum": 1, "maximum": 5}},
        {"name": "金额", "type": "number", "constraints": {"required": True, "minimum": 0, "maximum": 2000}},
    ]
}


def projects(size=1500):
    random = np.random.default_rng(1)
    kind = random.choice(3, size, p=[0.5, 0.42, 0.08])
    years = 1 + kind + random.integers(3, size=size)
    amount = (np.array([8, 14, 55])[kind] * years * random.lognormal(0, 0.3, size)).round(1)
    return pl.DataFrame({"类别": np.array(KINDS)[kind], "年限": years, "金额": amount.clip(0, 2000)})


def test_the_approver_reads_which_totals_and_groups_are_off(world, visit):
    true = projects()
    publication = world.publication(world.dataset(rows=true.write_csv(), schema=SCHEMA), until="review")
    approver = visit(world.approver, f"/publications/{publication.id}")
    approver.sees("“金额”的合计在发布结果中为")
    assert f"{true['金额'].sum():,.0f}" in approver.page.locator("#amounts").inner_text()
    assert "是真实值的" in approver.page.locator("#group-means .badge").first.inner_text()
    approver.sees("会改变的分析结论")
    approver.look()

    # Reviews that were stored before these tables existed have none of their keys.
    draw = fresh(publication).draw
    newer = {"amounts", "group_means", "conclusions", "faults", "misleads"}
    older = {key: value for key, value in draw.comparison.items() if key not in newer}
    Draw.objects.filter(id=draw.id).update(comparison=older)
    approver.page.reload()
    approver.sees("真实数据与发布结果逐列对比")
    assert not approver.page.locator("#amounts").count()
