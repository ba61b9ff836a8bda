from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext_lazy

from gateway import mail
from gateway.installation.models import Letter
from gateway.messages import Message
from gateway.settings.mail import _mail_server
from tests.gateway.helpers import set_clock
from tests.gateway.test_nothing_in_clear import every_cell
from tests.processes.watching import free_port

pytestmark = pytest.mark.django_db
ADDRESS = "jia@example.org"


def test_a_letter_rests_encrypted_and_arrives_in_the_installations_language(mailbox):
    with translation.override("en"):
        mail.send(ADDRESS, gettext_lazy("Log in"), Message("%(what)s", what="confidential 正文"))
    assert Letter.objects.count() == 1
    assert not [table for table, cell in every_cell() if b"confidential" in cell or b"jia@" in cell]
    (letter,) = mailbox.take()
    assert (letter["To"], letter["Subject"]) == (ADDRESS, "登录")
    assert letter.get_content().strip() == "confidential 正文"
    assert not Letter.objects.exists()


def test_a_subject_cannot_add_a_header(mailbox):
    mail.send(ADDRESS, "Hello\r\nBcc: other@example.org", "")
    (letter,) = mailbox.take()
    assert (letter["Subject"], letter["Bcc"]) == ("Hello Bcc: other@example.org", None)


def test_nothing_is_sent_without_a_commit_an_address_or_a_server(world, mailbox, settings):
    with transaction.atomic():
        mail.send(ADDRESS, "Undone", "")
        transaction.set_rollback(True)
    mail.send(world.admin, "No address", "")
    settings.EMAIL_HOST = ""
    mail.send(ADDRESS, "No server", "")
    assert (Letter.objects.count(), mailbox.take()) == (0, [])


def test_a_letter_outlasts_a_server_that_is_down_or_busy(mailbox, settings, monkeypatch, caplog):
    def later(minutes):
        set_clock(monkeypatch, timezone.now() + timedelta(minutes=minutes))
        mail.retry_due()
        return mailbox.take()

    settings.EMAIL_PORT = free_port()
    mail.send(ADDRESS, "Patient", "")
    assert mailbox.take() == []
    settings.EMAIL_PORT, mailbox.answer = mailbox.server.port, f"451 Busy, {ADDRESS}"
    assert later(1) == []
    mailbox.answer = "250 OK"
    assert later(1) == []
    assert [letter["Subject"] for letter in later(1)] == ["Patient"]
    assert "will be tried again" in caplog.text
    assert ADDRESS not in caplog.text


@pytest.mark.parametrize(("answer", "tries"), [("550 No", 0), ("451 Busy", mail.MAX_TRIES - 1)])
def test_a_hopeless_letter_is_dropped(mailbox, answer, tries):
    mailbox.answer = answer
    mail.send(ADDRESS, "Refused", "")
    Letter.objects.update(tries=tries)
    assert (mailbox.take(), Letter.objects.count()) == ([], 0)


def test_the_servers_address_is_read_or_refused():
    assert _mail_server("smtps://a%40b:p%2Fw@mail.example") == (
        "mail.example",
        465,
        "a@b",
        "p/w",
        False,
        True,
    )
    assert _mail_server("smtp+tls://mail.example:2525") == ("mail.example", 2525, "", "", True, False)
    for wrong in ("mail.example", "http://mail.example", "smtp://mail.example:port", "smtp://"):
        with pytest.raises(ImproperlyConfigured):
            _mail_server(wrong)
