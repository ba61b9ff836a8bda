"""The two archives and their sections. Pages, feeds, templates, indexes and datasets follow this table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gateway import identifiers
from gateway.errors import NotFound
from gateway.messages import Message
from release.data.archives.columns import Choice, Column, Number, Option, Text, Words, Year

YEAR = Year("year", Words("年度", "Year"))


@dataclass(frozen=True)
class Section:
    name: str
    title: Words
    # The index's default weight, and the points at which the section scores half.
    weight: int
    half: int
    particulars: tuple[Column, ...]
    # Figures for a whole year. They earn by amount alone, and two reports of one year count once.
    annual: bool = False

    @property
    def columns(self) -> tuple[Column, ...]:
        return (YEAR, *self.particulars)

    @property
    def archive(self) -> "Archive":
        return ARCHIVES[self.name.partition("-")[0]]

    @property
    def full_title(self) -> Words:
        whose, own = self.archive.title, self.title
        return Words(f"{whose.chinese} · {own.chinese}", f"{whose.english} · {own.english}")

    def points(self, values: Mapping[str, Any]) -> float:
        earning = [column for column in self.columns if isinstance(column, Number) and column.per_point]
        amounts = sum((values[column.name] or 0) / column.per_point for column in earning)
        factors = (c.named[values[c.name]].factor for c in self.columns if isinstance(c, Choice))
        return float(math.prod(factors) * (amounts + (0 if self.annual else 1)))


@dataclass(frozen=True)
class Archive:
    name: str
    title: Words
    subject_type: str
    subject_title: Words
    index_title: Words
    # How many years the index looks back over. None: all of them.
    window: int | None
    sections: tuple[Section, ...]


def _choice(name: str, chinese: str, english: str, *options: tuple[str, str, str, float]) -> Choice:
    listed = tuple(Option(code, Words(zh, en), factor) for code, zh, en, factor in options)
    return Choice(name, Words(chinese, english), options=listed)


def _text(name: str, chinese: str, english: str, required: bool = True) -> Text:
    return Text(name, Words(chinese, english), required)


def _money(
    name: str, chinese: str, english: str, high: int, *, low: int = 0, per: int = 0, required: bool = False
) -> Number:
    title = Words(f"{chinese}（万元）", f"{english} (10,000 yuan)")
    return Number(name, title, required, bounds=(low, high), per_point=per)


def _count(name: str, chinese: str, english: str, high: int, per: int) -> Number:
    return Number(name, Words(chinese, english), False, bounds=(0, high), whole=True, per_point=per)


# fmt: off
_LEVEL = _choice(
    "level", "级别", "Level",
    ("national", "国家级", "National", 8), ("provincial", "省部级", "Provincial or ministerial", 4),
    ("municipal", "市厅级", "Municipal", 2), ("other", "其他", "Other", 1),
)
_PROJECT = _text("title", "项目名称", "Project")
_PROJECT_STATE = _choice(
    "status", "状态", "Status",
    ("running", "在研", "Running", 1), ("completed", "结题", "Completed", 1),
    ("stopped", "终止", "Stopped", 0),
)
_OUTPUT = (
    _text("title", "成果名称", "Output"),
    _choice(
        "kind", "成果类型", "Kind",
        ("invention", "发明专利", "Invention patent", 4), ("variety", "新品种", "New variety", 4),
        ("standard", "技术标准", "Standard", 3), ("utility_model", "实用新型", "Utility model", 1),
        ("software", "软件著作权", "Software copyright", 1), ("other", "其他", "Other", 1),
    ),
    _text("number", "登记号", "Registration number", False),
)
_RANK = _choice(
    "role", "本人角色", "Own role",
    ("lead", "第一完成人", "First contributor", 1), ("member", "参与", "Participant", 0.25),
)

PERSON = Archive(
    "person", Words("个人档案", "Personal archive"), identifiers.RESIDENT_ID, Words("身份证号", "ID number"),
    Words("成长指数", "Growth index"), None,
    (
        Section("person-projects", Words("科研项目", "Projects"), 30, 16, (
            _PROJECT, _LEVEL,
            _choice(
                "role", "本人角色", "Own role",
                ("lead", "主持", "Principal investigator", 1), ("member", "参与", "Participant", 0.25),
            ),
            _PROJECT_STATE, _money("funding", "经费", "Funding", 1_000),
        )),
        Section("person-outputs", Words("科技成果", "Outputs"), 25, 12, (*_OUTPUT, _RANK)),
        Section("person-papers", Words("论文", "Papers"), 25, 20, (
            _text("title", "论文题目", "Paper"),
            _text("journal", "期刊或会议", "Journal or conference", False),
            _choice(
                "indexed", "收录情况", "Indexed in",
                ("sci", "SCI", "SCI", 4), ("ei", "EI", "EI", 3), ("core", "中文核心", "Chinese core", 2),
                ("other", "其他", "Other", 1),
            ),
            _choice(
                "role", "作者身份", "Authorship",
                ("first", "第一作者", "First author", 1),
                ("corresponding", "通讯作者", "Corresponding author", 1),
                ("other", "其他作者", "Co-author", 0.25),
            ),
        )),
        Section("person-honours", Words("资质与荣誉", "Qualifications and honours"), 20, 12, (
            _text("title", "资质或荣誉名称", "Qualification or honour"),
            _choice(
                "kind", "类别", "Kind",
                ("qualification", "职称资格", "Qualification", 1), ("talent", "人才称号", "Talent title", 2),
                ("award", "奖励", "Award", 1),
            ),
            _LEVEL, _text("issuer", "授予单位", "Conferred by", False),
        )),
    ),
)

ORGANIZATION = Archive(
    "organization", Words("单位档案", "Organization archive"), identifiers.USCC,
    Words("统一社会信用代码", "Credit code"), Words("创新指数", "Innovation index"), 3,
    (
        Section("organization-projects", Words("科研项目", "Projects"), 15, 16, (
            _PROJECT, _LEVEL,
            _choice(
                "role", "承担方式", "Part taken",
                ("lead", "牵头", "Lead", 1), ("member", "参与", "Participant", 0.25),
            ),
            _PROJECT_STATE, _money("funding", "经费", "Funding", 5_000),
        )),
        Section("organization-awards", Words("科技奖励", "Awards"), 10, 12, (
            _text("title", "奖励名称", "Award"), _LEVEL,
            _choice(
                "grade", "等级", "Grade",
                ("special", "特等奖", "Special prize", 4), ("first", "一等奖", "First prize", 3),
                ("second", "二等奖", "Second prize", 2), ("third", "三等奖", "Third prize", 1),
                ("other", "其他", "Other", 1),
            ),
        )),
        Section("organization-outputs", Words("科技成果", "Outputs"), 15, 20, _OUTPUT),
        Section("organization-transfers", Words("成果转化", "Technology transfer"), 15, 10, (
            _text("title", "合同名称", "Contract"),
            _choice(
                "kind", "转化方式", "Form",
                ("assignment", "转让", "Assignment", 1), ("licence", "许可", "Licence", 1),
                ("equity", "作价投资", "Equity", 1), ("development", "技术开发", "Development", 1),
                ("service", "技术服务", "Service", 0.5),
            ),
            _money("amount", "合同金额", "Contract value", 5_000, per=100, required=True),
        )),
        Section("organization-bases", Words("科研基础", "Research base"), 10, 10, (
            _count("platforms", "研发平台数", "Research platforms", 50, 1),
            _count("senior_staff", "高级职称人数", "Senior researchers", 1_000, 10),
            _money("equipment", "科研仪器原值", "Instruments at cost", 50_000, per=500),
            _text("note", "主要平台", "Main platforms", False),
        ), annual=True),
        Section("organization-benefits", Words("经济效益", "Economic benefit"), 10, 15, (
            _money("revenue", "营业收入", "Revenue", 200_000, per=5_000, required=True),
            _money("new_products", "新产品销售收入", "New product sales", 100_000, per=1_000),
            _money("profit", "净利润", "Net profit", 20_000, low=-5_000),
            _money("tax", "纳税总额", "Tax paid", 10_000),
        ), annual=True),
        Section("organization-research", Words("研发投入与产出", "R&D input and output"), 25, 30, (
            _money("spending", "研发经费", "R&D spending", 20_000, per=200, required=True),
            _count("staff", "研发人员数", "R&D staff", 2_000, 20),
            _count("applications", "专利申请数", "Patents filed", 200, 10),
            _count("products", "新产品数", "New products", 100, 2),
        ), annual=True),
    ),
)
# fmt: on

ARCHIVES = {archive.name: archive for archive in (PERSON, ORGANIZATION)}
SECTIONS = {section.name: section for archive in ARCHIVES.values() for section in archive.sections}
NO_SUCH_SECTION = Message("There is no such section. The sections are: %(names)s.", names=", ".join(SECTIONS))


def section_named(name: str) -> Section:
    if name not in SECTIONS:
        raise NotFound("unknown_section", NO_SUCH_SECTION)
    return SECTIONS[name]


def archive_named(name: str) -> Archive:
    if name not in ARCHIVES:
        raise NotFound("unknown_archive", Message("The archives are “person” and “organization”."))
    return ARCHIVES[name]
