"""Email. A letter is stored encrypted in the caller's transaction, and a worker posts it after the commit."""

import logging
import smtplib
from datetime import timedelta
from email.utils import make_msgid
from typing import Protocol
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.utils import timezone, translation

from gateway.installation.models import Letter
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.translation import say

logger = logging.getLogger(__name__)
# Pauses of 1, 2, 4 … minutes, about 17 hours in all.
MAX_TRIES = 11


class Addressee(Protocol):
    @property
    def email(self) -> str:
        """Blank until its owner has confirmed it."""


def is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def _written(text: object) -> str:
    # In the installation's language, not that of whoever caused the letter.
    with translation.override(settings.LANGUAGE_CODE):
        return say(text) if isinstance(text, Message) else str(text)


@transaction.atomic
def send(to: Addressee | str, subject: object, body: object) -> None:
    """Does nothing without a mail server or an address. A `Message` or lazy text is translated."""
    address = to if isinstance(to, str) else to.email
    if is_set_up() and address:
        content = {"to": address, "subject": " ".join(_written(subject).split()), "body": _written(body)}
        jobs.enqueue(POSTING.name, Letter.objects.create(content=content).id)


def _is_final(error: Exception) -> bool:
    """Whether it is this letter that is refused, and not the server or its settings that are at fault."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 for code, _ in error.recipients.values())
    return isinstance(error, ValueError) or (
        isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
    )


def _post(letter_id: UUID, progress: jobs.Progress) -> None:
    letter = Letter.objects.filter(id=letter_id).first()
    if letter is None:
        return
    content = letter.content
    # Django would put this machine's name in the id.
    headers = {
        "Message-ID": make_msgid(domain=urlsplit(settings.PUBLIC_URL).hostname),
        "Auto-Submitted": "auto-generated",
    }
    try:
        EmailMessage(content["subject"], content["body"], to=[content["to"]], headers=headers).send()
    except (OSError, ValueError) as error:
        again = not _is_final(error) and letter.tries + 1 < MAX_TRIES
        # The error's text could quote the address.
        outcome = "will be tried again" if again else "is dropped"
        logger.warning("Letter %s was not sent (%s) and %s.", letter_id, type(error).__name__, outcome)
        if again:
            retry_at = timezone.now() + timedelta(minutes=2**letter.tries)
            Letter.objects.filter(id=letter_id).update(tries=letter.tries + 1, retry_at=retry_at)
            return
    _drop(letter_id)


def _drop(letter_id: UUID) -> None:
    Letter.objects.filter(id=letter_id).delete()


def retry_due(**_: object) -> None:
    due = Letter.objects.filter(retry_at__lte=timezone.now())
    for letter_id in due.values_list("id", flat=True):
        with transaction.atomic():
            if due.filter(id=letter_id).update(retry_at=None):
                jobs.enqueue(POSTING.name, letter_id)


POSTING = jobs.Kind("mail", _post, _drop, long=False)
