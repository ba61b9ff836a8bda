"""Reading a registry's spreadsheet into records, under the headings that offices give its columns."""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple

import polars as pl
from django.utils import timezone

from gateway import identifiers
from gateway.errors import Invalid
from gateway.messages import Message
from release.data.registries.captions import ENDED, is_revoked_status, listed_as_revoked
from release.data.registries.models import CredentialType
from release.data.registries.records import (
    DATES,
    EARLIEST,
    FOREVER,
    LATEST,
    Mention,
    Record,
    last_day_of_term,
    normal_subject,
    normalized,
    plain_number,
    with_term,
)
from release.data.uploads import Upload, bad_file, check_has_rows
from release.tables.cells import parse_dates
from release.tables.deliveries import DELETED
from release.tables.progress import Progress, unreported
from release.tables.reading import Sheet, split_deleted
from release.tables.words import fold, is_placeholder

# In order of preference. The first of each is the template's.
SUBJECT_HEADINGS = {
    identifiers.RESIDENT_ID: "身份证号 身份证号码 身份证 公民身份号码 公民身份证号码 公民身份证号 "
    "居民身份证号码 居民身份证号 身份证件号码 身份证件号 有效证件号码 证件号码 证件号 "
    "id_number resident_id id_card",
    identifiers.USCC: "统一社会信用代码 社会信用代码 信用代码 统一信用代码 社会统一信用代码 "
    "统一社会信用代码号 纳税人识别号 credit_code uscc",
    identifiers.CODE: "代码 编码 证件号码 code",
}
# A list of people may name their employers, and a list of firms their contacts.
NAME_HEADINGS = {
    identifiers.RESIDENT_ID: "姓名 名字 name",
    identifiers.USCC: "企业名称 单位名称 机构名称 公司名称 企业全称 单位全称 名称 name company_name",
    identifiers.CODE: "名称 姓名 企业名称 单位名称 机构名称 name",
}
HEADINGS = {
    "number": "证书编号 证书号 证书号码 高企证书编号 高企证书号 高企编号 认定证书编号 聘书编号 聘书号 "
    "number certificate certificate_number",
    "scope": "服务地区 服务区域 服务单位 派驻单位 派驻地 派驻地区 服务地点 服务地 派驻地点 派往单位 "
    "领域 技术领域 所属领域 服务领域 scope",
    "valid_from": "起始日期 开始日期 生效日期 发证日期 发证时间 认定日期 认定时间 "
    "选派日期 选派时间 聘任日期 聘任时间 派驻日期 派驻时间 颁发日期 颁证日期 生效时间 "
    "开始时间 起始时间 起 自 valid_from start_date issued_on issue_date",
    "valid_until": "截止日期 结束日期 到期日期 终止日期 截止时间 结束时间 到期时间 终止时间 到期日 "
    "截至日期 截至时间 有效期至 止 至 valid_until valid_to end_date expires_on expiry_date",
    "revoked_on": "撤销日期 取消日期 撤销时间 取消时间 取消资格日期 取消资格时间 撤销资格日期 "
    "解聘日期 解聘时间 注销日期 注销时间 revoked_on revoked_at revocation_date",
    "period": "有效期 有效期限 聘期 任期 服务期 服务期限 派驻期限 选派期限 起止时间 起止日期 validity",
    "status": "状态 资格状态 当前状态 认定状态 在岗状态 任职状态 是否有效 是否在任 是否在岗 status",
}
# Words that may lead a heading without changing what it means, as in 特派员姓名 or 服务开始时间.
_LEAD = re.compile(
    r"科技特派员|特派员|高新技术企业|高企|企业|单位|人员|本人|证书|资格|有效期限?|[任聘]期|服务期?|派驻|选派|聘任|任职"
)
_OWN = re.compile(r"科技特派员|特派员|高新技术企业|高企|人员|证书|资格|服务|派驻|选派|聘任")
_OPEN_ENDED = {"长期", "长期有效", "永久", "永久有效", "无固定期限"}
_RUNNING = {"至今", "今"}
_UNKNOWN = re.compile(r"未知|不详|缺失|unknown|\?+")
_IN_FORCE = {"有效", "正常", "在任", "在岗", "在聘", "有效期内", "是", "valid", "active"}
_EXPIRED = {"到期", "已到期", "过期", "已过期", "期满", "届满", "expired"}
# An unread column of this kind could mean that a record has ended, and so turn a "no" into a "yes".
_MAY_END_A_RECORD = re.compile(
    ENDED.pattern
    + r"|有效(?!发明|专利|知识)|到期|过期|截[止至]|结束|起止|届满|期满|[任聘]期|服务期|期限|年限"
    r"|(?<!婚姻)(?<!健康)(?<!经营)状态|在[任岗聘]|expir|valid|status|until|^end|end(?:date)?$"
)
_WHY_ENDED = re.compile(rf"(?:{ENDED.pattern}).*(?:原因|理由|依据|文号|reason)")
_REMARKS = re.compile(r"备注|说明|remark|note|comment")
_DAY = r"\d{8}|\d{4}[-/.年]\d\d?[-/.月]\d\d?[日号]?"
_RANGE = re.compile(rf"自?({_DAY})起?(?:[-—–~〜至到]+|to|(?=至今))(.+?)止?")
_YEARS = re.compile(r"([1-9]\d?|[一二两三四五])(?:年|years?)")
_NUMERALS = str.maketrans("一二两三四五", "122345")
_UNREAD_DATE = Message("A date cannot be read. Write it like 2023-05-01.")


@dataclasses.dataclass(frozen=True)
class Registry:
    """A file's rows by row number: each is a record or the reason why not."""

    sheet: Sheet
    columns: dict[str, str]
    rows: dict[int, Record | Message] = dataclasses.field(default_factory=dict)
    # The rows whose start is the steward's default, not their own.
    undated: set[int] = dataclasses.field(default_factory=set)
    # The rows marked as deleted, and faulty ones whose status says all the same that they are revoked.
    gone: dict[int, Mention] = dataclasses.field(default_factory=dict)
    faulty: list[Mention] = dataclasses.field(default_factory=list)


def suggested(names: Iterable[str]) -> list[str]:
    """The headings to show a person: not those for programs, nor a lone 起 or 止."""
    return [name for name in names if len(name) > 1 and not name.isascii()]


def headings(kind: CredentialType) -> dict[str, list[str]]:
    subject = SUBJECT_HEADINGS[kind.subject_type] + " subject subject_id"
    every = {"subject": subject, "name": NAME_HEADINGS[kind.subject_type], **HEADINGS}
    return {field: names.split() for field, names in every.items()}


def template(kind: CredentialType) -> pl.DataFrame:
    firsts = [names[0] for field, names in headings(kind).items() if field not in ("period", "status")]
    return pl.DataFrame(schema=dict.fromkeys(firsts, pl.String))


def _plain(heading: str) -> str:
    """Without a bracketed hint, a star for "required", or the marks between words."""
    kept = re.sub(r"\((起|止|自|至)\)", r"\1", fold(heading))
    return re.sub(r"\(.*?\)|【.*?】|\[.*?\]|[*★_:.-]", "", kept)


def _readings(heading: str) -> list[str]:
    """The heading as it stands, then without its leading words one by one."""
    readings = [re.sub(r"[/或](?:组织机构代码|注册号|纳税人识别号)$", "", _plain(heading))]
    while lead := _LEAD.match(readings[-1]):
        readings.append(readings[-1][lead.end() :])
        # 单位名称 and 单位代码 are not the holder's own.
        if readings[-1] in ("名称", "代码", "编码", "状态") and not _OWN.fullmatch(lead[0]):
            return readings[:-1]
    return readings


def find_columns(wanted: dict[str, list[str]], sheet: Sheet) -> dict[str, str]:
    """For each field that the sheet has under one of its `wanted` headings, the heading."""
    meanings = {_plain(name): field for field, names in wanted.items() for name in names}
    preference = list(meanings)
    found: dict[str, list[tuple[int, str]]] = {}
    for heading in sheet.frame.columns:
        if name := next((reading for reading in _readings(heading) if reading in meanings), None):
            found.setdefault(meanings[name], []).append((preference.index(name), heading))
    for field, rivals in found.items():
        # A list may well have both 服务地区 and 服务单位; two of any other kind is a guess.
        if len(rivals) > 1 and field not in ("name", "scope"):
            names = ", ".join(heading for _, heading in rivals)
            message = Message("These columns mean the same: %(columns)s. Keep one.", columns=names)
            raise bad_file("repeated_column", message)
    return {field: min(found[field])[1] for field in wanted if field in found}


def check_has_column(wanted: dict[str, list[str]], columns: dict[str, str], field: str) -> None:
    if field not in columns:
        names = ", ".join(suggested(wanted[field]))
        message = Message("The file needs a column headed one of: %(names)s.", names=names)
        raise bad_file("missing_column", message)


def match_columns(kind: CredentialType, sheet: Sheet, dated: bool) -> dict[str, str]:
    wanted = headings(kind)
    columns = find_columns(wanted, sheet)
    for field in ["subject"] if dated or "period" in columns else ["subject", "valid_from"]:
        check_has_column(wanted, columns, field)
    return columns


def _said_to_have_ended(sheet: Sheet, columns: dict[str, str]) -> dict[int, Message]:
    """Rows that an unread column marks as revoked. Refuses a column that may hold ends."""
    marked: dict[int, Message] = {}
    for heading in sheet.frame.columns:
        if heading in columns.values():
            continue
        cells, name = sheet.frame[heading], fold(heading)
        if _WHY_ENDED.search(name):
            telling = [cell for cell in cells.unique() if not is_placeholder(cell)]
        elif _MAY_END_A_RECORD.search(name) and (cells != "").any():
            message = Message(
                "Column “%(column)s” may say when a record ends, but is not one that can be read. "
                "Put such dates under 截止日期 (last day) or 撤销日期 (revoked from), "
                "and delete this column.",
                column=heading,
            )
            raise bad_file("unknown_column", message)
        elif _REMARKS.search(name):
            telling = [cell for cell in cells.unique() if ENDED.search(fold(cell))]
        else:
            continue
        message = Message(
            "Column “%(column)s” says that this was revoked, but no date says since when. "
            "Give one under 撤销日期, or clear the cell.",
            column=heading,
        )
        marked |= dict.fromkeys(sheet.row_numbers.filter(cells.is_in(telling)), message)
    return marked


def _period_parts(cell: str) -> tuple[str, str, str]:
    """First day, last day and years, from `2023.1.1-2025.12.31`, `三年` or a last day alone."""
    if match := _RANGE.fullmatch(fold(cell)):
        return match[1], match[2], ""
    if match := _YEARS.fullmatch(fold(cell)):
        return "", "", match[1].translate(_NUMERALS)
    return "", cell, ""


def _texts(sheet: Sheet, columns: dict[str, str]) -> pl.DataFrame:
    """Dashes become blanks. "Unknown" stays where a blank would mean that the record runs on."""
    texts = {}
    for field, heading in columns.items():
        cells = sheet.frame[heading]
        if field not in ("subject", "name"):
            wordy = cells.filter(~cells.str.contains("[0-9]")).unique()
            dashes = [cell for cell in wordy if is_placeholder(cell)]
            if field not in ("number", "scope"):
                dashes = [cell for cell in dashes if not _UNKNOWN.fullmatch(fold(cell))]
            cells = cells.replace(dashes, "") if dashes else cells
        texts[field] = cells
    if "period" in texts:
        parts = zip(*map(cache(_period_parts), texts.pop("period")), strict=True)
        texts |= dict(zip(("period_from", "period_until", "years"), map(pl.Series, parts), strict=True))
    return pl.DataFrame(texts)


class _Row(NamedTuple):
    """A date that cannot be read is left as its text."""

    subject: str
    name: str
    number: str
    scope: str
    years: str
    status: str
    valid_from: date | str | None
    valid_until: date | str | None
    revoked_on: date | str | None
    period_from: date | str | None
    period_until: date | str | None


def _days(field: str, cells: pl.Series) -> Iterator[date | str | None]:
    """Each spelling is read once, and its rows share the one date."""
    spelled = cells.unique(maintain_order=True)
    days: dict[str, date | str | None] = dict(zip(spelled, parse_dates(spelled), strict=True))
    for cell, day in days.items():
        if day or not cell:
            continue
        if field.endswith("_until") and fold(cell) in _OPEN_ENDED | _RUNNING:
            days[cell] = FOREVER if fold(cell) in _OPEN_ENDED else None
        else:
            days[cell] = cell
    return map(days.__getitem__, cells)


def _rows(texts: pl.DataFrame) -> Iterator[_Row]:
    columns: list[Iterable[Any]] = []
    for field in _Row._fields:
        if field in (*DATES, "period_from", "period_until"):
            columns.append(_days(field, texts[field]) if field in texts else repeat(None, texts.height))
        else:
            columns.append(texts[field] if field in texts else repeat("", texts.height))
    return map(_Row._make, zip(*columns, strict=True))


def _day(cell: date | str | None) -> date | None:
    if isinstance(cell, str):
        raise bad_file("invalid_date", _UNREAD_DATE)
    return cell


def _agreed(one: date | None, other: date | None) -> date | None:
    if one and other and one != other:
        raise bad_file("invalid_date", Message("The period and the row's other dates disagree. Keep one."))
    return one or other


def _record(kind: CredentialType, row: _Row, start: date | None) -> Record:
    valid_from = _agreed(_day(row.valid_from), _day(row.period_from)) or start
    if valid_from is None:
        raise bad_file("invalid_date", Message("The start date is blank."))
    valid_until = _agreed(_day(row.valid_until), _day(row.period_until))
    subject = "" if kind.subject_type == identifiers.CODE and is_placeholder(row.subject) else row.subject
    record = normalized(
        kind, Record(subject, valid_from, valid_until, _day(row.revoked_on), row.name, row.number, row.scope)
    )
    if row.years and not valid_until:
        years = int(row.years)
        return record._replace(valid_until=last_day_of_term(valid_from, years), years=years)
    return record


def _check_status(kind: CredentialType, record: Record, status: str, today: date) -> None:
    """Only dates answer lookups, so they have to say what the status says."""
    if status in _IN_FORCE:
        if record.revoked_on and record.revoked_on < today:
            message = Message("The status is “in force”, but the row has a revocation date. Correct one.")
            raise bad_file("invalid_status", message)
        return
    ran_out = (with_term(kind, record).valid_until or FOREVER) <= today
    if not record.revoked_on and not (ran_out and status in _EXPIRED):
        raise bad_file(
            "invalid_status", Message("The status is not “in force”, but no date says since when.")
        )


def _mention(kind: CredentialType, row: _Row) -> Mention:
    """Its subject is blank if that cannot be read."""
    subject, start = "", row.valid_from or row.period_from
    with suppress(Invalid):
        subject = normal_subject(kind, row.subject)
    day = start if isinstance(start, date) and EARLIEST <= start <= LATEST else None
    return Mention(subject, row.name, plain_number(row.number), row.scope, day)


def _read_rows(
    kind: CredentialType, registry: Registry, default_start: date | None, progress: Progress
) -> None:
    sheet, today = registry.sheet, timezone.localdate()
    ended, texts = _said_to_have_ended(sheet, registry.columns), _texts(sheet, registry.columns)
    ended |= listed_as_revoked(sheet, any_dated="revoked_on" in texts and (texts["revoked_on"] != "").any())
    for done, (number, row) in enumerate(zip(sheet.row_numbers, _rows(texts), strict=True)):
        if done % 1000 == 999:
            progress(done / texts.height)
        try:
            registry.rows[number] = record = _record(kind, row, default_start)
            if row.status:
                _check_status(kind, record, fold(row.status), today)
            if number in ended and not record.revoked_on:
                raise bad_file("invalid_status", ended[number])
        except Invalid as refusal:
            registry.rows[number] = refusal.message
            registry.faulty.append(mention := _mention(kind, row))
            if mention.subject and is_revoked_status(row.status):
                registry.gone[number] = mention
        if not (row.valid_from or row.period_from):
            registry.undated.add(number)


def _read_deleted(kind: CredentialType, registry: Registry, gone: Sheet) -> None:
    for number, row in zip(gone.row_numbers, _rows(_texts(gone, registry.columns)), strict=True):
        mention = _mention(kind, row)
        if not mention.subject:
            registry.rows[number] = Message("A row to delete needs a valid ID number or credit code.")
        elif (row.valid_from or row.period_from) and not mention.valid_from:
            registry.rows[number] = _UNREAD_DATE
        else:
            registry.gone[number] = mention


def read_registry(
    kind: CredentialType,
    upload: Upload,
    default_start: date | None,
    progress: Progress = unreported,
    *,
    is_delivery: bool = False,
) -> Registry:
    sheet = upload.read([name for names in headings(kind).values() for name in names])
    kept, gone = split_deleted(sheet) if DELETED in sheet.frame else (sheet, None)
    only_deletes = gone is not None and kept.frame.is_empty()
    registry = Registry(kept, match_columns(kind, kept, dated=only_deletes or default_start is not None))
    if not is_delivery:
        check_has_rows(sheet)
    if kept.frame.height:
        _read_rows(kind, registry, default_start, progress)
    if gone and gone.frame.height:
        _read_deleted(kind, registry, gone)
    return registry
