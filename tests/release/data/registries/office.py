"""A steward and a partner, each at their own end of the API. All the subjects are made up."""

import io
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from unittest import mock

import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, connection

from release.data.registries.models import CredentialType
from release.operations.demo.records import credit_code, resident_id
from tests.world import COMMISSIONER, PURPOSE, run_jobs

ANN, BO, CAI = "11010519491231002X", resident_id(1, 1980), resident_id(2, 1981)
FIRM = credit_code(1)
PEOPLE = "身份证号,起始日期,截止日期,撤销日期,服务地区,证书编号,姓名"
FIRMS = "统一社会信用代码,发证日期,证书编号,企业名称,撤销日期"


def table(*rows, header=PEOPLE):
    """Short rows are filled with blanks."""
    return "".join(f"{row}{',' * (header.count(',') - row.count(','))}\n" for row in (header, *rows))


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def as_file(content):
    return SimpleUploadedFile("名单.csv", content.encode() if isinstance(content, str) else content)


def refusal(response):
    return response.status_code, response.json().get("code")


def counted(change):
    return {outcome: count for outcome, count in change["counts"].items() if count}


@contextmanager
def clock_at(moment):
    with mock.patch("django.utils.timezone.now", return_value=datetime.fromisoformat(moment)):
        yield


@contextmanager
def failing_to_write(value):
    """The database refuses any write that holds this text."""

    def refuse(execute, sql, params, *more):
        if ("INSERT" in sql or "EXECUTE" in sql) and value in str(params):
            raise DatabaseError("refused")
        return execute(sql, params, *more)

    with connection.execute_wrapper(refuse):
        yield


class Office:
    def __init__(self, world, slug=COMMISSIONER, **terms):
        self.world, self.slug, self.terms = world, slug, terms
        self.steward = world.api(world.steward)
        self.url = f"/api/v1/registries/{slug}"

    @cached_property
    def grant(self):
        terms = {"per_minute": 10**6, "per_day": 10**6} | self.terms
        return self.world.lookup_grant(
            self.world.partner(f"平台{next(self.world.serials)}"), self.slug, **terms
        )

    @cached_property
    def partner(self):
        return self.world.api(self.grant.partner)

    def send(self, content, **options):
        return self.steward.post(f"{self.url}/imports", {"file": as_file(content), **options}, "multipart")

    def settled(self, change):
        run_jobs()
        return self.steward.get(f"/api/v1/imports/{change['id']}").json()

    def preview(self, content, **options):
        response = self.send(content, **options)
        assert response.status_code == 202, response.json()
        return self.settled(response.json())

    def step(self, change, name):
        return self.steward.post(f"/api/v1/imports/{change['id']}/{name}")

    def choose(self, change, **choices):
        response = self.steward.post(f"/api/v1/imports/{change['id']}/choices", choices)
        assert response.status_code == 202, response.json()
        return self.settled(change)

    def load(self, content, overlapping=None, **options):
        change = self.preview(content, **options)
        if overlapping and change["counts"]["overlapping"]:
            change = self.choose(change, others=overlapping)
        assert change["state"] == "preview", change["error"]
        assert self.step(change, "apply").status_code == 200
        change = self.settled(change)
        assert change["state"] == "applied"
        return change

    def report(self, change):
        return self.steward.get(f"/api/v1/imports/{change['id']}/rows").json()["results"]

    def errors(self, content, **options):
        change = self.preview(content, **options)
        assert (change["state"], change["error"]["code"]) == ("failed", "invalid_rows")
        return {line["row"]: line["detail"] for line in self.report(change) if line["outcome"] == "error"}

    def records(self, subject):
        return self.steward.post(f"{self.url}/search", {"subject": subject}).json()["results"]

    def question(self, number, **more):
        subject = {"type": CredentialType.objects.get(slug=self.slug).subject_type, "id": number}
        return {"credential": self.slug, "subject": subject, "purpose": PURPOSE} | more

    def ask(self, number, **more):
        return self.partner.post("/api/v1/lookups", self.question(number, **more))

    def answers(self, number, *days):
        """A letter for each day: Y for yes, n for no."""
        return "".join("Y" if self.ask(number, as_of=day).json()["holds"] else "n" for day in days or [None])
