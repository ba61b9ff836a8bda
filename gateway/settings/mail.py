"""The mail server."""

from contextlib import suppress
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from gateway.settings.environment import PUBLIC_URL, env


def _mail_server(url: str) -> tuple[str, int, str, str, bool, bool]:
    ports = {"smtp": 25, "smtp+tls": 587, "smtps": 465}
    with suppress(ValueError):
        parts = urlsplit(url)
        if not url or (parts.scheme in ports and parts.hostname):
            login = unquote(parts.username or ""), unquote(parts.password or "")
            port = parts.port or ports.get(parts.scheme, 0)
            return parts.hostname or "", port, *login, parts.scheme == "smtp+tls", parts.scheme == "smtps"
    raise ImproperlyConfigured(
        "SHUZHA_SMTP_URL must look like smtps://user:password@host:465, or begin smtp+tls:// or smtp://."
    )


EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD, EMAIL_USE_TLS, EMAIL_USE_SSL = _mail_server(
    env.str("SHUZHA_SMTP_URL", "")
)
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("SHUZHA_MAIL_FROM", "") or f"shuzha@{urlsplit(PUBLIC_URL).hostname}"
