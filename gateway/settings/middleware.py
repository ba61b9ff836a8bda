"""What every request passes through."""

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "gateway.web.middleware.EnvelopeMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "accounts.people.session_store.ActivityMiddleware",
    "accounts.organizations.middleware.ActingMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    # Before the CSRF check, which reads the body: only those who may upload get a large one read.
    "gateway.web.access.AccessMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
