"""Reading an old system's table of users. No message quotes a cell, which could be a digest or a number."""

import re
import secrets
from dataclasses import dataclass
from typing import Any

from accounts.people import emails, legacy_hashes
from accounts.people.login import fold_username
from accounts.registration.actions import new_user
from gateway.errors import Invalid
from gateway.messages import Message
from release.data.uploads import Upload, bad_file, check_has_rows
from release.tables import limits
from release.tables.words import fold, is_placeholder, whole_digits

MAX_ACCOUNTS, MAX_BYTES = 20_000, 16 * limits.MIB
HEADINGS = {
    "username": "用户名 账号 帐号 登录名 登录账号 用户账号 username login login_name account",
    "digest": "密码摘要 密码 口令 密码哈希 digest password password_hash passwd pwd hash",
    "salt": "盐值 盐 salt password_salt",
    "login": "原登录名 原用户名 old_login",
    "name": "姓名 真实姓名 name real_name full_name",
    "id_number": "身份证号 身份证号码 身份证 公民身份号码 证件号码 id_number id_card",
    "phone": "手机号 手机号码 手机 电话 联系电话 phone phone_number mobile",
    "email": "邮箱 电子邮箱 电子邮件 email mail",
    "status": "状态 账号状态 帐号状态 用户状态 status state",
}
_ACTIVE = {"正常", "启用", "已启用", "有效", "active", "enabled", "normal"}
_DISABLED = re.compile(r"已?(?:停用|禁用|锁定|注销|删除)|冻结|无效|disabled|inactive|locked|deleted")
# An unread column of this kind could mark the accounts that the old system had closed.
_MAY_CLOSE = re.compile(
    r"[停禁启]用|删除|注销|锁定|冻结|是否有效|(?:en|dis)abled|delflag|deleted|isdel|locked|active$"
)


@dataclass(frozen=True)
class LegacyUser:
    details: dict[str, Any]
    blinded: str


@dataclass(frozen=True)
class Export:
    """Both by row number."""

    entries: dict[int, LegacyUser]
    faults: dict[int, Message]
    notes: list[Message]

    def has_login(self, username: str, password: str) -> bool:
        return any(
            legacy_hashes.blinded_digest_of(password, entry.details["wrapping"]) == entry.blinded
            for entry in self.entries.values()
            if entry.details["username"] == fold_username(username)
        )


def _plain(heading: str) -> str:
    # The reader numbers a repeated heading, and a second `password` must not pass as something else.
    return re.sub(r"\(.*?\)|_\d+$|[*_:.-]", "", fold(heading))


def _match_columns(headings: list[str], recipe: legacy_hashes.Recipe) -> dict[str, str]:
    meanings = {_plain(name): field for field, names in HEADINGS.items() for name in names.split()}
    columns: dict[str, str] = {}
    for heading in headings:
        if (field := meanings.get(_plain(heading))) and columns.setdefault(field, heading) != heading:
            names = f"{columns[field]}, {heading}"
            message = Message("These columns mean the same: %(columns)s. Keep one.", columns=names)
            raise bad_file("repeated_column", message)
    for field in ("username", "digest", *(["salt"] if "salt" in recipe.parts else [])):
        if field not in columns:
            names = ", ".join(name for name in HEADINGS[field].split() if "_" not in name)
            message = Message("The file needs a column headed one of: %(names)s.", names=names)
            raise bad_file("missing_column", message)
    for heading in headings:
        if _MAY_CLOSE.search(_plain(heading)):
            message = Message(
                "Column “%(column)s” may mark closed accounts, but cannot be read. "
                "Write 正常 (active) or 停用 (disabled) under 状态 (status), and delete this column.",
                column=heading,
            )
            raise bad_file("unknown_column", message)
    return columns


def _is_active(status: str | None) -> bool:
    if status is None or fold(status) in _ACTIVE:
        return True
    if _DISABLED.fullmatch(fold(status)):
        return False
    message = Message("Write the status as 正常 (active) or 停用 (disabled). Systems differ on what 0 means.")
    raise bad_file("invalid_status", message)


def _salt(cell: str, recipe: legacy_hashes.Recipe) -> str:
    blank = fold(cell) in ("", "null", "\\n")
    if blank and "salt" in recipe.parts:
        raise bad_file(
            "invalid_salt", Message("The salt is blank. Import such rows under a recipe without one.")
        )
    if not blank and "salt" not in recipe.parts:
        raise bad_file("invalid_salt", Message("The row has a salt, but the recipe uses none."))
    if re.fullmatch(r"[\d.]+e\+\d+|\d+\.0+|\d{1,3}(?:,\d{3})+", fold(cell)):
        message = Message("A spreadsheet has rewritten the salt as a number. Export it again as text.")
        raise bad_file("invalid_salt", message)
    return "" if blank else cell


def _entry(cells: dict[str, str], recipe_name: str) -> LegacyUser:
    recipe = legacy_hashes.RECIPES[recipe_name]
    given = {field: cell for field, cell in cells.items() if not is_placeholder(cell)}
    user = new_user(
        username=cells["username"],
        name=given.get("name", ""),
        phone=whole_digits(given.get("phone", "")),
        id_number=given.get("id_number"),
    )
    if len(user.name) > 60 or any(len(cell) > 254 for cell in cells.values()):
        raise bad_file("too_long", Message("A name has at most 60 characters, and any other cell 254."))
    if (digest := recipe.read(cells["digest"])) is None:
        message = Message(
            "The digest is not %(digits)s hex digits or their Base64, as this recipe gives.",
            digits=2 * recipe.size,
        )
        raise bad_file("invalid_digest", message)
    wrapping = legacy_hashes.Wrapping(
        recipe=recipe_name,
        salt=_salt(cells.get("salt", ""), recipe),
        # As it was spelled there: usernames are folded here.
        login=given.get("login", cells["username"]) if "login" in recipe.parts else "",
        nonce=secrets.token_hex(16),
    )
    details = {
        field: getattr(user, field) for field in ("username", "name", "phone", "id_number", "id_index")
    }
    details |= {
        "unconfirmed_email": emails.checked_address(given["email"]) if "email" in given else "",
        "is_active": _is_active(cells.get("status")),
        "wrapping": wrapping,
    }
    return LegacyUser(details, legacy_hashes.blind(digest, wrapping))


def read_export(upload: Upload, recipe_name: str) -> Export:
    too_large = limits.too_large(
        "A file holds at most %(accounts)s accounts and %(size)s MiB. Split it.",
        accounts=f"{MAX_ACCOUNTS:,}",
        size=MAX_BYTES // limits.MIB,
    )
    if len(upload.content) > MAX_BYTES:
        raise too_large
    sheet = upload.read(" ".join(HEADINGS.values()).split())
    columns = _match_columns(sheet.frame.columns, legacy_hashes.RECIPES[recipe_name])
    check_has_rows(sheet)
    if sheet.frame.height > MAX_ACCOUNTS:
        raise too_large

    notes = [Message("Row %(row)s: %(why)s", row=left.row, why=left.reason) for left in sheet.skipped]
    if unread := [heading for heading in sheet.frame.columns if heading not in columns.values()]:
        notes.append(Message("These columns are not read: %(columns)s.", columns=", ".join(unread)))
    export = Export({}, {}, notes)
    first_rows: dict[str, int] = {}
    for row, cells in zip(sheet.row_numbers, sheet.frame.iter_rows(named=True), strict=True):
        try:
            entry = _entry({field: cells[heading] for field, heading in columns.items()}, recipe_name)
        except Invalid as refusal:
            export.faults[row] = refusal.message
            continue
        if (first := first_rows.setdefault(entry.details["username"], row)) == row:
            export.entries[row] = entry
        else:
            export.faults[row] = Message("The username is the same as in row %(row)s.", row=first)
    return export
