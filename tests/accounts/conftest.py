import pytest

from tests.accounts.mailbox import Mailbox


@pytest.fixture
def mailbox(settings):
    box = Mailbox()
    box.server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", box.server.port
    yield box
    box.server.stop()
