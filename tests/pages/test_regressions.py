"""From a synthetic release to a verdict on the true rows, in Chinese."""

from playwright.sync_api import expect

from release.data.datasets.models import Dataset
from release.ledger.models import Charge
from tests.journeys.test_guides import figure
from tests.release.exits.queries.test_regressions import staff

QUOTE = "查看开销与精度"


def test_a_finding_is_checked_from_its_release_and_then_with_ones_own_coefficients(world, visit):
    release = world.publication(staff(world), method="bayes", epsilon="3")
    Dataset.objects.update(title="科技人员（示例）")
    visitor = visit(world.steward, f"/publications/{release.id}")
    visitor.sees("会得出虚假的效应")
    visitor.follow("核验回归结论")
    visitor.fill({"回归公式": "工时～年龄＋性别", "隐私开销 ε": "4"})
    visitor.press(QUOTE)
    visitor.sees("性别")
    visitor.fill({"回归公式": "工时～年龄＋市州"})
    visitor.press(QUOTE)
    visitor.sees("市州[贵阳]")
    assert Charge.objects.count() == 1
    visitor.press("消耗 ε 4，获取结果")
    figure(visitor, "regression", "您的结论")
    assert "系数" in visitor.download("CSV").decode()

    visitor.press("再核验一个")
    visitor.fill({"您探索过的发布": "—", "隐私开销 ε": "4", "您自己的系数": "年龄＝0.5\n市州[遵义] = -4"})
    visitor.press(QUOTE)
    expect(visitor.page.locator("#result .badge")).to_have_text(["成立", "方向相反"])
    visitor.look()
    assert Charge.objects.count() == 2
