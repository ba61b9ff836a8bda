"""Hosts, cookies and the proxy in front."""

from urllib.parse import urlsplit

from gateway.settings.environment import PUBLIC_URL

BEHIND_TLS_PROXY = PUBLIC_URL.startswith("https:")
ALLOWED_HOSTS = [urlsplit(PUBLIC_URL).hostname, "127.0.0.1", "localhost"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = BEHIND_TLS_PROXY
SECURE_HSTS_SECONDS = 180 * 24 * 3600 if BEHIND_TLS_PROXY else 0
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_TLS_PROXY else None
# So that `runserver` too passes the checks that it makes.
WSGI_APPLICATION = "gateway.wsgi.application"
