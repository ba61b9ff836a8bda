import logging
import logging.config
import socket
import sys
import threading
import warnings

import pytest
from django.db import connection
from django.test import Client
from gunicorn.config import Config
from gunicorn.glogging import Logger
from gunicorn.http.errors import InvalidRequestLine
from gunicorn.workers.sync import SyncWorker

from accounts.people import login
from gateway.jobs import actions as jobs
from gateway.jobs import tasks
from gateway.jobs.app import app
from gateway.jobs.models import Job
from gateway.log_context import request_id
from gateway.monitoring import logs
from tests.gateway.helpers import ID_NUMBER, NAME, PHONE

pytestmark = pytest.mark.django_db
PLANTED = f"{ID_NUMBER} {NAME} {PHONE}"


def assert_clean(written):
    text = written.getvalue() + str(written.lines)
    assert written.lines
    assert not [secret for secret in (ID_NUMBER, NAME, PHONE) if secret in text]


def test_a_request_is_logged_by_its_pattern(client, api, written):
    headers = {"X-Request-ID": ID_NUMBER, "User-Agent": ID_NUMBER, "Referer": f"http://testserver/{PHONE}"}
    responses = [
        client.get(f"/api/v1/datasets/{ID_NUMBER}?name={NAME}", headers=headers),
        client.get(f"/{NAME}/{ID_NUMBER}"),
        client.generic(ID_NUMBER, "/login"),
        api.post("/api/v1/auth/login", {"username": NAME, "password": ID_NUMBER}),
        client.get("/login", headers={"Host": f"{PHONE}.example"}),
    ]
    assert [(line["method"], line["route"], line["status"]) for line in written.lines] == [
        ("GET", "/api/v1/datasets/<slug:slug>", 401),
        ("GET", "unmatched", 404),
        ("other", "/login", responses[2].status_code),
        ("POST", "/api/v1/auth/login", 401),
        ("GET", "unmatched", 400),
    ]
    ids = [response["X-Request-ID"] for response in responses]
    assert [line["request_id"] for line in written.lines] == ids
    assert len(set(ids)) == 5
    assert_clean(written)


@pytest.mark.parametrize("address", ["/login", "/api/v1/auth/login"])
def test_a_crash_is_logged_without_its_text_and_shows_its_id(address, api, written, monkeypatch):
    def crash(username):
        try:
            connection.cursor().execute(f'SELECT * FROM "{username}"')
        except Exception as error:
            assert ID_NUMBER in str(error)  # noqa: PT017
            raise ValueError(PLANTED) from error

    monkeypatch.setattr(login, "name_forms", crash)
    response = (api if "api" in address else Client(raise_request_exception=False)).post(
        address if "api" in address else f"{address}?next=/{PHONE}", {"username": ID_NUMBER, "password": NAME}
    )
    crashed, request = written.lines
    assert (request["level"], request["status"]) == ("ERROR", 500)
    assert crashed["request_id"] == request["request_id"] == response["X-Request-ID"]
    assert response["X-Request-ID"] in response.text
    assert [error["type"].split(".")[0] for error in crashed["errors"][:2]] == ["ValueError", "django"]
    assert crashed["errors"][0]["frames"][-1].endswith("in crash")
    assert_clean(written)


def test_libraries_keep_only_the_words_in_their_source(written):
    library = logging.getLogger("library")
    library.warning("Row %s of %d is bad: %r", PLANTED, 7, KeyError(PLANTED))
    library.warning(f"Bad: {PLANTED}")
    library.warning(f"Bad: {PLANTED} %s", 1)
    library.warning("Calling %d", int(PHONE))
    library.warning(ValueError(PLANTED), extra={"facts": {"name": NAME}, "body": PLANTED})
    logging.getLogger("release.any").warning("Failed with %s.", ValueError(PLANTED))
    assert [line["message"] for line in written.lines] == [
        "Row [withheld] of 7 is bad: 'KeyError'",
        "[withheld]",
        "[withheld]",
        "Calling %d",
        "[withheld]",
        "Failed with ValueError.",
    ]
    assert_clean(written)


def test_the_terminal_s_lines_are_as_discreet(written):
    handler = logs.Handler(written)
    handler.setFormatter(logs.Text())
    handler.handle(
        logging.makeLogRecord(
            {
                "name": "library",
                "levelname": "ERROR",
                "msg": PLANTED + "!",
                "exc_info": (0, KeyError(NAME), 0),
            }
        )
    )
    first, second = written.getvalue().splitlines()
    assert " ERROR library [withheld] source=" in first
    assert second == "  KeyError"


@pytest.mark.race
def test_warnings_and_threads_are_logged_without_their_text(written, monkeypatch):
    for owner, hook in ((warnings, "showwarning"), (threading, "excepthook"), (sys, "unraisablehook")):
        monkeypatch.setattr(owner, hook, getattr(owner, hook))
    logs.take_over_stderr()
    warnings.warn(PLANTED, RuntimeWarning, stacklevel=1)
    thread = threading.Thread(target=int, args=[PLANTED])
    thread.start()
    thread.join()
    warned, failed = written.lines
    assert warned["message"].startswith("RuntimeWarning at ")
    assert failed["errors"][0]["type"] == "ValueError"
    assert_clean(written)


def test_gunicorn_does_not_quote_a_malformed_request(written, settings, capfd):
    gunicorn = Logger(Config())
    # As when the application loads: the part of the settings that names gunicorn.
    logging.config.DictConfigurator({}).configure_logger(
        "gunicorn.error", settings.LOGGING["loggers"]["gunicorn.error"]
    )
    worker = SyncWorker(0, 0, [], None, 1, Config(), gunicorn)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        worker.handle_error(None, ours, ("127.0.0.1", 1), InvalidRequestLine(f"GET /{ID_NUMBER}"))
    worker.tmp.close()
    assert written.lines[0]["source"].startswith("gunicorn.workers.base:")
    assert ID_NUMBER not in capfd.readouterr().err
    assert_clean(written)


def test_a_job_s_lines_carry_the_id_of_its_request(written, monkeypatch, settings):
    def fail(*_):
        raise ValueError(PLANTED)

    monkeypatch.setitem(jobs.KINDS, "failing", jobs.Kind("failing", fail, lambda _: None))
    job = Job.objects.create(kind="failing", target_id=Job().id)
    with app.connection_for_write() as broker, broker.SimpleQueue(f"test-{job.id}") as queue:
        token = request_id.set("asked")
        app.send_task(tasks.run.name, [str(job.id)], connection=broker, queue=queue.queue)
        request_id.reset(token)
        message = queue.get(timeout=60)
        message.ack()
        queue.queue.delete()
    tasks.run.apply(message.payload[0], headers=message.headers)
    assert {(line["request_id"], line["job_id"]) for line in written.lines} == {("asked", str(job.id))}
    assert "ValueError" in written.lines[-1]["message"]
    assert request_id.get() == ""
    assert_clean(written)


def test_celery_does_not_quote_a_failed_task(written, monkeypatch):
    monkeypatch.setattr(jobs, "sweep", lambda: int(PLANTED))
    tasks.sweep.apply()
    assert written.lines[-1]["errors"][0]["type"] == "ValueError"
    assert_clean(written)
