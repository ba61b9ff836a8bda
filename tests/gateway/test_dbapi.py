import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest

from gateway import dbapi
from release.ledger.models import Charge
from release.privacy import sql
from tests.world import PASSWORD

BY_FIELD = "SELECT field, COUNT(*) AS n FROM people GROUP BY 1"


def test_it_is_one_file_that_needs_only_python():
    script = f"import runpy; assert runpy.run_path({dbapi.__file__!r})['apilevel'] == '2.0'"
    subprocess.run([sys.executable, "-I", "-S", "-c", script], check=True)


@pytest.mark.parametrize(
    "value", ["it's", "a\\", "\\'; --", "‘’ “ ＇", "?:x */\n", "全角（，）", "", -5, 1e-7, True, None]
)
def test_a_parameter_comes_through_the_engine_as_it_was(value):
    text = dbapi.bind("SELECT '?' AS \"a?\", /* it's ? */ ? AS b, 1-? AS c -- :d", [value, np.int64(-2)])
    assert sql.answer(sql.read(text, {}), []).rows == [["?", value, 3]]


def test_names_lists_and_dates_are_bound():
    day, values = datetime.fromisoformat("2024-05-01"), ("a", Decimal("1E+2"))
    text = dbapi.bind("x::int IN :values OR d=:day", {"values": values, "day": day})
    assert text == "x::int IN  ('a', 100)  OR d= DATE '2024-05-01' "


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("? ?", [1]),
        ("%s", [1]),
        (":a", {"b": 1}),
        ("?", "a"),
        ("?", [float("nan")]),
        ("?", [b"a"]),
        ("?", [[]]),
        ("?", [datetime.fromisoformat("2024-05-01 12:00")]),
        ("‘?’", ["a"]),
        ("' ?", ["a"]),
        ("/* /* */ ? */", ["a"]),
    ],
)
def test_what_cannot_be_bound_safely_is_refused(text, parameters):
    with pytest.raises(dbapi.ProgrammingError):
        dbapi.bind(text, parameters)


@pytest.mark.parametrize("url", ["http://gateway.example", "file:///tmp", "localhost", "https://a:port"])
def test_a_password_is_not_sent_in_clear_text(url, monkeypatch):
    monkeypatch.delattr(dbapi.Client, "_send")
    with pytest.raises(dbapi.InterfaceError, match="https"):
        dbapi.connect(url, username="a", password="b")


@pytest.mark.slow
@pytest.mark.race
def test_a_person_asks_fetches_and_is_warned(world, live_server):
    world.dataset()
    login = {"username": "steward", "password": PASSWORD} | world.otp(world.steward)
    with dbapi.connect(live_server.url, language="en", **login) as connection:
        with pytest.raises(dbapi.OperationalError) as refused:
            connection.cursor().execute(BY_FIELD)
        assert (refused.value.code, refused.value.status) == ("not_measured", 409)
        with pytest.raises(dbapi.ProgrammingError, match="no column"):
            connection.cursor().execute("SELECT SUM(height) FROM people")

        cursor = connection.cursor(epsilon=1, intervals=True)
        assert cursor.quote(BY_FIELD)["epsilon"] == "1"
        assert not Charge.objects.exists()
        cursor.execute(BY_FIELD)
        assert [column[0] for column in cursor.description] == ["field", "n", "n_low", "n_high", "n_noisy"]
        field, n, low, high, noisy = cursor.fetchone()
        assert (field, low < n < high, n, noisy) == ("农业", True, pytest.approx(100, abs=25), False)
        assert (cursor.rowcount, len(cursor.fetchmany()), len(cursor.fetchall())) == (3, 1, 1)

        connection._token = "expired"
        text = "SELECT ? AS day, COUNT(*) AS n FROM people WHERE field = ?"
        assert list(connection.cursor().execute(text, [date(2024, 5, 1), field])) == [(date(2024, 5, 1), n)]
        with pytest.warns(dbapi.NoisyWarning, match="of 61 in n"):
            connection.cursor(epsilon="0.01").execute("SELECT age, COUNT(*) AS n FROM people GROUP BY 1")
    assert (
        world.api().get("/api/v1/sql/tables", HTTP_AUTHORIZATION=f"Bearer {connection._token}").status_code
        == 401
    )
    with pytest.raises(dbapi.InterfaceError, match="closed"):
        cursor.execute(BY_FIELD)


@pytest.mark.slow
@pytest.mark.race
def test_a_partner_whose_answer_is_lost_pays_once(world, live_server, monkeypatch):
    partner = world.partner()
    world.dataset_grant(partner, world.dataset())
    with pytest.raises(dbapi.OperationalError, match="invalid_client"):
        dbapi.connect(live_server.url, client_id=partner.client_id, client_secret="wrong")
    secret = world.secrets[partner.name]
    connection = dbapi.connect(live_server.url, client_id=partner.client_id, client_secret=secret, within=5)
    send, keys = connection._opener.open, []

    def lose_the_first(request, timeout):
        keys.append(request.get_header("Idempotency-key"))
        response = send(request, timeout=timeout)
        if len(keys) == 1:
            response.close()
            raise ConnectionResetError
        return response

    monkeypatch.setattr(connection._opener, "open", lose_the_first)
    answer = connection.cursor().execute(BY_FIELD).answer
    assert keys == [keys[0]] * 2
    assert Decimal(answer["epsilon"]) == Charge.objects.get().epsilon
