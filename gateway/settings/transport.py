"""Hosts, cookies and the proxy in front."""

import re
from collections.abc import MutableMapping
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from gateway.settings.environment import PUBLIC_URL

CONTENT_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)

# A slip such as a missing scheme would otherwise turn the secure cookies off.
if not re.fullmatch(r"https?://([\w.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?", PUBLIC_URL):
    raise ImproperlyConfigured("SHUZHA_URL must look like https://host or https://host:port, with no path.")


def allowed_hosts(url: str) -> list[str]:
    host = re.sub(r":\d+$", "", urlsplit(url).netloc).lower().removesuffix(".")
    return [host, "127.0.0.1", "localhost"]


BEHIND_TLS_PROXY = PUBLIC_URL.startswith("https:")
ALLOWED_HOSTS = allowed_hosts(PUBLIC_URL)
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = BEHIND_TLS_PROXY
CSRF_COOKIE_HTTPONLY = True
SECURE_HSTS_SECONDS = 180 * 24 * 3600 if BEHIND_TLS_PROXY else 0
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_TLS_PROXY else None
# So that `runserver` too passes the checks that it makes.
WSGI_APPLICATION = "gateway.wsgi.application"


def _static_headers(headers: MutableMapping[str, str], path: str, url: str) -> None:
    """Static files are answered before the middleware that adds these to everything else."""
    headers["Content-Security-Policy"] = CONTENT_POLICY
    headers["X-Frame-Options"] = "DENY"


WHITENOISE_ADD_HEADERS_FUNCTION = _static_headers
WHITENOISE_ALLOW_ALL_ORIGINS = False
