"""Generated archives, fed by a business system that has been given leave, as in real use."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.partners.models import Partner
from accounts.people.models import User
from release.data.archives import feeding, permits
from release.data.archives.columns import Choice, Column, Number, Text
from release.data.archives.sections import ORGANIZATION, PERSON, SECTIONS, Section
from release.operations.demo.records import FIELDS

YEARS = 8
TOPICS = [
    "刺梨深加工",
    "喀斯特生态修复",
    "磷石膏资源化",
    "山地农机",
    "算力调度",
    "苗药质量控制",
    "锰系电池材料",
]
TITLES = {
    "projects": "{topic}关键技术研究",
    "outputs": "一种{topic}的方法与装置",
    "papers": "{topic}研究进展",
    "honours": "{field}领域专业技术人才",
    "awards": "{topic}技术创新与应用",
    "transfers": "{topic}技术合同",
}
TEXTS = {"journal": "{field}学报", "issuer": "科技主管部门", "note": "{field}工程技术研究中心"}


def _value(random: Random, section: Section, column: Column, size: float) -> Any:
    if isinstance(column, Choice):
        # What earns more is rarer, and so are what earns nothing and "other".
        chances = [
            1 / option.factor if option.factor >= 1 else 0.1 + option.factor for option in column.options
        ]
        chances[-1] /= 5 if column.options[-1].name == "other" else 1
        return random.choices(column.options, chances)[0].name
    if isinstance(column, Number):
        return round(column.bounds[1] * size * random.uniform(0.8, 1.2), None if column.whole else 1)
    pattern = TITLES[section.name.partition("-")[2]] if column.name == "title" else TEXTS.get(column.name)
    if isinstance(column, Text) and pattern:
        return "示例：" + pattern.format(topic=random.choice(TOPICS), field=random.choice(FIELDS))
    return None


def _records(
    random: Random, section: Section, subjects: Sequence[str], full: int
) -> Iterator[dict[str, Any]]:
    last = timezone.localdate().year
    for place, subject in enumerate(subjects):
        showy, size = place < full, 0.05 if place < full else random.uniform(0.005, 0.1)
        years = list(range(last - (YEARS if showy else random.randint(1, 3)) + 1, last + 1))
        if not section.annual:
            years = sorted(random.choices(years, k=random.randint(4, 7) if showy else random.randint(0, 2)))
        for serial, year in enumerate(years):
            grown = size * 0.85 ** (last - year)
            values = {column.name: _value(random, section, column, grown) for column in section.particulars}
            yield {"id": f"SL-{place:04}-{serial}", "subject": subject, "year": year, **values}


def fill(
    *,
    steward: User,
    approver: User,
    partner: Partner,
    people: Sequence[str],
    organizations: Sequence[str],
    full: int = 2,
) -> None:
    """The first `full` ID numbers and credit codes get several years in every section."""
    permit = permits.propose(actor=steward, client_id=partner.client_id, sections=SECTIONS)
    approvals.approve(actor=approver, approval=approvals.pending(permits.FEEDING, permit))
    random = Random(52)  # noqa: S311
    for archive, subjects in ((PERSON, people), (ORGANIZATION, organizations)):
        for section in archive.sections:
            records = list(_records(random, section, subjects, full))
            for start in range(0, len(records), feeding.MAX_RECORDS):
                part = records[start : start + feeding.MAX_RECORDS]
                feeding.send_records(actor=partner, section=section, records=part)
