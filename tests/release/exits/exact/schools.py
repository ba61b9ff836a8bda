"""A made-up list of universities, laid out like the ministry's, and the steps that make it a public list."""

from release.data.datasets.models import Dataset
from tests.release.exits.exact.lists import two_approvers
from tests.release.exits.publications.calls import file
from tests.world import run_jobs

HEADER = "序号,学校名称,学校标识码,主管部门,所在地,办学层次,在校生数,备注"


def schools(count=40, more=""):
    rows = (
        f"{n + 1},示例大学{n:02},{4152010000 + n},{('教育部', '贵州省')[n % 2]},示例{n % 4}市,"
        f"{('本科', '专科')[n % 3 == 0]},{1000 + n},{'民办' * (n == 7)}\n"
        for n in range(count)
    )
    return f"示例高等学校名单\n{HEADER}\n{''.join(rows)}{more}"


def wider():
    title, _header, *rows = schools().splitlines()
    lines = (f"{row},{1950 + n},内部意见{n}" for n, row in enumerate(rows))
    return "\n".join([title, f"{HEADER},建校年份,评语", *lines])


class ListPage:
    def __init__(self, world, rows):
        self.portal = world.portal(world.steward)
        self.url = self.portal.post(
            "/new-dataset", {"about": "public", "slug": "schools", "file": file(rows)}
        ).url
        run_jobs()

    def send(self, **changed):
        shown = self.portal.get(self.url).context
        fields = [*shown["form"], *(row["use"] for row, _ in shown["rows"])]
        sent = {field.html_name: field.value() or "" for field in fields} | {"evidence": "教育部网站"}
        response = self.portal.post(self.url, sent | changed)
        run_jobs()
        return response


def agree(world):
    for approver in two_approvers(world):
        world.approve(Dataset.objects.get(slug="schools").current.declarations.first(), approver)


def public_list(world, rows=None, **changed):
    ListPage(world, rows or schools()).send(**changed)
    agree(world)
    return Dataset.objects.get(slug="schools")


def update(world, rows, query=""):
    world.portal(world.steward).post(f"/datasets/schools/upload{query}", {"file": file(rows)})
    run_jobs()
    return Dataset.objects.get(slug="schools").versions.first()
