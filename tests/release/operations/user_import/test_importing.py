import base64
import hashlib
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from accounts.approvals.models import Approval
from accounts.people import legacy_hashes
from accounts.people.models import ReservedName, User
from gateway import keys
from gateway.crypto import sm3
from gateway.installation.models import Installation
from release.operations.user_import import actions, sheets
from release.operations.user_import.models import Move, Newcomer
from tests.gateway.helpers import ID_NUMBER, NAME, PERSON, PHONE, log_in, logged, problem
from tests.gateway.test_nothing_in_clear import every_cell
from tests.world import fresh, run_jobs

OLD = "旧口令 of some length"
IMPORTS = "/api/v1/users/imports"


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def plain_rows(*usernames, password=OLD):
    return "username,password\n" + "".join(f"{username},{md5(password)}\n" for username in usernames)


def send(world, rows, recipe="md5-password", **more):
    sent = {"file": SimpleUploadedFile("users.csv", rows.encode()), "recipe": recipe} | more
    return world.api(world.admin).post(IMPORTS, sent, format="multipart")


def nothing_is_left():
    return not (Newcomer.objects.exists() or ReservedName.objects.exists())


# The published digests of "abc": RFC 1321, FIPS 180 and GB/T 32905.
ABC = {
    "md5": "900150983cd24fb0d6963f7d28e17f72",
    "sha1": "a9993e364706816aba3e25717850c26c9cd0d89d",
    "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    "sm3": "66c7f0f462eeedd9d1f2d46bdc10e4e24167c4875cf2f7a2297da02b8f4ba8e0",
}


@pytest.mark.parametrize("algorithm", ABC)
def test_each_recipe_hashes_what_its_name_says(algorithm):
    def digest(order, password, salt=""):
        return legacy_hashes.RECIPES[f"{algorithm}-{order}"].digest(password, salt=salt, login="x").hex()

    spellings = [("password", "abc"), ("password-salt", "ab", "c"), ("salt-password", "bc", "a")]
    assert {digest(*spelling) for spelling in spellings} == {ABC[algorithm]}
    assert digest(f"{algorithm}-salt", "abc", "s") == digest("password", ABC[algorithm] + "s")


def test_a_digest_is_wrapped_and_then_rehashed_at_the_first_login(world):
    digest = sm3.digest((sm3.digest(OLD.encode()).hex() + "Na1").encode()).hex()
    rows = (
        "序号,用户名,密码,盐值,姓名,身份证号,手机号,邮箱,角色\n"
        f"1,OuYang,{digest.upper()},Na1,{NAME},{ID_NUMBER},{PHONE},oy@example.org,admin\n"
    )
    started = send(world, rows, "sm3-sm3-salt", known_username="ouyang", known_password=OLD).json()
    assert (started["state"], started["notes"]) == ("wrapping", ["These columns are not read: 序号, 角色."])
    assert digest not in str(vars(Newcomer.objects.get())).lower()
    assert not [table for table, cell in every_cell() if PHONE.encode() in cell or b"oy@" in cell]
    run_jobs()

    user, api = User.objects.get(username="ouyang"), world.api()
    assert nothing_is_left()
    assert (user.name, user.id_number, user.phone) == (NAME, ID_NUMBER, PHONE)
    assert (user.standing, user.roles, user.email) == ("unverified", set(), "")
    assert user.password.startswith("wrapped$pbkdf2_sm3$")
    assert digest not in str(vars(user)).lower()
    stolen = (digest, legacy_hashes.blinded_digest_of(OLD, user.wrapping))
    assert {log_in(api, "ouyang", guess).status_code for guess in stolen} == {401}
    assert not Approval.objects.filter(target_id=user.id).exists()

    session = world.portal()
    session.post("/login", {"username": "ouyang", "password": OLD})
    assert (fresh(user).check_password(OLD), fresh(user).wrapping) == (True, None)
    assert (log_in(api, "ouyang", OLD).status_code, session.get("/").status_code) == (200, 200)
    assert logged("user.password_rehashed").count() == 1
    assert not world.approve(user, world.admin).is_verified
    assert world.approve(user, world.security).is_verified


def test_the_old_login_is_hashed_as_it_was_spelled(world):
    encoded = base64.b64encode(bytes.fromhex(md5(f"{PHONE}{OLD}s2"))).decode()
    rows = (
        "login_name,password,salt,old_login,status\n"
        f"Zhang,{md5(f'Zhang{OLD}s1')},s1,,正常\n"
        f"wang,{encoded},s2,{PHONE},active\n"
        f"gone,{md5(f'gone{OLD}s3')},s3,NULL,停用\n"
    )
    send(world, rows, "md5-login-password-salt")
    run_jobs()
    assert not [table for table, cell in every_cell() if PHONE.encode() in cell]
    assert [log_in(world.api(), name, OLD).status_code for name in ("zhang", "wang", "gone")] == [
        200,
        200,
        401,
    ]


def test_a_weak_old_password_must_be_changed(world):
    send(world, plain_rows("weak", password="123456"))
    run_jobs()
    session, new = world.portal(), "another long phrase"
    session.post("/login", {"username": "weak", "password": "123456"})
    assert session.get("/").url == "/password"
    session.post("/password", {"current_password": "123456", "new_password": new, "again": new})
    assert session.get("/").status_code == 200


def test_bad_rows_are_named_and_nothing_is_imported(world):
    good, before = md5(OLD), world.admin.password
    rows = [
        (f"fine,{good},,,正常", None),
        (f"Admin,{good},,,正常", "taken"),
        (f"FINE,{good},,,正常", "same as in row 2"),
        (f"{PHONE},{good},,,正常", "starts with a letter"),
        ("clear,my own password,,,正常", "32 hex digits"),
        (f"short,{good[:30]},,,正常", "32 hex digits"),
        (f"salted,{good},x1,,正常", "recipe uses none"),
        (f"slip,{good},,{ID_NUMBER[:-1]}1,正常", "check digit"),
        (f"zero,{good},,,0", "what 0 means"),
    ]
    refused = send(world, "username,password,salt,id_number,status\n" + "\n".join(row for row, _ in rows))
    assert problem(refused) == (400, "bad_rows")
    named = [error["detail"] for error in refused.json()["errors"] if error["detail"].startswith("Row ")]
    for number, (line, (_, why)) in enumerate(zip(named, rows[1:], strict=True), 3):
        assert line.startswith(f"Row {number}: ")
        assert why in line
    assert not any(cell in refused.text for cell in (good, PHONE, "my own password"))
    assert (User.objects.count(), Move.objects.count(), fresh(world.admin).password) == (3, 0, before)


@pytest.mark.parametrize(
    ("rows", "more", "code"),
    [
        (plain_rows("one"), {"recipe": "md5-password-salt"}, "missing_column"),
        (plain_rows("one"), {"known_username": "one", "known_password": "other"}, "recipe_not_proved"),
        (plain_rows("one", "two", "three"), {}, "file_too_large"),
        (f"username,password,salt\none,{md5('a')},7.7E+12", {"recipe": "md5-password-salt"}, "bad_rows"),
        (plain_rows(), {}, "empty_file"),
        (f"username,password,password\none,{md5('a')},{md5('b')}", {}, "repeated_column"),
        (f"username,password,del_flag\none,{md5('a')},2", {}, "unknown_column"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(world, monkeypatch, rows, more, code):
    monkeypatch.setattr(sheets, "MAX_ACCOUNTS", 2)
    assert problem(send(world, rows, **more))[1] == code
    assert not Move.objects.exists()


def test_accounts_appear_together_and_their_names_are_held_meanwhile(world, monkeypatch):
    monkeypatch.setattr(actions, "BATCH", 2)
    move = Move.objects.get(id=send(world, plain_rows("ouyang", "two", "three", "four", "five")).json()["id"])
    assert actions.advance(move.id)
    assert "40%" in world.portal(world.security).get(f"/users/imports/{move.id}").text
    assert User.objects.count() == 3
    assert problem(world.api().post("/api/v1/people", PERSON)) == (409, "username_taken")
    assert problem(send(world, plain_rows("two"))) == (400, "bad_rows")
    run_jobs()
    assert not actions.advance(move.id)
    assert (fresh(move).state, User.objects.count(), logged("user.imported").count()) == ("done", 8, 5)


@pytest.mark.parametrize("ending", ["cancelled", "a name is taken", "the worker fails"])
def test_an_import_that_does_not_finish_leaves_nothing(world, monkeypatch, ending):
    address = f"{IMPORTS}/{send(world, plain_rows('one', 'two')).json()['id']}"
    security = world.api(world.security)
    if ending == "cancelled":
        assert [security.post(f"{address}/cancel").status_code for _ in range(2)] == [200, 409]
    elif ending == "a name is taken":
        User.objects.create(username="two", name="", phone="", id_number="")
    else:
        monkeypatch.setattr(actions, "make_password", None)
    run_jobs()
    ended = security.get(address).json()
    assert ended["state"] == ("cancelled" if ending == "cancelled" else "failed")
    assert ("Row 3: This username is taken." in str(ended["problem"])) == (ending == "a name is taken")
    assert nothing_is_left()
    assert not User.objects.filter(username="one").exists()


def test_the_command_checks_imports_and_refuses_a_repeat(world, tmp_path):
    Installation.objects.create(id=1, key_ring_id=keys.ring().id)
    file = tmp_path / "users.csv"
    file.write_text(plain_rows("one", "two"), encoding="utf-16")

    def run(*more):
        call_command("import_users", file, "--recipe", "md5-password", *more, stdout=io.StringIO())
        return User.objects.count()

    assert (run("--check"), run()) == (3, 5)
    assert log_in(world.api(), "two", OLD).status_code == 200
    with pytest.raises(CommandError, match=r"(?s)2.*\n.*2.*\n.*3"):
        run()
